"""Optimal transport from a weighted sample to weighted points.

A plan P >= 0 with row sums p and column sums q earns sum_ij P_ij Phi(x_i, y_j). For any prices r, with f the finitely
Y-convex function that they define, no plan earns more than  p'f(X) + q'r.  The optimal plan and prices meet.

If either side may stay single, p and q are only upper limits. One more row, "nobody", then fills the vacant places, and
one more point, "nothing", takes the single rows, both for a surplus of 0. They have mass to spare, so they also meet
each other and together keep 0. With the price of nothing set to 0, no wage or price is then negative.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.arguments import counts, rows_in, shares
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import INTERACTION, Surplus
from sosreg.yconvex.matching.assignment import Flows, assign

UNWANTED = 1e-9  # a point of no mass costs this share of the surplus more than any row would pay
SCARCE = 0.25  # with fewer places a row than this, it pays to set aside the rows that cannot get one
SPARE = 0.01  # of the smaller side: the least mass with which nobody meets nothing
DUST = 32 * np.finfo(float).eps  # a flow below this share of all mass is rounding in the sums of the counts


@dataclass(frozen=True, eq=False)
class Transport:
    """An optimal matching, with the prices that support it.

    Attributes
    ----------
    potential : FiniteYConvex
        What each x keeps: its wage. Its `prices` are what the points keep, their profits. The first is 0; with
        `unmatched`, none is negative instead, and whoever stays single keeps 0.
    plan : scipy.sparse.csr_array of shape (n_rows, n_points)
        The mass that each row sends to each point; a row may be split. It sums to one, or with `unmatched` to the
        number of matches.
    total : float
        The sum of the plan times the surplus: the mean surplus, or with `unmatched` that of all matches together.
    """

    potential: FiniteYConvex
    plan: sp.csr_array
    total: float


def _unwanted_prices(A: np.ndarray, B: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """For each point, the most that any row would pay for it in place of its best choice at these prices."""
    offers = np.full(len(B), -np.inf)
    for part in blocks(len(A), len(B)):
        table = A[part] @ B.T
        table -= (table - prices).max(axis=1, keepdims=True)
        np.maximum(offers, table.max(axis=0), out=offers)
    return offers


def _balanced(a: np.ndarray, b: np.ndarray, p: np.ndarray, q: np.ndarray, has_filler: bool = False) -> Flows:
    """The flows for the surplus's factors at the rows and the points, with weights that each sum to one."""
    rows, used = np.flatnonzero(p), np.flatnonzero(q)
    A, B = a[:, INTERACTION], b[:, INTERACTION]
    flows = assign(A[rows], B[used], p[rows], q[used], has_filler)
    prices = np.full(len(b), np.inf)
    prices[used] = flows.prices
    if len(used) < len(b):
        margin = UNWANTED * (np.abs(a).max(axis=0) @ np.abs(b).max(axis=0))
        prices = np.where(q > 0, prices, _unwanted_prices(A, B, prices) + margin)
    prices += b[:, 0]
    return Flows(rows[flows.row], used[flows.point], flows.mass, prices - prices[0])


def _in_the_running(a: np.ndarray, b: np.ndarray, p: np.ndarray, places: float) -> np.ndarray:
    """Whether each row may be matched, if the points have so many places in all.

    Among a point's best rows that outnumber the places, one stays single. It would take the point at any price below
    its surplus, so no worse row can afford the point.
    """
    rows = np.flatnonzero(p)
    enough = np.searchsorted(np.sort(p[rows]).cumsum(), (1 + SPARE) * places, side="right")
    if enough >= SCARCE * len(rows):
        return p > 0
    is_running, factors = np.zeros(len(p), dtype=bool), a[rows].T
    for part in blocks(len(b), len(rows)):
        table = b[part] @ factors
        least = np.partition(table, -enough - 1, axis=1)[:, -enough - 1, None]
        is_running[rows] |= (table >= least).any(axis=0)
    return is_running


def _with_singles(a: np.ndarray, b: np.ndarray, p: np.ndarray, q: np.ndarray) -> Flows:
    """The flows when the weights are counts, which need not all be matched."""
    n, k = len(p), len(q)
    p = p * _in_the_running(a, b, p, q.sum())
    # A count past the other side's total changes nothing, and a huge one would drown the others in rounding.
    p, q = np.minimum(p, 2 * q.sum()), np.minimum(q, 2 * p.sum())
    spare = SPARE * min(p.sum(), q.sum())
    everyone = p.sum() + q.sum() + spare
    if not np.isfinite(everyone):
        raise ValueError("The sum of masses and sample_weight overflows; count them in larger units.")
    p, q = np.append(p, q.sum() + spare) / everyone, np.append(q, p.sum() + spare) / everyone

    # Against a surplus of 0 the terms in one side alone matter too, so every factor joins the interaction.
    one_sided = INTERACTION.start
    flows = _balanced(np.pad(a, ((0, 1), (one_sided, 0))), np.pad(b, ((0, 1), (one_sided, 0))), p, q, has_filler=True)
    prices = np.maximum(flows.prices[:k] - flows.prices[k], 0.0)
    is_flow = flows.mass > DUST
    prices[flows.point[is_flow & (flows.row == n) & (flows.point < k)]] = 0.0  # vacant, so 0 without rounding
    is_match = is_flow & (flows.row < n) & (flows.point < k)
    mass = everyone * flows.mass[is_match]
    is_whole = np.abs(mass - np.rint(mass)) <= DUST * everyone
    return Flows(flows.row[is_match], flows.point[is_match], np.where(is_whole, np.rint(mass), mass), prices)


def transport(
    phi: Surplus,
    X: Any,
    points: Any,
    masses: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    unmatched: bool = False,
) -> Transport:
    """Match the rows of X to the points so that the surplus is greatest. The solution is exact.

    Parameters
    ----------
    phi : Surplus
    X : array-like or data frame of shape (n_rows, n_x_features)
    points : array-like or data frame of shape (n_points, n_y_features)
    masses : array-like of shape (n_points,), optional
    sample_weight : array-like of shape (n_rows,), optional
        Each set of weights is scaled to sum to one, and is equal by default. Zeros are allowed.
    unmatched : bool, default=False
        Let either side stay single, for a surplus of 0. The weights are then counts, 1 by default, and are not scaled.

    Returns
    -------
    Transport
        With `potential`, `plan` and `total`.
    """
    require_surplus(phi)
    X, Y = rows_in(phi.x_box, X, "X", allow_empty=False), rows_in(phi.y_box, points, "points", allow_empty=False)
    read, solve = (counts, _with_singles) if unmatched else (shares, _balanced)
    p, q = read(sample_weight, len(X), "sample_weight"), read(masses, len(Y), "masses")
    a, b = phi.factors[0](X), phi.factors[1](Y)
    row, point, mass, prices = solve(a, b, p, q)

    order = np.argsort(row, kind="stable")
    starts = np.searchsorted(row[order], np.arange(len(X) + 1))
    plan = sp.csr_array((mass[order], point[order], starts), shape=(len(X), len(Y)))
    return Transport(FiniteYConvex(phi, Y, prices, optional=unmatched), plan, float(np.vdot(a, plan @ b)))
