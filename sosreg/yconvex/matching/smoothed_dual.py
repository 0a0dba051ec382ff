"""Near-optimal prices for transport, by Newton's method on the smoothed dual.

For rows of weight p_i, points of mass q_j and the surplus S = A B', minimise over the prices r

    F(r) = sum_i p_i log(sum_j exp(tau (S_ij - r_j))) / tau + q'r.

With W the softmax weights and m = W'p the demand, the gradient is q - m and the Hessian tau (diag(m) - W' diag(p) W).
Tau is raised in stages until few rows are undecided: on a sample of the rows first, then on all of them.

One row may be a filler, which takes up whatever the others leave. It is too heavy to smooth. Fixing what it keeps at 0
turns it into the bounds r_j >= S_filler,j, under which F is minimised over the other rows.
"""

from typing import NamedTuple

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.matching.grouping import groups

SAMPLE_ROWS = 4000  # enough for the early stages, or SAMPLE_ROWS_A_POINT if that is more
SAMPLE_ROWS_A_POINT = 20
UNDECIDED_A_POINT = 6  # the exact step is quick once so few rows are undecided
GROUPS_A_POINT = 25  # or once tied rows form so few groups
FEWEST_UNDECIDED = 200
GROWTH = 3.0  # of tau at each stage: Newton's method follows it in two or three steps
MOST_STAGES = 20
MOST_STEPS = 10  # in a stage; the exact step mends what is left
RETREAT = 2  # stages to go back when the sample's prices are too sharp a start for all the rows
TRIAL_STEPS = 3  # that must halve the excess demand, or the start is too sharp
SLOW = 0.6  # tied rows never decide: a stage that leaves this share of the undecided prompts a count of the groups,
STALL = 0.99  # and one that leaves this share of the groups is the last,
SOFT = 0.9  # unless this share of the competing rows are still undecided or alone in their groups
REACH = 4.0  # a move that loses more than this over tau has next to no weight
FIRST_TRUST = 10.0  # about how far the damping first lets a price move, in units of 1 / tau
SHORT_STEP = 1.5  # in the same units: Newton's model holds over such a step, so it ends a stage unchecked
CLOSE_ENOUGH = 0.5  # rows in the wrong place, for each point, that also end a stage
LOWEST_EXPONENT = -25.0  # single precision is slow on products of smaller weights
RIDGE = 1e-10  # adding a constant to all prices changes nothing, so the Hessian is singular


class _State(NamedTuple):
    value: float
    demand: np.ndarray
    overlap: np.ndarray  # W' diag(p) W
    undecided: float  # the number of rows that do not take their best point, on average


def _evaluate(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray, prices: np.ndarray, tau: float) -> _State:
    k, scaled = len(q), tau * np.column_stack([B, -prices])
    value, overlap, undecided = q @ prices, np.zeros((k, k)), 0.0
    for part in blocks(len(p), min(k, 256)):  # long blocks keep the product with many points efficient
        table = scaled @ A[:, part]
        top = table.max(axis=0)
        W = np.subtract(table, top, out=np.empty(table.shape, np.float32), casting="same_kind")
        total = np.exp(np.maximum(W, LOWEST_EXPONENT, out=W), out=W).sum(axis=0)
        W *= (np.sqrt(p[part] * len(p)) / total).astype(np.float32)
        overlap += W @ W.T
        value += p[part] @ (top + np.log(total)) / tau
        undecided += np.sum(1 - 1 / total)
    return _State(value, overlap.sum(axis=1) / len(p), overlap / len(p), undecided)


class _Points(NamedTuple):
    """The points' factors and masses, and the least price of each, which is -inf without a filler."""

    B: np.ndarray
    q: np.ndarray
    floor: np.ndarray

    @property
    def contested(self) -> float:
        """The share of the rows that compete for places. With a filler, the rest fall back on the largest point."""
        return 1.0 if np.isinf(self.floor).all() else min(1.0, self.q.sum() - self.q.max())


def _newton(
    A: np.ndarray, p: np.ndarray, points: _Points, prices: np.ndarray, tau: float, may_retreat: bool = False
) -> tuple[np.ndarray, float, bool]:
    """Better prices at this tau, the number of undecided rows, and whether the steps converged."""
    B, q, floor = points
    state, trust = _evaluate(A, B, p, q, prices, tau), FIRST_TRUST
    for count in range(MOST_STEPS):
        is_free = (prices > floor) | (state.demand > q)
        excess = np.where(is_free, state.demand - q, 0.0)
        misplaced = np.abs(excess).sum()
        if count == 0:
            first_misplaced = misplaced
        if may_retreat and count == TRIAL_STEPS and misplaced > first_misplaced / 2:
            break
        if misplaced * len(p) < CLOSE_ENOUGH * len(q):
            return prices, state.undecided, True

        hessian = np.diag(state.demand + np.abs(excess) / trust + RIDGE * q) - state.overlap
        step = np.zeros(len(q))
        step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], excess[is_free])
        if np.isinf(floor).all():  # the level of prices is then free, and must not drift
            step -= q @ step
        moved = np.maximum(prices + step / tau, floor)
        if np.ptp(step) < SHORT_STEP <= trust:
            return moved, state.undecided, True
        trial = _evaluate(A, B, p, q, moved, tau)
        if trial.value < state.value:
            prices, state, trust = moved, trial, 4 * trust
        else:
            trust = min(trust, np.abs(step).max()) / 4
    return prices, state.undecided, False


def _anneal(
    A: np.ndarray, p: np.ndarray, points: _Points, starts: list[tuple[np.ndarray, float]]
) -> list[tuple[np.ndarray, float]]:
    """The prices and tau of each stage, from the last of the starts at which Newton's method converges."""
    columns, k = np.vstack([A.T, np.ones(len(A))]), len(points.q)
    for i in range(len(starts) - 1, -1, -RETREAT):
        start, tau = starts[i]
        prices, undecided, converged = _newton(columns, p, points, start, tau, may_retreat=i >= RETREAT)
        if converged:
            break
    stages, n_groups = [(prices, tau)], np.inf
    soft = SOFT * points.contested * len(p)
    few = min(max(UNDECIDED_A_POINT * k, FEWEST_UNDECIDED), soft / 2)
    while undecided > few and len(stages) < MOST_STAGES:
        tau, before = GROWTH * tau, undecided
        prices, undecided, _ = _newton(columns, p, points, prices, tau)
        stages.append((prices, tau))
        if SLOW * before < undecided < soft:
            n_groups, earlier = groups(A, points.B, prices, np.full((k, k), REACH / tau))[1].max() + 1, n_groups
            if STALL * earlier < n_groups < soft or n_groups < GROUPS_A_POINT * k:
                break
    return stages


def estimate_prices(
    A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray, filler: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Prices near the optimal ones, and the reach of each move. The factors' weighted means must be zero."""
    n, k = len(p), len(q)
    base, floor, total = np.zeros(k), np.full(k, -np.inf), 1.0
    if filler is not None:  # measured from the filler's surplus, the floor is 0
        others = np.arange(n) != filler
        base, floor, total = B @ A[filler], np.zeros(k), p[others].sum()
        A, p = A[others] - A[filler], p[others] / total
    q = np.maximum(q, total / (n * k))  # the price of a point of next to no mass would never settle
    points = _Points(B, q / q.sum() / total, floor)

    size = max(SAMPLE_ROWS, SAMPLE_ROWS_A_POINT * k)
    sample = np.random.default_rng(0).choice(len(p), size, p=p)
    stages = [(np.zeros(k), 1 / max(np.abs(A[sample[:SAMPLE_ROWS]] @ B.T).mean(), np.finfo(float).eps))]
    if n > 2 * size:
        rows, draws = np.unique(sample, return_counts=True)
        stages = _anneal(A[rows], draws / size, points, stages)
    prices, tau = _anneal(A, p, points, stages)[-1]
    return base + prices, np.full((k, k), REACH / tau)
