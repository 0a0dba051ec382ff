"""Transport against POT's network simplex, and menus against the best known revenues.

Transport: both sides start from the rows, so POT's time includes its cost matrix. "gap" is the relative distance from
the total to the bound that the potential proves, and "infeasibility" the largest error in a row or column sum.

Menus: each is fitted to Sobol types and scored, with hard choices, on fresh ones. The reference is the optimum for 1 to
6 items (Giannakopoulos and Koutsoupias) and for qualities (Mussa and Rosen), and Nehzati's figure for 10 and 20 items.
"""

import argparse

import numpy as np
import ot
import pandas as pd
from experiment import LEAST_SECONDS, best_time, progress, timed
from scipy.stats import qmc

from sosreg import Box
from sosreg.yconvex import Surplus, fit_menu, transport

SIZES = [(100, 10), (1000, 10), (1000, 1000), (3000, 10), (4000, 100), (10_000, 1000), (20_000, 400), (100_000, 100)]
AWKWARD = ["grids", "repeated rows", "tied rows", "zero masses", "heavy tails"]
REVENUE = {1: 0.25, 2: 0.5492010, 3: 0.8754648, 4: 1.2195223, 5: 1.5764357, 6: 1.9432452, 10: 3.46, 20: 7.54}


def unit_surplus(n):
    box = Box([0] * n, [1] * n)
    return Surplus.inner_product(box, box)


def grid(size):
    return np.stack(np.meshgrid(*[np.linspace(0, 1, round(size**0.5))] * 2), axis=-1).reshape(-1, 2)


def transport_case(kind, n, k, rng):
    X, Y, masses = rng.random((n, 2)), rng.random((k, 2)), np.ones(k)
    match kind:
        case "grids":
            X, Y = grid(n), grid(k)
        case "repeated rows":
            X = X.round(1)
        case "tied rows":
            X[:, 0], Y = X[:, 0].round(), grid(k)
        case "zero masses":
            masses[::3] = 0
        case "heavy tails":
            X, Y = (rows / rows.max() for rows in (rng.lognormal(0, 2, X.shape), rng.lognormal(0, 2, Y.shape)))
    return X, Y, masses[: len(Y)] / masses[: len(Y)].sum()


def plain_emd(X, Y, masses):
    return 2 - ot.emd2(np.full(len(X), 1 / len(X)), masses, 2 - X @ Y.T, numItermax=10**12)


def transport_row(kind, n, k, seed, patience):
    (X, Y, masses), phi = transport_case(kind, n, k, np.random.default_rng(seed)), unit_surplus(2)
    result, seconds = best_time(lambda: transport(phi, X, Y, masses), patience)
    bound = result.potential(X).mean() + masses @ result.potential.prices
    errors = np.append(result.plan.sum(axis=1) - 1 / len(X), result.plan.sum(axis=0) - masses)
    row = {"input": kind, "rows": len(X), "points": len(Y), "gap": abs(bound / result.total - 1)}
    row |= {"infeasibility": np.abs(errors).max(), "seconds": seconds}
    if kind == "uniform":
        total, pot_seconds = best_time(lambda: plain_emd(X, Y, masses), patience)
        row |= {"POT seconds": pot_seconds, "ratio": pot_seconds / seconds, "off POT": abs(result.total / total - 1)}
    return row


def menu_row(name, n, k, cost, reference, powers, seed):
    types, fresh = (qmc.Sobol(n, seed=2 * seed + i).random_base2(power) for i, power in enumerate(powers))
    menu, seconds = timed(lambda: fit_menu(unit_surplus(n), types, k, cost, random_state=seed))
    profit = menu.profit(fresh)
    row = {"problem": name, "types": len(types), "allowed": k, "used": len(menu.prices), "profit": f"{profit:.6f}"}
    return row | {"reference": f"{reference:.6f}", "difference": f"{profit / reference - 1:+.3%}", "seconds": seconds}


def menu_cases(quick):
    for n in [2] if quick else REVENUE:
        k, powers = (4, (10, 12)) if quick else (64, (16, 22)) if n <= 6 else (256, (18, 22))
        yield f"{n} items", n, k, None, REVENUE[n], powers
    for k in [] if quick else [3, 8, 64]:
        yield "qualities", 1, k, lambda q: q[:, 0] ** 2 / 2, (1 - 1 / (2 * k + 1) ** 2) / 12, (16, 22)


def print_table(title, rows):
    print(f"{title}\n\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.3g}'.format, na_rep='-')}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="run a tiny version, which measures nothing reliably")
    parser.add_argument("--only", choices=["transport", "menus"], help="run one of the two comparisons")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    if options.only != "menus":
        sizes, patience = ([(100, 10), (3600, 9)], 0) if options.quick else (SIZES, LEAST_SECONDS)
        cases = [("uniform", *size) for size in sizes] + [(kind, *sizes[-1]) for kind in AWKWARD]
        print_table(
            "Transport", [transport_row(*case, options.seed, patience) for case in progress(cases, "transport")]
        )
    if options.only != "transport":
        print_table("Menus", [menu_row(*case, options.seed) for case in progress(menu_cases(options.quick), "menus")])


if __name__ == "__main__":
    main()
