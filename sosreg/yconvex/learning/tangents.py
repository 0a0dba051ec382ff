"""From a curved fit, such as a smoothed maximum, back to finitely many pieces.

At a row, the softmax mean of the positions gives a piece with the smoothed function's slope, if the surplus's
interaction is linear in y, and with about that slope otherwise. Each such piece is lowered until it is nowhere above
the curved function. They are added where the gap is widest, and then all are raised by the mean gap.
"""

from collections.abc import Callable

import numpy as np

from sosreg.yconvex.learning.descent import Fit, LeastSquares, softmax
from sosreg.yconvex.learning.family import Family

MOST_TANGENTS = 1000  # a prediction costs in proportion
FEWEST_PLACES = 1000  # few rows are filled in with places between them, so that the gap is small there too

Touch = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from factors to values, and a piece for each place


def tangents_of(family: Family, fit: Fit, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value of a maximum or a smoothed maximum at each place, and the piece that touches there."""
    table = family.values(fit.pieces, factors)
    if not fit.temperature:
        return table.max(axis=0), fit.pieces[table.argmax(axis=0)]
    values, W = softmax(table, fit.temperature)
    return values, W.T @ fit.pieces


def blend(first: Touch, second: Touch, share: float, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for a mean of two convex functions, of which the second has the given share."""
    (values, planes), (other_values, other_planes) = first(factors), second(factors)
    return values + share * (other_values - values), planes + share * (other_planes - planes)


def tangent_pieces(problem: LeastSquares, touch: Touch, tolerance: float, rng: np.random.Generator) -> np.ndarray:
    """Pieces whose maximum follows a curved fit, to a mean square of `tolerance` if MOST_TANGENTS can."""
    family, factors = problem.family, problem.rows.factors
    n = factors.shape[1]
    if n < FEWEST_PLACES:
        X = family.data.X
        first, second = X[rng.integers(len(X), size=(2, FEWEST_PLACES - n))]
        between = first + rng.uniform(0, 0.5, (len(first), 1)) * (second - first)
        factors = np.hstack([factors, family.factors_at(between)])
    smooth, tangents = touch(factors)
    loadings = family.loadings(tangents)

    gap, is_free, chosen = np.full(len(smooth), np.inf), np.ones(len(smooth), dtype=bool), []
    for _ in range(min(MOST_TANGENTS, len(smooth))):
        widest = np.where(is_free, gap, -np.inf).argmax()
        below = smooth - loadings[widest] @ factors
        lift = below.min()
        tangents[widest, -1] += lift
        gap = np.minimum(gap, below - lift)
        is_free[widest] = False
        chosen.append(widest)
        if gap @ gap <= tolerance * len(gap):
            break
    pieces = tangents[chosen]
    pieces[:, -1] += gap.mean()
    return pieces
