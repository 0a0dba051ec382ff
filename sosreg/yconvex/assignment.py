"""The exact transport problem on arrays:  maximise sum_ij P_ij S_ij  over P >= 0 with row sums p and column sums q.

S = A B'. POT's network simplex solves it. With many more rows than points it is given a far smaller problem:
at near-optimal prices most rows have a clear best point j, and all those of one j are merged into a single row that
loses  min_i S_ij - S_il  by moving to l. That can only flatter a move. So if no merged row moves, the plan is optimal
for the full problem and the prices prove it; otherwise more rows are set free and the step is repeated.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.limits import require_memory
from sosreg.yconvex.factors import blocks
from sosreg.yconvex.smoothed_dual import estimate_prices

BYTES_A_PAIR = 48  # the costs, the dense plan, and POT's arcs
FEWEST_TO_MERGE = 50_000  # pairs; a smaller problem is solved before its repeats are found
RESOLUTION = 2.0**-44  # factors closer than this, with the surplus scaled to 1, differ by rounding only
FEWEST_TO_REDUCE = 3000  # rows; and the number a point below, as the simplex method's time grows with rows squared
ROWS_A_POINT_TO_REDUCE = 40
POINTS_AT_EVEN_COST = 400  # past this, the Hessian is the larger part of a Newton step, so more rows are needed
FREE_A_POINT = 20  # rows left free at first: a few times as many as the smoothed dual leaves undecided
FEWEST_FREE = 1000
NEGLIGIBLE_MASS = 1e-14  # rounding in the sums of the weights moves this much


class Flows(NamedTuple):
    """The nonzero entries of a plan, and prices that prove it optimal."""

    row: np.ndarray
    point: np.ndarray
    mass: np.ndarray
    prices: np.ndarray


def _require_table(n: int, k: int) -> None:
    require_memory(BYTES_A_PAIR * n * k, f"Exact transport of {n:,} rows to {k:,} points", "Use fewer rows or points")


def _simplex(cost: np.ndarray, p: np.ndarray, q: np.ndarray, warm: bool = False) -> Flows:
    """Minimise a cost, which is overwritten. If `warm`, prices of zero are nearly optimal."""
    import ot

    cost -= cost.min(axis=1, keepdims=True) if warm else cost.min()
    scale = cost.max() or 1.0  # POT's tolerances suit costs from 0 to 1
    cost /= scale
    start = (np.zeros(len(p)), np.zeros(len(q))) if warm else None
    plan, log = ot.emd(
        p, q, cost, np.iinfo(np.int64).max, log=True, center_dual=False, check_marginals=False, potentials_init=start
    )
    if log["warning"] is not None:
        raise RuntimeError(f"POT's network simplex failed: {log['warning']}")
    row, point = np.divmod(np.flatnonzero(plan > 0), len(q))
    return Flows(row, point, plan[row, point], scale * (log["v"][0] - log["v"]))


def _leads(A: np.ndarray, B: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best point, and its lead over the second best."""
    best, lead = np.empty(len(A), dtype=np.intp), np.empty(len(A))
    for part in blocks(len(A), len(B)):
        table = A[part] @ B.T - prices
        best[part] = table.argmax(axis=1)
        at = np.arange(len(table)), best[part]
        top, table[at] = table[at], -np.inf
        lead[part] = top - table.max(axis=1)
    return best, lead


def _reduced(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray) -> Flows:
    n, k = len(p), len(q)
    prices, n_free = estimate_prices(A, B, p, q), max(FREE_A_POINT * k, FEWEST_FREE)
    is_free = np.zeros(n, dtype=bool)
    while True:
        best, lead = _leads(A, B, prices)
        is_free[np.argpartition(lead, min(n_free, n - 1))[: n_free + 1]] = True
        free, fixed = np.flatnonzero(is_free), np.flatnonzero(~is_free)
        _require_table(len(free) + k, k)
        fixed = fixed[np.argsort(best[fixed], kind="stable")]
        homes, starts = np.unique(best[fixed], return_index=True)
        losses, masses = np.full((len(homes), k), np.inf), np.empty(len(homes))
        for i, (home, members) in enumerate(zip(homes, np.split(fixed, starts[1:]))):
            masses[i] = p[members].sum()
            for part in blocks(len(members), k):
                np.minimum(losses[i], ((B[home] - B) @ A[members[part]].T).min(axis=1), out=losses[i])
        cost = np.vstack([-A[free] @ B.T, losses]) + prices
        row, point, mass, change = _simplex(cost, np.append(p[free], masses), q, warm=True)
        prices, merged = prices + change, row >= len(free)
        at_home = homes[row[merged] - len(free)] == point[merged]
        if at_home.sum() == len(homes) and mass[merged][~at_home].sum() <= NEGLIGIBLE_MASS:
            row, point, mass = free[row[~merged]], point[~merged], mass[~merged]
            return Flows(np.append(row, fixed), np.append(point, best[fixed]), np.append(mass, p[fixed]), prices)
        n_free *= 2


def _direct(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray) -> Flows:
    _require_table(len(p), len(q))
    return _simplex(-A @ B.T, p, q)


def _repeats(factors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One member of each group of equal rows, the group of each row, and the groups' weights."""
    keys = np.rint(factors / RESOLUTION).astype(np.int64)
    mixed = keys @ np.random.default_rng(0).integers(2**62, size=keys.shape[1])
    _, first, group = np.unique(mixed, return_index=True, return_inverse=True)
    if len(first) == len(keys) or (keys[first[group]] != keys).any():  # no repeats, or a collision of the hash
        first = group = np.arange(len(keys))
    return first, group, np.bincount(group, weights)


def _shared_out(
    own: np.ndarray, other: np.ndarray, mass: np.ndarray, group: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flows between groups on one side, shared among their members in proportion to weight."""
    if group.max() + 1 == len(group):
        return own, other, mass
    size = np.bincount(group)[own].sum()
    require_memory(BYTES_A_PAIR * size, f"A plan with {size:,} entries", "Merge repeated rows or points by weight")
    members = sp.csr_array((weights / np.bincount(group, weights)[group], (np.arange(len(group)), group)))
    plan = (members @ sp.csr_array((mass, (own, other)), shape=(members.shape[1], other.max() + 1))).tocoo()
    return plan.row, plan.col, plan.data


def assign(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray) -> Flows:
    """An optimal plan for factors of shapes (n, R) and (k, R), and positive weights that each sum to one."""
    shift = p @ A
    A, offset = A - shift, B @ shift  # a term in one side alone moves the prices, never the plan
    B = B - q @ B
    if len(p) * len(q) < FEWEST_TO_MERGE:
        flows = _direct(A, B, p, q)
        return flows._replace(prices=flows.prices + offset)

    # In the singular vectors of S, rows that act alike are equal, however their features differ.
    left, right = (np.asarray(np.linalg.qr(factors, mode="r")) for factors in (A, B))
    U, values, Vt = np.linalg.svd(left @ right.T, full_matrices=False)
    kept = values > RESOLUTION * values.max(initial=0)
    A, B = A @ (right.T @ Vt[kept].T / np.sqrt(values[kept])), B @ (left.T @ U[:, kept] / np.sqrt(values[kept]))
    a_size, b_size = np.abs(A).max(initial=0) or 1.0, np.abs(B).max(initial=0) or 1.0
    A, B = A / a_size, B / b_size

    (rows, row_group, row_mass), (points, point_group, point_mass) = _repeats(A, p), _repeats(B, q)
    n, k = len(rows), len(points)
    worth_reducing = k > 1 and n >= max(FEWEST_TO_REDUCE, ROWS_A_POINT_TO_REDUCE * k * max(1, k / POINTS_AT_EVEN_COST))
    if worth_reducing:
        _require_table((FREE_A_POINT + 1) * k, k)
    row, point, mass, prices = (_reduced if worth_reducing else _direct)(A[rows], B[points], row_mass, point_mass)
    row, point, mass = _shared_out(row, point, mass, row_group, p)
    point, row, mass = _shared_out(point, row, mass, point_group, q)
    return Flows(row, point, mass, a_size * b_size * prices[point_group] + offset)
