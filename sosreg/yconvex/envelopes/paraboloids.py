"""Any polynomial p as a Y-convex function, for a surplus of its own.

If Hess p + diag(K) is PSD, then p lies above each paraboloid

    p(t) + grad p(t)'(x - t) - sum_i K_i (x_i - t_i)^2 / 2,

which is a piece for Phi = (x - c)'y - sum_i K_i (x_i - c_i)^2 / 2 at y = grad p(t) + K (t - c). Here c is the box's
center. The box of x is cut into cells with t at their centers, and p less the paraboloid is bounded on each.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sosreg.limits import require_memory
from sosreg.maxima.branching import to_rows
from sosreg.maxima.cells import ROUNDING, Cells, cube_maximum, localize, most_curved_axis, rounding
from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.box import Feature
from sosreg.polynomials.factors import blocks, padded
from sosreg.yconvex.envelopes.refinement import Approximation, checked_result, halved, targets, worst_cells
from sosreg.yconvex.functions import constants
from sosreg.yconvex.functions.finite import FiniteYConvex
from sosreg.yconvex.functions.surplus import Surplus, quadratic_surplus
from sosreg.yconvex.sources import with_given


def _paraboloids(p: Polynomial, phi: Surplus, K: np.ndarray, cells: Cells) -> FiniteYConvex:
    """The pieces that touch p at the centers of the cells."""
    t = to_rows(p.box, cells.center)
    points = phi.y_box.clip(p.evaluate(t, 1) + K * (t - p.box.center))
    a, b = phi.factors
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


def as_yconvex(
    polynomial: Any, n_points: int | None = None, tol: float | None = None, given: Mapping[Feature, Any] | None = None
) -> Approximation:
    """Write any polynomial as a maximum of concave paraboloids that touch it from below.

    The surplus is (x - c) . y - sum_i K_i (x_i - c_i)^2 / 2, with c the center of the box and K the polynomial's
    proved semiconvexity. Where the polynomial is found to be convex, K is 0 and the pieces are tangent planes.

    Parameters
    ----------
    polynomial : Polynomial or fitted model
    n_points, tol : optional
        As for `approximate`.
    given : dict, optional
        `{column: value}` for the columns that are held fixed, as for `Surplus.from_polynomial`.

    Returns
    -------
    Approximation
        Its `function` is nowhere above the polynomial, and nowhere more than `error_bound` below it.
    """
    p = with_given(polynomial, given).polynomial
    budget, target = targets(n_points, tol)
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
    while len(chosen := worst_cells(errors, max(target - 2 * slack, slack))[: budget - len(errors)]):
        stay, new, cells = halved(cells, chosen, axis)
        new_errors, new_axis = _gaps(p, phi, K, new)
        errors, axis = np.append(errors[stay], new_errors), np.append(axis[stay], new_axis)
    touching = _paraboloids(p, phi, K, cells)
    function = FiniteYConvex(phi, touching.points, touching.prices + slack)
    return checked_result(function, errors.max() + 2 * slack, budget, target)
