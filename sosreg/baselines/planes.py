"""Least squares over all convex functions, on rows z_i in [-1, 1]^n with a standardised y.

    minimise    sum_i w_i (t_i - y_i)^2
    subject to  t_j >= t_i + s_i' (z_j - z_i)   for every pair of rows,   and limits on each slope s_i

The fit is the maximum of the planes t_i + s_i' (z - z_i). Few of the pairs bind, so the program starts with near
neighbours and takes in other pairs as they are violated.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

VIOLATION = 1e-6  # in standard deviations of y: a pair that is violated by less is left out
SOLVER_TOLERANCE = 1e-10  # the fitted values are only as good as the root of the gap
RIDGE = 1e-11  # keeps the slopes finite where the pairs so far leave them free
SLACK = 1e-9  # room for rounding, without which a plane's own slope may seem not to support the fit
PAIRS_PER_FEATURE = 2  # pairs that a plane gains in a round: fewer take more rounds, more make each one slower


@dataclass(frozen=True)
class SlopeLimits:
    """lower <= s <= upper, and |a * s| <= 1 for each row a of `balls`."""

    lower: np.ndarray
    upper: np.ndarray
    balls: np.ndarray

    def excess(self, slopes: np.ndarray) -> np.ndarray:
        """The factor, at least 1, by which each row of slopes overshoots the balls."""
        return np.sqrt(slopes**2 @ self.balls.T**2).max(axis=-1, initial=1.0)

    def enforce(self, slopes: np.ndarray) -> np.ndarray:
        return np.clip(slopes / self.excess(slopes)[:, None], self.lower, self.upper)


def fit_planes(Z: np.ndarray, y: np.ndarray, w: np.ndarray, limits: SlopeLimits) -> tuple[np.ndarray, np.ndarray, int]:
    """The value t and the slope s at each of the distinct rows Z, and the number of rounds taken."""
    n_rows, n = Z.shape
    count = min(PAIRS_PER_FEATURE * (n + 1), n_rows)
    pairs = np.zeros((n_rows, n_rows), dtype=bool)
    rows = np.arange(n_rows)[:, None]
    nearness = 2 * Z @ Z.T - (Z**2).sum(axis=1)
    pairs[rows, np.argpartition(-nearness, count - 1)[:, :count]] = True
    np.fill_diagonal(pairs, False)
    rounds = 0
    while True:  # each round adds a pair, so it ends
        rounds += 1
        t, s = _solve(Z, y, w, limits, *np.nonzero(pairs))
        heights = (t - (s * Z).sum(axis=1))[:, None] + s @ Z.T  # of plane i at row j
        violations = np.where(pairs, 0.0, heights - t)
        if violations.max() <= VIOLATION:
            values = heights.max(axis=0)
            supporting = s[heights.argmax(axis=0)]
            return values, _flattest(Z, values, supporting, limits), rounds
        worst = np.argpartition(-violations, count - 1)[:, :count]
        pairs[rows, worst] |= violations[rows, worst] > VIOLATION


def _solve(
    Z: np.ndarray, y: np.ndarray, w: np.ndarray, limits: SlopeLimits, i: np.ndarray, j: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The program over the pairs (i, j) alone."""
    import cvxpy as cp

    n_rows, n = Z.shape
    t, s = cp.Variable(n_rows), cp.Variable((n_rows, n))
    # Row k of `steps` takes s_i' (z_j - z_i) for pair k, from the slopes laid end to end.
    pair_of_entry = np.repeat(np.arange(len(i)), n)
    slope_of_entry = (n * i[:, None] + np.arange(n)).ravel()
    steps = sp.csr_array(((Z[j] - Z[i]).ravel(), (pair_of_entry, slope_of_entry)), shape=(len(i), n_rows * n))
    constraints = [t[j] - t[i] >= steps @ cp.vec(s, order="C")] if len(i) else []
    constraints += [s[:, k] >= low for k, low in enumerate(limits.lower) if np.isfinite(low)]
    constraints += [s[:, k] <= high for k, high in enumerate(limits.upper) if np.isfinite(high)]
    constraints += [cp.SOC(np.ones(n_rows), s @ np.diag(ball), axis=1) for ball in limits.balls]
    loss = cp.sum_squares(cp.multiply(np.sqrt(n_rows * w), t - y)) + RIDGE * cp.sum_squares(s)
    problem = cp.Problem(cp.Minimize(loss), constraints)
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=SOLVER_TOLERANCE, tol_gap_rel=SOLVER_TOLERANCE)
    if t.value is None or s.value is None:
        raise RuntimeError(f"Clarabel ended with the status {problem.status!r} on {len(i):,} pairs of rows.")
    return np.asarray(t.value), limits.enforce(np.asarray(s.value))


def _flattest(Z: np.ndarray, t: np.ndarray, slopes: np.ndarray, limits: SlopeLimits) -> np.ndarray:
    """At each row, the least slope whose plane stays under the values t; `slopes` are some that do.

    The data fix the values but not the slopes, and at the edge of the data a solver's may be arbitrarily steep. The
    least s with G s <= h is read from the residual of a non-negative least squares problem (its dual).
    """
    n = Z.shape[1]
    walls = np.column_stack([np.vstack([np.eye(n), -np.eye(n)]), np.concatenate([limits.upper, -limits.lower])])
    walls = walls[np.isfinite(walls[:, -1])]
    goal = np.eye(n + 1)[-1]
    least = slopes.copy()
    for i in range(len(Z)):
        unit = max(float(np.linalg.norm(slopes[i])), 1.0)  # the answer is no longer than this
        system = -np.vstack([np.column_stack([Z - Z[i], t - t[i] + SLACK]), walls]).T
        system[-1] /= unit
        residual = system @ nnls(system, goal)[0] - goal
        least[i] = -unit * residual[:-1] / residual[-1]
    is_too_long = limits.excess(least) > 1
    return limits.enforce(np.where(is_too_long[:, None], slopes, least))
