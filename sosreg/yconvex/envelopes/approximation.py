"""Finitely Y-convex functions f that lie below a given function g, with a proved error.

**Any surplus.** The distance from f up to g's envelope is the maximum over y of f^X(y) - g^X(y). The box of y is cut
into cells, whose corners y_v are the points, priced at r_v >= g^X(y_v). In a cell of widths h, interpolating between
the corners shows that, for any x (we take the maximiser for the cell's center),

    f^X - g^X <= max_v [r_v - Phi(x, y_v) + g(x)] + sum_i S_i h_i^2 / 8,

where S_i is the range of the interaction's second derivative in y_i. The worst cells are halved.

**A polynomial's own surplus.** If Hess p + diag(K) is PSD, then p lies above each paraboloid

    p(t) + grad p(t)'(x - t) - sum_i K_i (x_i - t_i)^2 / 2,

which is a piece for Phi = (x - c)'y - sum_i K_i (x_i - c_i)^2 / 2 at y = grad p(t) + K (t - c). Here c is the box's
center. The box of x is cut into cells with t at their centers, and p less the paraboloid is bounded on each.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.maxima.branching import MAX_CELLS, to_rows
from sosreg.maxima.cells import ROUNDING, Cells, cube_maximum, localize, most_curved_axis, rounding
from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.factors import blocks, padded
from sosreg.yconvex.arguments import polynomial_of, positive
from sosreg.yconvex.envelopes.transforms import pieces_of, spread_rows, transform
from sosreg.yconvex.functions import constants
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import Surplus, quadratic_surplus

DEFAULT_POINTS = 256
MOST_POINTS = 20_000  # the budget when only a tolerance is given
PRICE_SHARE = 0.25  # of the tolerance goes to the brackets of the prices
WORST_SHARE = 0.5  # each round halves the cells whose error is above this share of the worst
BRACKETS_IN_ERROR = 2  # an error bound holds two brackets, which no further point can remove


@dataclass(frozen=True, eq=False)
class Approximation:
    """A function from below, and how far below it can be.

    Attributes
    ----------
    function : FiniteYConvex
    error_bound : float
        Proved over the whole box.
    """

    function: FiniteYConvex
    error_bound: float


def _targets(n_points: int | None, tol: float | None) -> tuple[int, float]:
    """The budget of points, and the error at which to stop (0: spend the budget)."""
    default = DEFAULT_POINTS if tol is None else MOST_POINTS
    return default if n_points is None else whole("n_points", n_points, 1), 0.0 if tol is None else positive(tol, "tol")


def _result(function: FiniteYConvex, error: float, budget: int, tol: float) -> Approximation:
    if 0 < tol < error:
        raise ValueError(
            f"The tolerance {tol:.3g} cannot be met within the budget of {budget:,} points: the error bound is still "
            f"{error:.3g}. Raise tol or n_points."
        )
    return Approximation(function, float(error))


def _worst(errors: np.ndarray, floor: float) -> np.ndarray:
    """The cells to halve next, the worst first."""
    chosen = np.flatnonzero(errors > max(floor, WORST_SHARE * errors.max()))
    return chosen[np.argsort(-errors[chosen], kind="stable")]


def _halved(cells: Cells, chosen: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, Cells, Cells]:
    """Which cells stay, the halves of the chosen ones, and both together in that order."""
    stay, new = np.delete(np.arange(len(axis)), chosen), cells.take(chosen).halves(axis[chosen])
    return stay, new, Cells(*map(np.vstack, zip(cells.take(stay), new)))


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
        (a, b), box, m, known = self.phi.factors, self.phi.y_box, len(cells.center), len(self.index)
        at = np.array([self.index.setdefault(corner, len(self.index)) for corner in self._corners(cells)])
        Y = to_rows(box, np.array([*cells.center, *list(self.index)[known:]]))
        found = transform(self.phi, self.g, Y, *self.settings)
        self.widest = max(self.widest, (found.upper - found.lower).max())
        A, B, at = a(found.maximizers), b(Y), at.reshape(m, -1)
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
    (budget, target), n = _targets(n_points, tol), phi.y_box.n_features
    if lipschitz is None and pieces_of(g, phi.x_box) is None:
        raise ValueError("Nothing can be proved about a plain callable. Give lipschitz=, or a Polynomial.")
    size = 2**n * (n + phi.factors[0].coefficients.shape[1]) if budget >= 2**n else n
    require_memory(32 * budget * size, f"An approximation with {budget:,} points", "Lower n_points")
    price_tol = PRICE_SHARE * target or None
    if budget < 2**n:  # the bound of the first point, the center, which the others can only improve on
        points = spread_rows(phi.y_box, budget)
        found = transform(phi, g, points, lipschitz, price_tol, max_cells)
        error = found.upper[0] - found.lower[0] + _interaction_ranges(phi, 1) @ Cells.whole(phi.y_box).radius[0]
        return _result(FiniteYConvex(phi, points, found.upper), error, budget, target)

    mesh, cells = _Mesh(phi, g, lipschitz, price_tol, max_cells), Cells.whole(phi.y_box)
    errors, axis = mesh.add(cells)
    while errors.max() > BRACKETS_IN_ERROR * mesh.widest:
        chosen = _worst(errors, target)
        chosen = chosen[: mesh.affordable(cells.take(chosen), axis[chosen], budget)]
        if not len(chosen):
            break
        stay, new, cells = _halved(cells, chosen, axis)
        errors, axis = (np.append(old[stay], added) for old, added in zip((errors, axis), mesh.add(new)))
    return _result(FiniteYConvex(phi, mesh.points, mesh.prices), errors.max(), budget, target)


def _paraboloids(p: Polynomial, phi: Surplus, K: np.ndarray, cells: Cells) -> FiniteYConvex:
    """The pieces that touch p at the centers of the cells."""
    t = to_rows(p.box, cells.center)
    points, (a, b) = phi.y_box.clip(p.evaluate(t, 1) + K * (t - p.box.center)), phi.factors
    return FiniteYConvex(phi, points, np.einsum("mk,mk->m", a(t), b(points)) - p.evaluate(t))


def _gaps(p: Polynomial, phi: Surplus, K: np.ndarray, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, a bound on p less its paraboloid, and the axis along which that bends most."""
    results = []
    for part in blocks(len(cells.center), len(p.coefficients) + p.n_features**2):
        some = cells.take(part)
        pieces = padded(_paraboloids(p, phi, K, some).pieces.coefficients, len(p.coefficients))
        local = localize(p.coefficients[:, None] - pieces, p.degree, some)
        results.append((cube_maximum(local, p.n_features, p.degree)[0], most_curved_axis(local, p.degree, some.radius)))
    errors, axis = map(np.concatenate, zip(*results))
    return errors, axis


def as_yconvex(polynomial: Any, n_points: int | None = None, tol: float | None = None) -> Approximation:
    """Write any polynomial as a maximum of concave paraboloids that touch it from below.

    The surplus is (x - c) . y - sum_i K_i (x_i - c_i)^2 / 2, with c the center of the box and K the polynomial's
    proved semiconvexity. Where the polynomial is found to be convex, K is 0 and the pieces are tangent planes.

    Parameters
    ----------
    polynomial : Polynomial or fitted model
    n_points, tol : optional
        As for `approximate`.

    Returns
    -------
    Approximation
        Its `function` is nowhere above the polynomial, and nowhere more than `error_bound` below it.
    """
    p, (budget, target) = polynomial_of(polynomial), _targets(n_points, tol)
    box, n = p.box, p.n_features
    if p.degree == 0:  # the pieces are of degree 1 at least
        p = Polynomial(np.append(p.coefficients, np.zeros(n)), box)
    require_memory(128 * budget * n, f"An approximation with {budget:,} points", "Lower n_points")
    K = constants.semiconvexity(p, range(n), box.scale)
    low, high = np.array([p.derivative(i).enclosure() for i in range(n)]).T
    phi = quadratic_surplus(box, Box(low - K * box.scale, high + K * box.scale), 1.0, K / 2, x_origin=box.center)
    slack = rounding(p.coefficients, n, p.degree) + ROUNDING * np.abs(phi.coefficients).sum()

    cells = Cells.whole(box)
    errors, axis = _gaps(p, phi, K, cells)
    while len(chosen := _worst(errors, max(target - 2 * slack, slack))[: budget - len(errors)]):
        stay, new, cells = _halved(cells, chosen, axis)
        errors, axis = (np.append(old[stay], added) for old, added in zip((errors, axis), _gaps(p, phi, K, new)))
    touching = _paraboloids(p, phi, K, cells)
    function = FiniteYConvex(phi, touching.points, touching.prices + slack)
    return _result(function, errors.max() + 2 * slack, budget, target)
