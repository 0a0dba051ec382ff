"""Near-optimal prices for transport, by Newton's method on the smoothed dual.

For rows of weight p_i, points of mass q_j and the surplus S = A B', minimise over the prices r

    F(r) = sum_i p_i log(sum_j exp(tau (S_ij - r_j))) / tau + q'r.

With W the softmax weights and m = W'p the demand, the gradient is q - m and the Hessian tau (diag(m) - W' diag(p) W).
Tau is raised in stages until few rows are undecided: on a sample of the rows first, then on all of them.
"""

from typing import NamedTuple

import numpy as np

from sosreg.yconvex.factors import blocks

SAMPLE_ROWS = 4000  # enough for the early stages, or SAMPLE_ROWS_A_POINT if that is more
SAMPLE_ROWS_A_POINT = 20
UNDECIDED_A_POINT = 6  # the exact step is quick once so few rows are undecided
FEWEST_UNDECIDED = 200
GROWTH = 3.0  # of tau at each stage: Newton's method follows it in two or three steps
MOST_STAGES = 16
MOST_STEPS = 12  # in a stage; the exact step mends what is left
STALL = 0.8  # tied rows never decide, so a late stage that leaves this share of the undecided is the last
LONGEST_STEP = 10.0  # about how far the damping lets a price move, in units of 1 / tau
CONVERGED = 0.3  # a step shorter than this, in the same units, ends a stage
LOWEST_EXPONENT = -20.0  # single precision is slow on products of smaller weights
RIDGE = 1e-6  # covers the rounding of the Hessian in single precision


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


def _newton(
    A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray, prices: np.ndarray, tau: float
) -> tuple[np.ndarray, float]:
    """Better prices at this tau, and the number of undecided rows."""
    state, length = _evaluate(A, B, p, q, prices, tau), 1.0
    for _ in range(MOST_STEPS):
        excess = state.demand - q
        damping = np.abs(excess) / LONGEST_STEP + RIDGE * q
        step = length * np.linalg.solve(np.diag(state.demand + damping) - state.overlap, excess)
        step -= q @ step
        if q @ np.abs(step) < CONVERGED and np.abs(step).max() < LONGEST_STEP * CONVERGED:
            return prices + step / tau, state.undecided
        trial = _evaluate(A, B, p, q, prices + step / tau, tau)
        if trial.value < state.value:
            prices, state, length = prices + step / tau, trial, min(1.0, 2 * length)
        else:
            length /= 4
    return prices, state.undecided


def estimate_prices(A: np.ndarray, B: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Prices near the optimal ones, for factors of shapes (n, R) and (k, R) whose weighted means are zero."""
    n, k = len(p), len(q)
    q = np.maximum(q, 1 / (n * k))  # the price of a point of next to no mass would never settle
    q = q / q.sum()
    size = max(SAMPLE_ROWS, SAMPLE_ROWS_A_POINT * k)
    sample = np.random.default_rng(0).choice(n, size, p=p)
    tau, prices = 1 / max(np.abs(A[sample[:SAMPLE_ROWS]] @ B.T).mean(), np.finfo(float).eps), np.zeros(k)
    columns = np.vstack([A.T, np.ones(n)])
    levels = [(columns[:, sample], np.full(size, 1 / size))] if n > 2 * size else []
    for rows, weights in [*levels, (columns, p)]:
        before = np.inf
        for _ in range(MOST_STAGES):
            prices, undecided = _newton(rows, B, weights, q, prices, tau)
            stalled = STALL * before < undecided < len(weights) / 4
            if stalled or undecided < max(UNDECIDED_A_POINT * k, FEWEST_UNDECIDED):
                break
            tau, before = GROWTH * tau, undecided
    return prices
