"""Finitely Y-convex functions f that lie below a given function g, with a proved error.

The distance from f up to g's envelope is the maximum over y of f^X(y) - g^X(y). The box of y is cut
into cells, whose corners y_v are the points, priced at r_v >= g^X(y_v). In a cell of widths h, interpolating between
the corners shows that, for any x (we take the maximiser for the cell's center),

    f^X - g^X <= max_v [r_v - Phi(x, y_v) + g(x)] + sum_i S_i h_i^2 / 8,

where S_i is the range of the interaction's second derivative in y_i. The worst cells are halved.
"""

from itertools import product
from typing import Any

import numpy as np

from sosreg.limits import require_memory
from sosreg.maxima.branching import MAX_CELLS, to_rows
from sosreg.maxima.cells import Cells
from sosreg.yconvex.envelopes.refinement import Approximation, checked_result, halved, targets, worst_cells
from sosreg.yconvex.envelopes.transforms import pieces_of, spread_rows, transform
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import Surplus

PRICE_SHARE = 0.25  # of the tolerance goes to the brackets of the prices
BRACKETS_IN_ERROR = 2  # an error bound holds two brackets, which no further point can remove


def _interaction_ranges(phi: Surplus, order: int) -> np.ndarray:
    """For each feature of y, a bound on how much that derivative of Phi, in the unit box, differs between two x."""
    C = phi.coefficients.copy()
    C[0] = 0.0
    joint, ranges = Surplus(C, phi.x_box, phi.y_box).polynomial, []
    for i in range(phi.x_box.n_features, joint.n_features):
        derivative = joint.derivative(i) if order == 1 else joint.derivative(i).derivative(i)
        ranges.append(np.ptp(derivative.enclosure()) if derivative.coefficients.any() else 0.0)
    return np.array(ranges) * phi.y_box.scale**order


class _Mesh:
    """The corners of cells of y, each with its price and maximiser, which are found once."""

    def __init__(self, phi: Surplus, g: Any, lipschitz: float | None, tol: float | None, max_cells: int) -> None:
        self.phi, self.g, self.settings = phi, g, (lipschitz, tol, max_cells)
        self.signs = np.array(list(product((-1.0, 1.0), repeat=phi.y_box.n_features)))
        self.bend = _interaction_ranges(phi, 2)
        self.widest = 0.0  # of the brackets
        self.index: dict[tuple[float, ...], int] = {}
        self.points, self.prices = np.empty((0, phi.y_box.n_features)), np.empty(0)
        self.a = self.b = np.empty((0, phi.factors[0].coefficients.shape[1]))  # at the maximisers, at the points

    def _corners(self, cells: Cells) -> list[tuple[float, ...]]:
        corners = cells.center[:, None] + cells.radius[:, None] * self.signs
        return list(map(tuple, corners.reshape(-1, self.signs.shape[1]).tolist()))

    def affordable(self, cells: Cells, axis: np.ndarray, budget: int) -> int:
        """How many of the cells, in order, can be halved before the points outnumber the budget."""
        corners, size = self._corners(cells.halves(axis)), len(self.signs)
        new: set[tuple[float, ...]] = set()
        for i in range(len(axis)):
            new.update(corner for corner in corners[i * size : (i + 1) * size] if corner not in self.index)
            if len(self.index) + len(new) > budget:
                return i
        return len(axis)

    def add(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Price the new corners. Return each cell's error bound, and the axis along which it is largest."""
        a, b = self.phi.factors
        m, known = len(cells.center), len(self.index)
        at = np.array([self.index.setdefault(corner, len(self.index)) for corner in self._corners(cells)])
        Y = to_rows(self.phi.y_box, np.array([*cells.center, *list(self.index)[known:]]))
        found = transform(self.phi, self.g, Y, *self.settings)
        self.widest = max(self.widest, (found.upper - found.lower).max())
        A, B = a(found.maximizers), b(Y)
        at = at.reshape(m, -1)
        self.points, self.prices = np.vstack([self.points, Y[m:]]), np.append(self.prices, found.upper[m:])
        self.a, self.b = np.vstack([self.a, A[m:]]), np.vstack([self.b, B[m:]])

        gaps = self.prices[at] - found.lower[:m, None] - np.einsum("mvk,mk->mv", self.b[at] - B[:m, None], A[:m])
        bends = self.bend * cells.radius**2 / 2
        twists = np.empty_like(bends)  # along an edge, the error is about an eighth of the mixed difference
        for i, sign in enumerate(self.signs.T):
            low, high = at[:, sign < 0], at[:, sign > 0]
            twists[:, i] = np.einsum("mvk,mvk->mv", self.a[high] - self.a[low], self.b[high] - self.b[low]).max(axis=1)
        weight = bends + np.maximum(twists, 0) / 8
        axis = np.where(weight.any(axis=1), weight.argmax(axis=1), cells.radius.argmax(axis=1))
        return gaps.max(axis=1) + bends.sum(axis=1), axis


def approximate(
    phi: Surplus,
    g: Any,
    n_points: int | None = None,
    tol: float | None = None,
    lipschitz: float | None = None,
    max_cells: int = MAX_CELLS,
) -> Approximation:
    """Approximate from below the Y-convex envelope of g: the largest Y-convex function under it, g itself if it is one.

    Parameters
    ----------
    phi : Surplus
    g : Polynomial, fitted model, FiniteYConvex or callable
    n_points : int, optional
        The most points to use: 256 by default, or 20,000 when `tol` is given. With fewer than the box of y has
        corners, the error bound is crude.
    tol : float, optional
        Stop once the error bound is this small, in the units of the surplus. It is an error if `n_points` cannot
        meet it.
    lipschitz : float, optional
        A bound on the slope of g, which a plain callable needs.
    max_cells : int
        The budget of `transform` for each price.

    Returns
    -------
    Approximation
        Its `function` is nowhere above g, and nowhere more than `error_bound` below the envelope.
    """
    require_surplus(phi)
    budget, target = targets(n_points, tol)
    n = phi.y_box.n_features
    if lipschitz is None and pieces_of(g, phi.x_box) is None:
        raise ValueError("Nothing can be proved about a plain callable. Give lipschitz=, or a Polynomial.")
    size = 2**n * (n + phi.factors[0].coefficients.shape[1]) if budget >= 2**n else n
    require_memory(32 * budget * size, f"An approximation with {budget:,} points", "Lower n_points")
    price_tol = PRICE_SHARE * target or None
    if budget < 2**n:  # the bound of the first point, the center, which the others can only improve on
        points = spread_rows(phi.y_box, budget)
        found = transform(phi, g, points, lipschitz, price_tol, max_cells)
        error = found.upper[0] - found.lower[0] + _interaction_ranges(phi, 1) @ Cells.whole(phi.y_box).radius[0]
        return checked_result(FiniteYConvex(phi, points, found.upper), error, budget, target)

    mesh, cells = _Mesh(phi, g, lipschitz, price_tol, max_cells), Cells.whole(phi.y_box)
    errors, axis = mesh.add(cells)
    while errors.max() > BRACKETS_IN_ERROR * mesh.widest:
        chosen = worst_cells(errors, target)
        chosen = chosen[: mesh.affordable(cells.take(chosen), axis[chosen], budget)]
        if not len(chosen):
            break
        stay, new, cells = halved(cells, chosen, axis)
        new_errors, new_axis = mesh.add(new)
        errors, axis = np.append(errors[stay], new_errors), np.append(axis[stay], new_axis)
    return checked_result(FiniteYConvex(phi, mesh.points, mesh.prices), errors.max(), budget, target)
