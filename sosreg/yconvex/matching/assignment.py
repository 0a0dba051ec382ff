"""The exact transport problem on arrays:  maximise sum_ij P_ij S_ij  over P >= 0 with row sums p and column sums q.

S = A B'. POT's network simplex solves it. With many more rows than points it is given a far smaller problem: at
near-optimal prices the rows fall into few groups (see `grouping`), and each group becomes one row with the least
losses of its members. That is exact for near moves and can only flatter the others. So if the plan makes near moves
only, it is optimal for the full problem and its prices prove it; otherwise the reach is widened and the step repeated.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sosreg.limits import require_memory
from sosreg.yconvex.matching.grouping import RESOLUTION, groups, least_losses, scrambled, whole
from sosreg.yconvex.matching.smoothed_dual import estimate_prices

BYTES_A_PAIR = 48  # the costs, the dense plan, and POT's arcs
FEWEST_TO_MERGE = 20_000  # pairs; a smaller problem is solved before its repeats are found
FEWEST_TO_REDUCE = 3000  # rows; and the number a point below, as the simplex method's time grows with rows squared
ROWS_A_POINT_TO_REDUCE = 40
POINTS_AT_EVEN_COST = 400  # past this, the Hessian is the larger part of a Newton step, so more rows are needed
ROWS_A_POINT_REDUCED = 20  # about the size of the reduced problem
WIDENING = 1.5  # of the shortest reach after a plan that made a far move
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


def _totals(group: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of each group, summed pairwise: rounding would pile up in the running sum of `bincount`."""
    return np.add.reduceat(weights[np.argsort(group)], np.cumsum(np.r_[0, np.bincount(group)[:-1]]))


def _widened(
    reach: np.ndarray,
    wanted: sp.coo_array,
    homes: np.ndarray,
    A: np.ndarray,
    B: np.ndarray,
    p: np.ndarray,
    prices: np.ndarray,
) -> np.ndarray:
    """A reach that takes in twice the weight that `wanted` would move from each home to each point."""
    wanted.sum_duplicates()
    reach, order = reach.copy(), np.argsort(homes, kind="stable")
    members = np.split(order, np.searchsorted(homes[order], np.arange(1, len(B))))
    for h, j, moved in zip(wanted.row, wanted.col, wanted.data):
        loss = A[members[h]] @ (B[h] - B[j]) - prices[h] + prices[j]
        ranks, weight = np.argsort(loss), p[members[h]]
        enough = np.searchsorted(weight[ranks].cumsum(), 2 * (moved + weight[loss <= reach[h, j]].sum()))
        reach[h, j] = max(reach[h, j], loss[ranks[min(enough + 1, len(loss) - 1)]])
    return np.maximum(reach + RESOLUTION, WIDENING * reach.min())


def _reduced(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray, filler: int | None) -> Flows:
    prices, reach = estimate_prices(A, B, p, q, filler)
    k = len(q)
    change = np.zeros(k)
    while True:
        homes, group = groups(A, B, prices, reach)
        _require_table(group.max() + 1, k)
        least = least_losses(A, B, prices, group)
        home = np.empty(group.max() + 1, dtype=np.intp)
        home[group] = homes
        row, point, mass, step = _simplex(least + change, _totals(group, p), q, warm=True)
        change += step
        far = least[row, point] > reach[home[row], point]
        if mass[far].sum() <= NEGLIGIBLE_MASS:
            return Flows(*_shared_out(row[~far], point[~far], mass[~far], group, p), prices + change)
        wanted = sp.coo_array((mass[far], (home[row[far]], point[far])), shape=(k, k))
        reach = _widened(reach, wanted, homes, A, B, p, prices)


def _direct(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray) -> Flows:
    _require_table(len(p), len(q))
    return _simplex(-A @ B.T, p, q)


def _repeats(factors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One member of each group of equal rows, the group of each row, and the groups' weights."""
    hashes = scrambled(whole(factors), np.arange(factors.shape[1])).sum(axis=1)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return first, group, _totals(group, weights)


def _shared_out(
    own: np.ndarray, other: np.ndarray, mass: np.ndarray, group: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flows between groups on one side, shared among their members in proportion to weight."""
    if group.max() + 1 == len(group):
        return np.argsort(group)[own], other, mass
    size = np.bincount(group)[own].sum()
    require_memory(BYTES_A_PAIR * size, f"A plan with {size:,} entries", "Merge repeated rows or points by weight")
    members = sp.csr_array((weights / _totals(group, weights)[group], (np.arange(len(group)), group)))
    plan = (members @ sp.csr_array((mass, (own, other)), shape=(members.shape[1], other.max() + 1))).tocoo()
    return plan.row, plan.col, plan.data


def assign(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray, has_filler: bool = False) -> Flows:
    """An optimal plan for factors of shapes (n, R) and (k, R), and positive weights that each sum to one.

    `has_filler` says that the last row takes up what the others leave, which only guides the search for prices.
    """
    shift = p @ A
    offset = B @ shift  # a term in one side alone moves the prices, never the plan
    A, B = A - shift, B - q @ B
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

    rows, row_group, row_mass = _repeats(A, p)
    points, point_group, point_mass = _repeats(B, q)
    n, k = len(rows), len(points)
    worth_reducing = k > 1 and n >= max(FEWEST_TO_REDUCE, ROWS_A_POINT_TO_REDUCE * k * max(1, k / POINTS_AT_EVEN_COST))
    if worth_reducing:
        _require_table(ROWS_A_POINT_REDUCED * k, k)
        flows = _reduced(A[rows], B[points], row_mass, point_mass, row_group[-1] if has_filler else None)
    else:
        flows = _direct(A[rows], B[points], row_mass, point_mass)
    row, point, mass, prices = flows
    row, point, mass = _shared_out(row, point, mass, row_group, p)
    point, row, mass = _shared_out(point, row, mass, point_group, q)
    return Flows(row, point, mass, a_size * b_size * prices[point_group] + offset)
