"""Which rows each fold trains on, and which it is validated on."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.regression.selection.runs import DEFAULT_FOLDS, without_strays
from sosreg.regression.tables.levels import Factor
from sosreg.regression.tables.table import Table

Split = tuple[np.ndarray, np.ndarray]


def splits(
    cv: Any, X: Any, table: Table, metadata: Mapping[str, Any], by_default: Callable[[], np.ndarray]
) -> list[Split]:
    """Each fold's training and validation rows, without those of weight zero.

    `metadata` holds `groups`, and whatever else a splitter has asked for. `by_default` gives the fold of each row of
    positive weight, and is called only if neither `cv`, `groups` nor fixed effects decide.
    """
    groups = metadata.get("groups")
    labels = None if groups is None else _group_labels(groups, len(table))
    counted = np.ones(len(table), dtype=bool) if table.weights is None else table.weights > 0
    rows = np.flatnonzero(counted)
    if len(rows) < 2:
        raise ValueError("Cross-validation needs at least 2 rows whose weight is not zero; got 1 sample.")

    if cv is None and labels is None and not table.factors:
        found = [(train, without_strays(table, train, test)) for train, test in _pairs(rows, by_default())]
    elif cv is None or isinstance(cv, Integral):
        count = None if cv is None else whole("cv", cv, 2)
        found = _pairs(rows, _cut(count, table, rows, labels))
    else:
        found = _from_splitter(cv, X, table, metadata, counted)
    if not found or not all(len(train) and len(test) for train, test in found):
        raise ValueError("Every fold needs training and validation rows whose weight is not zero; change `cv`.")
    return found


def _pairs(rows: np.ndarray, fold: np.ndarray) -> list[Split]:
    return [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]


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


def _cut(count: int | None, table: Table, rows: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """The fold that validates each of `rows`: by groups, or else in the rows' order."""
    from sklearn.model_selection import GroupKFold, KFold

    if labels is not None:
        labels = labels[rows]
        n_groups = len(np.unique(labels))
        if n_groups < (count or 2):
            raise ValueError(f"{count or 2} folds need as many groups, but `groups` has {n_groups}.")
        return _fold_numbers(GroupKFold(count or min(DEFAULT_FOLDS, n_groups)), len(rows), labels)
    if table.factors:
        codes = table.factors[0].codes[rows]
        if np.bincount(codes).max() == 1:
            raise ValueError(
                "Each level of the first column in `fixed_effects` has one row, which leaves nothing to fit."
            )
        return _within_levels(codes, count or DEFAULT_FOLDS)
    return _fold_numbers(KFold(count), len(rows), None)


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
