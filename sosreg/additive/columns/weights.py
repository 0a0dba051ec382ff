"""How many independent rows a table is worth. The marginal likelihood needs that count.

Rows repeat by chance if y has few values, and are copies otherwise. Weights may count repeats, or only say how rows
compare; reading survey weights in the thousands as counts would switch the penalties off. So:

    y has many values                                   the distinct rows, whatever their weights
    no weights, or small whole numbers                  the rows, repeats included
    two classes, and whole numbers that count each      the same
    two classes, and other weights                      Kish's effective number, (sum w)^2 / sum w^2
    otherwise                                           the rows, whatever their weights
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sosreg.additive.columns.schema import Rows

MANY_VALUES = 20  # of y, and at least half as many as there are distinct rows
MOST_MEAN_REPEATS = 5.0
GROUPED = 0.75  # a table of counts by class lists most rows of X twice, so at most this share of them are distinct
MIXER = np.uint64(0x9E3779B97F4A7C15)  # an odd number without a pattern in its bits, for hashing


class Count(NamedTuple):
    independent: float
    distinct: int  # rows of X and y


def _n_distinct(columns: Iterable[np.ndarray], n_rows: int) -> int:
    """The number of distinct rows, by a hash of 64 bits."""
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        hashes ^= column.astype(float).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= MIXER
    hashes.sort()
    return 1 + int(np.count_nonzero(np.diff(hashes)))


def count_rows(rows: Rows, y: np.ndarray, weights: np.ndarray | None, is_binary: bool) -> Count:
    """The counts for rows of positive weight."""
    n_rows = len(y)
    n_values = _n_distinct([y], n_rows)
    distinct = n_rows if n_values == n_rows else _n_distinct([*rows.columns, y], n_rows)
    if n_values >= max(MANY_VALUES, distinct / 2):
        return Count(distinct, distinct)
    if weights is None:
        return Count(n_rows, distinct)
    if (weights == np.round(weights)).all():
        is_grouped = is_binary and _n_distinct(rows.columns, n_rows) <= GROUPED * n_rows
        if is_grouped or weights.mean() <= MOST_MEAN_REPEATS:
            return Count(float(weights.sum()), distinct)
    if is_binary:  # a weight cannot make a yes or a no more precise, so uneven weights lose information
        shares = weights / weights.sum()
        return Count(float(1 / (shares @ shares)), distinct)
    return Count(n_rows, distinct)
