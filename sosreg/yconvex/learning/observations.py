"""Training rows with their repeats merged, and the number of observations that they stand for."""

from typing import NamedTuple

import numpy as np

from sosreg.yconvex.arguments import effective_size

TIED = 1.5  # distinct targets for each distinct row of X, from which repeats are taken to arise by chance


class Observations(NamedTuple):
    """The distinct rows of X in sorted order, their mean targets, and weights that sum to one."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    size: float  # how many independent observations they are worth
    scatter: float  # the mean square of the targets about those means, which no function can remove


def merged(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Observations:
    """The same result whatever the rows' order, and whether a row is repeated or weighted.

    A copy of a row is no new evidence, so copies only add to its weight. But in a table of few values, where equal
    rows of X often differ in y, equal ones are observations too.
    """
    order = np.lexsort((y, *X.T))
    X, y, weights = X[order], y[order], weights[order]
    is_new_row = np.append(True, (X[1:] != X[:-1]).any(axis=1))
    is_new_pair = is_new_row | np.append(True, y[1:] != y[:-1])
    pair_weights = np.add.reduceat(weights, np.flatnonzero(is_new_pair))
    size = effective_size(pair_weights)
    if is_new_pair.sum() >= TIED * is_new_row.sum():
        size = max(size, float(weights.sum()))

    shares, y = pair_weights / pair_weights.sum(), y[is_new_pair]
    row = np.cumsum(is_new_row[is_new_pair]) - 1
    first = y[is_new_row[is_new_pair]]  # measured from it, a single target is its own mean exactly
    row_shares = np.bincount(row, shares)
    means = first + np.bincount(row, shares * (y - first[row])) / row_shares
    return Observations(X[is_new_row], means, row_shares, size, float(shares @ (y - means[row]) ** 2))
