"""Optimal transport from a weighted sample to weighted points.

A plan P >= 0 with row sums p and column sums q earns sum_ij P_ij Phi(x_i, y_j). For any prices r, with f the finitely
Y-convex function that they define, no plan earns more than  p'f(X) + q'r.  The optimal plan and prices meet.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.arguments import rows_in, shares
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import INTERACTION, Surplus
from sosreg.yconvex.matching.assignment import assign

UNWANTED = 1e-9  # a point of no mass costs this share of the surplus more than any row would pay


@dataclass(frozen=True, eq=False)
class Transport:
    """An optimal matching, with the prices that support it.

    Attributes
    ----------
    potential : FiniteYConvex
        What each x keeps. Its `prices` are what the points keep; the first is 0.
    plan : scipy.sparse.csr_array of shape (n_rows, n_points)
        The mass that each row sends to each point. It sums to one, and a row may be split.
    total : float
        The mean surplus under the plan.
    """

    potential: FiniteYConvex
    plan: sp.csr_array
    total: float


def transport(
    phi: Surplus, X: Any, points: Any, masses: ArrayLike | None = None, sample_weight: ArrayLike | None = None
) -> Transport:
    """Match the rows of X to the points so that the mean surplus is greatest. The solution is exact.

    Parameters
    ----------
    phi : Surplus
    X : array-like or data frame of shape (n_rows, n_x_features)
    points : array-like or data frame of shape (n_points, n_y_features)
    masses : array-like of shape (n_points,), optional
    sample_weight : array-like of shape (n_rows,), optional
        Each set of weights is scaled to sum to one, and is equal by default. Zeros are allowed.

    Returns
    -------
    Transport
        With `potential`, `plan` and `total`.
    """
    require_surplus(phi)
    X, Y = rows_in(phi.x_box, X, "X", allow_empty=False), rows_in(phi.y_box, points, "points", allow_empty=False)
    p, q = shares(sample_weight, len(X), "sample_weight"), shares(masses, len(Y), "masses")
    a, b = phi.factors[0](X), phi.factors[1](Y)
    rows, used = np.flatnonzero(p), np.flatnonzero(q)
    A, B = a[:, INTERACTION], b[:, INTERACTION]
    flows = assign(A[rows], B[used], p[rows], q[used])

    prices = np.full(len(Y), np.inf)
    prices[used] = flows.prices
    if len(used) < len(Y):
        offers = np.full(len(Y), -np.inf)
        for part in blocks(len(X), len(Y)):
            table = A[part] @ B.T
            np.maximum(offers, (table - (table - prices).max(axis=1, keepdims=True)).max(axis=0), out=offers)
        prices = np.where(q > 0, prices, offers + UNWANTED * (np.abs(a).max(axis=0) @ np.abs(b).max(axis=0)))
    prices += b[:, 0]

    row, point = rows[flows.row], used[flows.point]
    order = np.argsort(row, kind="stable")
    starts = np.searchsorted(row[order], np.arange(len(X) + 1))
    plan = sp.csr_array((flows.mass[order], point[order], starts), shape=(len(X), len(Y)))
    return Transport(FiniteYConvex(phi, Y, prices - prices[0]), plan, float(np.vdot(a, plan @ b)))
