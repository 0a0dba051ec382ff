"""Regression against convex least squares, transport against POT, and menus against the best known revenues.

Regression: 300 uniform rows in [-1, 1]^n with a noise of 0.1. The error is the root mean square distance from the truth
on fresh rows, over all trials, in the whole box and in its inner part [-0.85, 0.85]^n. Ratios are ours over the peer's.

Transport: both sides start from the rows, so POT's time includes its cost matrix. "gap" is the relative distance from
the total to the bound that the potential proves, and "infeasibility" the largest error in a row or column sum.
With singles, there are that many jobs for each worker, and POT gets one more row and point for staying single.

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
from sosreg.baselines import ConvexLeastSquares
from sosreg.yconvex import Surplus, YConvexRegressor, fit_menu, transport

SIZES = [(100, 10), (1000, 10), (1000, 1000), (3000, 10), (4000, 100), (10_000, 1000), (20_000, 400), (100_000, 100)]
AWKWARD = ["grids", "repeated rows", "tied rows", "zero masses", "heavy tails"]
REVENUE = {1: 0.25, 2: 0.5492010, 3: 0.8754648, 4: 1.2195223, 5: 1.5764357, 6: 1.9432452, 10: 3.46, 20: 7.54}
JOBS_A_WORKER = [0.1, 0.5, 1, 3]
TRUTHS = {
    "abs(x - 0.2)": (1, lambda X: np.abs(X[:, 0] - 0.2)),
    "sum of abs": (2, lambda X: np.abs(X).sum(axis=1)),
    "max of 3": (3, lambda X: X.max(axis=1)),
    "abs + square": (2, lambda X: np.abs(X[:, 0]) + X[:, 1] ** 2),
    "exp(2 x)": (1, lambda X: np.exp(2 * X[:, 0])),
    "sum of 2 squares": (2, lambda X: (X**2).sum(axis=1)),
    "sum of 4 squares": (4, lambda X: (X**2).sum(axis=1)),
}


def regression_row(name, n_rows, trials, seed):
    n, truth = TRUTHS[name]
    rng = np.random.default_rng(seed)
    squares, seconds, counts = np.zeros((2, 2)), np.zeros(2), []
    for _ in range(trials):
        X, fresh = rng.uniform(-1, 1, (n_rows, n)), rng.uniform(-1, 1, (5000, n))
        y = truth(X) + 0.1 * rng.standard_normal(n_rows)
        models = [YConvexRegressor(), ConvexLeastSquares()]
        for i, model in enumerate(models):
            seconds[i] += timed(model.fit, X, y)[1]
            squares[i] += [np.mean((model.predict(rows) - truth(rows)) ** 2) for rows in (fresh, 0.85 * fresh)]
        counts.append(models[0].n_points_)
    whole, inner = np.sqrt(squares[0] / squares[1])
    row = {"truth": name, "median pieces": np.median(counts), "error": np.sqrt(squares[0, 0] / trials)}
    return row | {"error ratio": whole, "inner ratio": inner, "time ratio": seconds[0] / seconds[1]}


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


def emd_with_singles(X, Y, jobs):
    surplus = np.pad(X @ Y.T, (0, 1))
    workers, places = np.append(np.ones(len(X)), jobs.sum()), np.append(jobs, len(X))
    return 2 * workers.sum() - ot.emd2(workers, places, 2 - surplus, numItermax=10**12)


def singles_row(jobs_a_worker, n, k, seed, patience):
    rng = np.random.default_rng(seed)
    X, Y, jobs = rng.random((n, 2)), rng.random((k, 2)), np.full(k, jobs_a_worker * n // k, dtype=float)
    result, seconds = best_time(lambda: transport(unit_surplus(2), X, Y, jobs, unmatched=True), patience)
    total, pot_seconds = best_time(lambda: emd_with_singles(X, Y, jobs), patience)
    row = {"jobs a worker": jobs_a_worker, "rows": n, "points": k, "seconds": seconds, "POT seconds": pot_seconds}
    return row | {"ratio": pot_seconds / seconds, "off POT": abs(result.total / total - 1)}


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
    parser.add_argument("--only", choices=["regression", "transport", "singles", "menus"], help="run one comparison")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    sizes, patience = ([(100, 10), (3600, 9)], 0) if options.quick else (SIZES, LEAST_SECONDS)
    if options.only in (None, "regression"):
        n_rows, trials = (30, 1) if options.quick else (300, 5)
        rows = [regression_row(name, n_rows, trials, options.seed) for name in progress(TRUTHS, "regression")]
        print_table("Regression", rows)
    if options.only in (None, "singles"):
        rows = [singles_row(jobs, *sizes[-1], options.seed, patience) for jobs in progress(JOBS_A_WORKER, "singles")]
        print_table("Transport with singles", rows)
    if options.only in (None, "transport"):
        cases = [("uniform", *size) for size in sizes] + [(kind, *sizes[-1]) for kind in AWKWARD]
        print_table(
            "Transport", [transport_row(*case, options.seed, patience) for case in progress(cases, "transport")]
        )
    if options.only in (None, "menus"):
        print_table("Menus", [menu_row(*case, options.seed) for case in progress(menu_cases(options.quick), "menus")])


if __name__ == "__main__":
    main()
