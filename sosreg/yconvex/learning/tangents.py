"""From a smoothed maximum back to finitely many pieces.

At a row, the softmax mean of the positions gives a piece with the smoothed function's slope, if the surplus's
interaction is linear in y, and with about that slope otherwise. Each such piece is lowered until it is nowhere above
the smoothed function. They are added where the gap is widest, and then all are raised by the mean gap.
"""

import numpy as np

from sosreg.yconvex.learning.descent import Fit, LeastSquares, softmax

MOST_TANGENTS = 1000  # a prediction costs in proportion
FEWEST_PLACES = 1000  # few rows are filled in with places between them, so that the gap is small there too


def tangent_pieces(problem: LeastSquares, fit: Fit, tolerance: float, rng: np.random.Generator) -> np.ndarray:
    """Pieces whose maximum follows the smoothed fit, to a mean square of `tolerance` if MOST_TANGENTS can."""
    family, factors = problem.family, problem.rows.factors
    n = factors.shape[1]
    if n < FEWEST_PLACES:
        X = family.data.X
        first, second = X[rng.integers(len(X), size=(2, FEWEST_PLACES - n))]
        between = first + rng.uniform(0, 0.5, (len(first), 1)) * (second - first)
        factors = np.hstack([factors, family.factors_at(between)])
    smooth, W = softmax(family.values(fit.pieces, factors), fit.temperature)
    tangents = W.T @ fit.pieces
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
