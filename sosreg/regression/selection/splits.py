"""Which rows each fold trains on, and which it is validated on.

By default the distinct points are ordered along their main direction and cut into runs, which are dealt round the
folds. A short table has one run a fold, and is judged on extrapolation; a long one mostly on interpolation.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.regression.selection.repeats import Repeats
from sosreg.regression.tables.levels import Factor
from sosreg.regression.tables.table import Table

DEFAULT_FOLDS = 3  # long folds test extrapolation; on trending data, 4 and 5 chose wilder fits
RUN = 18  # points; shorter runs hide how a fit forecasts, and longer ones hide its curves
FEWEST_REPLICATES = 2 * DEFAULT_FOLDS  # rows a point, on average, for each fold to train on every point

Split = tuple[np.ndarray, np.ndarray]


def splits(cv: Any, X: Any, table: Table, repeats: Repeats, metadata: Mapping[str, Any]) -> list[Split]:
    """Each fold's training and validation rows. Those of weight zero are left out, as they are from `repeats`.

    `metadata` holds `groups`, and whatever else a splitter has asked for.
    """
    groups = metadata.get("groups")
    counted = np.ones(len(table), dtype=bool) if table.weights is None else table.weights > 0
    labels = None if groups is None else _group_labels(groups, len(table))
    if cv is None or isinstance(cv, Integral):
        rows = np.flatnonzero(counted)
        count = None if cv is None else whole("cv", cv, 2)
        fold = _assign(count, table, rows, repeats, labels)
        found = [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]
    else:
        found = _from_splitter(cv, X, table, metadata, counted)
    if not found or not all(len(train) and len(test) for train, test in found):
        raise ValueError("Every fold needs training and validation rows whose weight is not zero; change `cv`.")
    return found


def _group_labels(groups: Any, n_rows: int) -> np.ndarray:
    """Each row's group, numbered in sorted order as scikit-learn's splitters do."""
    if np.ndim(groups) != 1:
        raise ValueError(f"groups must have one label a row; got shape {np.shape(groups)}.")
    if len(groups) != n_rows:
        raise ValueError(f"X has {n_rows} rows but groups has {len(groups)}: inconsistent numbers of samples.")
    factor = Factor.read(np.array(groups, dtype=object) if isinstance(groups, list | tuple) else groups, "groups")
    order = sorted(range(len(factor.levels)), key=lambda i: (isinstance(factor.levels[i], str), factor.levels[i]))
    return np.argsort(order)[factor.codes]


def _from_splitter(cv: Any, X: Any, table: Table, metadata: Mapping[str, Any], counted: np.ndarray) -> list[Split]:
    from sklearn.model_selection import check_cv

    rows = np.arange(len(table))
    pairs = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, table.y, **metadata)]
    return [(train[counted[train]], test[counted[test]]) for train, test in pairs]


def _assign(
    count: int | None, table: Table, rows: np.ndarray, repeats: Repeats, labels: np.ndarray | None
) -> np.ndarray:
    """The fold that validates each of `rows`, when the user has given at most the number of folds."""
    from sklearn.model_selection import GroupKFold, KFold

    if len(rows) < 2:
        raise ValueError("Cross-validation needs at least 2 rows whose weight is not zero; got 1 sample.")
    if labels is not None:
        labels = labels[rows]
        n_groups = len(np.unique(labels))
        if n_groups < (count or 2):
            raise ValueError(f"{count or 2} folds need as many groups, but `groups` has {n_groups}.")
        return _fold_numbers(GroupKFold(count or min(DEFAULT_FOLDS, n_groups)), len(rows), labels)
    if table.factors:
        return _within_levels(table.factors[0].codes[rows], count or DEFAULT_FOLDS)
    if count is not None:
        return _fold_numbers(KFold(count), len(rows), None)
    has_few_points = repeats.n_points < DEFAULT_FOLDS * RUN
    has_replicates = repeats.is_replicated and len(rows) >= FEWEST_REPLICATES * repeats.n_points
    if repeats.n_points == 1 or (has_few_points and has_replicates):
        return _within_points(repeats)
    return _dealt_runs(table, rows, repeats)


def _fold_numbers(splitter: Any, n_rows: int, labels: np.ndarray | None) -> np.ndarray:
    fold = np.empty(n_rows, dtype=int)
    for k, (_, test) in enumerate(splitter.split(fold, groups=labels)):
        fold[test] = k
    return fold


def _within_levels(codes: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, when every level's rows are cut into `count` runs."""
    sizes = np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    place = np.argsort(np.argsort(codes, kind="stable")) - starts[codes]
    return place * count // sizes[codes]


def _within_points(repeats: Repeats) -> np.ndarray:
    """Each row's fold, when every point's rows are dealt round. Holding out one of a few doses would hide the curve."""
    by_outcome = np.argsort(repeats.outcomes, kind="stable")
    # Dealt in the order of y, every fold would have the same means, and validation would reward fitting their noise.
    shuffled = np.random.default_rng(0).permutation(by_outcome)
    by_point = shuffled[np.argsort(repeats.points[shuffled], kind="stable")]
    return np.argsort(by_point) % DEFAULT_FOLDS


def _dealt_runs(table: Table, rows: np.ndarray, repeats: Repeats) -> np.ndarray:
    """Each row's fold, when runs of points along the first principal axis of their ranks are dealt round."""
    from scipy.stats import rankdata

    n_points = repeats.n_points
    one_row_each = np.empty(n_points, dtype=int)
    one_row_each[repeats.points] = rows
    ranks = np.array([rankdata(column[one_row_each]) for column in table.numbers]) - (n_points + 1) / 2
    axis = np.linalg.eigh(ranks @ ranks.T).eigenvectors[:, -1]
    position = axis @ ranks
    if position[0] > position[-1]:  # an eigenvector's sign is arbitrary
        position = -position
    place = np.empty(n_points, dtype=int)
    place[np.argsort(position, kind="stable")] = np.arange(n_points)
    n_runs = DEFAULT_FOLDS * max(1, round(n_points / (DEFAULT_FOLDS * RUN)))
    run = place * n_runs // n_points
    return run[repeats.points] % DEFAULT_FOLDS
