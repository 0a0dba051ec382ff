"""How noisy the rows behind each intercept of the fixed effects are.

A level's cells are its rows, or its shares of the clusters. Its noise is the sum of the cells' squared scores over
its weight. Few cells tell little, so that is pooled with what its rows' expected squared scores give.

Whatever all rows of a level share cannot be told from its intercept, and is part of it. So a level that lies within one
cluster is cut into two halves, whose difference shows noise that persists from row to row.
"""

import numpy as np

from sosreg.inference.smoothing.local import LocalProblem
from sosreg.inference.smoothing.sandwich import is_nested

POOLING = 10  # the expected scores count as this many cells


def level_noise(problem: LocalProblem, eta: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The variance of a row of working weight 1 in each level, given each row's fit and expected squared score."""
    sample = problem.sample
    if sample.levels is None:
        return np.empty(0)
    scores = problem.scores(eta, slice(None))
    found = []
    for codes, size in zip(sample.levels.codes.T, sample.levels.sizes):
        cell_levels, cell_scores = codes, scores
        if sample.clusters is not None:
            parts = _halves(codes) if is_nested(codes, sample.clusters) else sample.clusters
            keys, cells = np.unique(parts * size + codes, return_inverse=True)
            cell_levels, cell_scores = keys % size, np.bincount(cells, scores)
        # The scores of a level sum to zero, so one cell's worth is lost.
        spare = np.bincount(cell_levels, minlength=size) - 1
        squares = np.bincount(cell_levels, cell_scores**2, size) * (spare + 1) / np.maximum(spare, 1)
        smooth = np.bincount(codes, expected, size)
        if smooth[spare > 0].any():  # clusters may add to what single rows lead one to expect
            smooth = smooth * max(squares[spare > 0].sum() / smooth[spare > 0].sum(), 1.0)
        pooled = (spare * squares + POOLING * smooth) / (spare + POOLING)
        found.append(pooled / np.bincount(codes, problem.weights, size))
    return np.concatenate(found)


def _halves(codes: np.ndarray) -> np.ndarray:
    """0 for the earlier half of each level's rows, and 1 for the later."""
    counts = np.bincount(codes)
    ranks = np.argsort(np.argsort(codes, kind="stable")) - (np.cumsum(counts) - counts)[codes]
    return np.asarray(2 * ranks // counts[codes])
