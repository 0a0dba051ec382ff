"""A fitted estimator's columns, by scikit-learn's conventions, and new rows checked against them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sosreg.regression.tables.containers import as_table, column_names
from sosreg.regression.tables.table import Columns, Table


def adopt(estimator: BaseEstimator, columns: Columns, **attributes: Any) -> None:
    """Give an estimator its fitted attributes in one assignment, so that it is never half fitted."""
    kept = {name: value for name, value in vars(estimator).items() if name != "feature_names_in_"}
    described: dict[str, Any] = {"n_features_in_": columns.count}
    if columns.names:
        described["feature_names_in_"] = np.array(columns.names, dtype=object)
    estimator.__dict__ = kept | described | attributes


def require_columns(estimator: BaseEstimator, columns: Columns, X: Any) -> None:
    """Give scikit-learn's own errors and warnings if an array or frame has other columns than those of the fit."""
    if X.shape[1] != columns.count or column_names(X) != columns.names:
        validate_data(estimator, X, reset=False, skip_check_array=True)


def read_rows(estimator: BaseEstimator, columns: Columns, X: Any, fewest_rows: int = 1) -> Table:
    """The rows of X, which must have the columns that the estimator was fitted to."""
    X = as_table(X, keep_objects=bool(columns.fixed), fewest_rows=fewest_rows)
    require_columns(estimator, columns, X)
    return columns.read(X)
