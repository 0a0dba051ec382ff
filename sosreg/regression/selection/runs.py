"""The default folds, which do not depend on the order of the rows.

The distinct points are ordered along their main direction and cut into runs, which are dealt round the folds. A short
table has one run a fold, and is judged on extrapolation; a long one mostly on interpolation. But nothing can forecast a
wave or a step from a third of its range away, so a table that is far from any plane is dealt point by point.
So is one whose points are measured repeatedly, which is no series.
"""

import numpy as np

from sosreg.regression.selection.repeats import Repeats
from sosreg.regression.tables.table import Table

DEFAULT_FOLDS = 3  # long folds test extrapolation; on trending data, 4 and 5 chose wilder fits
RUN = 18  # points; shorter runs hide how a fit forecasts, and longer ones hide its curves
CURVED = 0.1  # a table is far from any plane if curves explain this share of its variance
DOSES = 12  # values of a feature; with more, a fold that lacks a third of them still sees the curve
FAR = 10.0  # widths of the training rows; a stray row past this would decide the search alone
STRAY = 0.1  # of a fold's validation rows; more that lie far off are no strays, but a trend


def default_folds(rows: Table, repeats: Repeats, curved_share: float) -> np.ndarray:
    """The fold that validates each row."""
    n_points = repeats.n_points
    has_replicates = repeats.is_replicated and len(rows) >= DEFAULT_FOLDS * n_points
    if n_points == 1 or (has_replicates and _is_a_design(rows, n_points)):
        return _within_points(repeats)
    n_runs = DEFAULT_FOLDS * max(1, round(n_points / (DEFAULT_FOLDS * RUN)))
    if has_replicates or curved_share > CURVED:
        n_runs = n_points
    run = _places(rows, repeats) * n_runs // n_points
    return run[repeats.points] % DEFAULT_FOLDS


def _is_a_design(rows: Table, n_points: int) -> bool:
    """Whether the points are a few settings. Others are a sample, and the rows of each may share an error."""
    return n_points < DEFAULT_FOLDS * RUN and all(len(np.unique(column)) <= DOSES for column in rows.numbers)


def _within_points(repeats: Repeats) -> np.ndarray:
    """Each row's fold, when every point's rows are dealt round. Holding out one of a few doses would hide the curve."""
    by_outcome = np.argsort(repeats.outcomes, kind="stable")
    # Dealt in the order of y, every fold would have the same means, and validation would reward fitting their noise.
    shuffled = np.random.default_rng(0).permutation(by_outcome)
    by_point = shuffled[np.argsort(repeats.points[shuffled], kind="stable")]
    return np.argsort(by_point) % DEFAULT_FOLDS


def _places(rows: Table, repeats: Repeats) -> np.ndarray:
    """Each point's place along the first principal axis of the points' ranks."""
    n_points = repeats.n_points
    one_row_each = np.empty(n_points, dtype=int)
    one_row_each[repeats.points] = np.arange(len(rows))
    ranks = np.array([_centred_ranks(column[one_row_each]) for column in rows.numbers])
    position = np.linalg.eigh(ranks @ ranks.T).eigenvectors[:, -1] @ ranks
    if position[0] > position[-1]:  # an eigenvector's sign is arbitrary
        position = -position
    places = np.empty(n_points, dtype=int)
    places[np.argsort(position, kind="stable")] = np.arange(n_points)
    return places


def _centred_ranks(column: np.ndarray) -> np.ndarray:
    """Ranks with mean 0. Equal values share their mean rank."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + len(column)) / 2)[codes]


def without_strays(table: Table, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The validation rows, less a few that lie very far from the training rows, as a mistyped number does."""
    is_far = np.zeros(len(test), dtype=bool)
    for column in table.numbers:
        seen, held_out = column[train], column[test]
        least, greatest = float(seen.min()), float(seen.max())
        reach = FAR * (greatest - least)
        is_far |= (held_out < least - reach) | (held_out > greatest + reach)
    return test[~is_far] if is_far.mean() <= STRAY else test
