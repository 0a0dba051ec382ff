"""Fit again the rates in sosreg/solvers/costs.py, from which solver="auto" estimates each solver's time.

Both solvers are timed on programs of many sizes, and each rate is fitted by non-negative least squares on the relative
error. Run it on an idle machine, and paste the two lines that it prints into costs.py.
"""

from unittest.mock import patch

import numpy as np
from experiment import LEAST_SECONDS, best_time, command_line, progress, s_log_s, sample
from scipy.optimize import nnls

from sosreg import Lipschitz, SOSRegressor, solvers
from sosreg.solvers import costs
from sosreg.solvers.program import Settings
from sosreg.threads import single_thread

LIPSCHITZ = Lipschitz(constant=2.0)
CASES = [  # features, degree, shapes
    (2, 4, "convex"),
    (3, 4, ["convex", "increasing"]),
    (2, 6, LIPSCHITZ),
    (2, 8, "increasing"),
    (4, 4, "convex"),
    (3, 6, "convex"),
    (3, 4, LIPSCHITZ),
    (4, 4, LIPSCHITZ),
    (5, 4, "increasing"),
    (7, 4, "increasing"),
    (12, 3, "increasing"),
    (6, 4, ["convex", "increasing"]),
    (4, 6, "convex"),
    (7, 4, "convex"),
]
QUICK_CASES = 4


def program_of(features, degree, shape, seed):
    """The program that a fit hands to its solver."""
    X, y = sample(s_log_s, 2000, features, 0.3, seed)
    with patch.object(solvers, "attempts", wraps=solvers.attempts) as attempts:
        SOSRegressor(degree, shape, solver="splitting").fit(X, y)
    return attempts.call_args.args[0]


def seconds_an_iteration(program, solver, patience):
    with single_thread():
        solution, seconds = best_time(lambda: next(solvers.attempts(program, solver, Settings())), patience)
    return seconds / solution.n_iter


def report(name, work, seconds):
    """Print the fitted rates, and how far they and the present ones miss."""
    shares = np.array(work, dtype=float) / np.array(seconds)[:, None]
    scale = shares.max(axis=0)
    rates = nnls(shares / scale, np.ones(len(shares)))[0] / scale
    fields = ", ".join(f"{field}={rate:.2g}" for field, rate in zip(work[0]._fields, rates))
    print(f"{name} = {type(work[0]).__name__}({fields})")
    for label, each in ("these rates", rates), ("the present ones", getattr(costs, name)):
        ratios = shares @ each
        print(f"# {label} give {ratios.min():.2f} to {ratios.max():.2f} of the measured times")


def main():
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases, patience = (CASES[:QUICK_CASES], 0) if options.quick else (CASES, LEAST_SECONDS)
    programs = [program_of(*case, options.seed) for case in cases]
    for name, solver, count_work in [
        ("NEWTON_SECONDS", "interior_point", costs.newton_work),
        ("SPLITTING_SECONDS", "splitting", costs.splitting_work),
    ]:
        seconds = [seconds_an_iteration(program, solver, patience) for program in progress(programs, solver)]
        report(name, [count_work(program) for program in programs], seconds)


if __name__ == "__main__":
    main()
