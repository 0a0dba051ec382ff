"""Pieces to add to a fit, and pieces to take from it.

A proposal is the piece that best fits a row's nearest neighbours. Put at a level where it passes the present fit f
at some rows, it adds the hinge h = max(0, p - f). Its merit is the error that a positive multiple of h would remove.
"""

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.learning.descent import LeastSquares, bounded_step

FEWEST_NEIGHBOURS = 4  # for each unknown of a piece
WIDEST_SHARE = 0.2  # of the rows in a neighbourhood: wide ones see through noise, and narrow ones find small pieces
LOCAL_STEPS = 3  # of Gauss and Newton's method, from the best of the family's starts
LOCAL_RIDGE = 1e-3  # as a share of the neighbourhood's own spread
SHARES_WON = np.array([0.1, 0.3, 0.9])  # at the levels that are tried, as a share of an average piece's rows
FEWEST_PIECES = 3  # counted in that average, so that no proposal takes most of the rows


def local_pieces(problem: LeastSquares, count: int, rng: np.random.Generator) -> np.ndarray:
    """The pieces that fit the neighbourhoods of random rows. Their levels are left at zero."""
    family, (factors, targets, weights) = problem.family, problem.rows
    n, width = len(targets), len(family.limits)
    spread = factors.std(axis=1, keepdims=True)
    places = factors / np.where(spread > 0, spread, 1.0)
    fewest = min(FEWEST_NEIGHBOURS * width, n)
    sizes = np.geomspace(fewest, max(WIDEST_SHARE * n, fewest), count).astype(int)
    anchors = np.resize(rng.permutation(n), count)

    columns = np.vstack([factors, targets])
    moments = np.empty((count, len(columns), len(columns)))
    lengths = (places**2).sum(axis=0)
    for i, (anchor, size) in enumerate(zip(anchors, sizes)):
        near = np.argpartition(lengths - 2 * places[:, anchor] @ places, size - 1)[:size]
        share = weights[near] / weights[near].sum()
        centered = columns[:, near] - (columns[:, near] @ share)[:, None]
        moments[i] = (centered * share) @ centered.T
    gram, cross = moments[:, :-1, :-1], moments[:, :-1, -1]

    starts = family.loadings(family.starts)
    errors = ((starts @ gram) * starts).sum(axis=2) - 2 * cross @ starts.T
    pieces = family.starts[errors.argmin(axis=1)]
    for _ in range(LOCAL_STEPS):
        jacobian = family.jacobian(pieces)
        normal = jacobian @ gram @ jacobian.swapaxes(1, 2)
        ridge = LOCAL_RIDGE * np.einsum("kii->k", normal) + np.finfo(float).eps
        pull = np.einsum("kmr,kr->km", jacobian, cross - np.einsum("krs,ks->kr", gram, family.loadings(pieces)))
        pieces = bounded_step(normal + ridge[:, None, None] * np.eye(width), pull, pieces, family.limits)
    return pieces


def with_proposal(problem: LeastSquares, pieces: np.ndarray, proposals: np.ndarray) -> tuple[np.ndarray, int]:
    """The pieces and the proposal of most merit, and that proposal's index."""
    factors, targets, weights = problem.rows
    fitted = problem.fitted(pieces)
    residuals = weights * (targets - fitted - weights @ (targets - fitted))
    shares = SHARES_WON / max(len(pieces), FEWEST_PIECES)
    ranks = np.maximum(len(targets) - 1 - np.ceil(shares * len(targets)).astype(int), 0)

    merits, levels = np.empty((2, len(proposals), len(ranks)))
    for part in blocks(len(proposals), len(ranks) * len(targets)):
        excess = problem.family.values(proposals[part], factors) - fitted
        levels[part] = np.sort(excess, axis=1)[:, ranks]
        hinges = np.maximum(excess[:, None] - levels[part, :, None], 0.0)
        variance = hinges**2 @ weights - (hinges @ weights) ** 2
        merits[part] = hinges @ residuals / np.sqrt(np.maximum(variance, np.finfo(float).tiny))
    best, level = np.unravel_index(merits.argmax(), merits.shape)
    return np.vstack([pieces, np.append(proposals[best, :-1], -levels[best, level])]), int(best)


def without_weakest(problem: LeastSquares, pieces: np.ndarray) -> np.ndarray:
    """The pieces but the one whose loss would move the fit least."""
    factors, _, weights = problem.rows
    loss = np.zeros(len(pieces))
    for part in blocks(len(weights), len(pieces)):
        table = problem.family.values(pieces, factors[:, part])
        second, first = np.sort(table, axis=0)[-2:]
        loss += np.bincount(table.argmax(axis=0), weights[part] * (first - second) ** 2, len(pieces))
    return np.delete(pieces, loss.argmin(), axis=0)
