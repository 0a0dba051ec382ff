"""The containers that X may come in: arrays, and pandas, polars and Dask frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_array

from sosreg.dates import refuse_dates


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def as_table(X: Any, keep_objects: bool, fewest_rows: int = 1) -> Any:
    """A data frame as it is, and anything else as a two-dimensional array: of numbers, unless `keep_objects`."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu" and X.size:
        return X
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a polars LazyFrame; call X.collect() first.")
    if is_frame(X):
        return _checked_frame(X, fewest_rows)
    if _has_fields(X):
        raise ValueError("X has named fields but is no frame; pass pd.DataFrame(X).")
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Drop those rows or fill them in.")
    if not keep_objects and not sp.issparse(X):
        refuse_dates(X, "X")
    if keep_objects and isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    dtype = None if keep_objects else float
    return check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=fewest_rows)


def _has_fields(X: Any) -> bool:
    """Whether X is a structured array or a dictionary of columns. One of scipy's sparse types is a dictionary too."""
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    return isinstance(X, Mapping) and not sp.issparse(X)


def _checked_frame(X: Any, fewest_rows: int) -> Any:
    if is_lazy(X):
        raise ValueError("X is a Dask frame, but all rows are needed in memory here; call X.compute() first.")
    if not hasattr(X, "iloc") and not hasattr(X, "get_column"):
        raise ValueError(f"X is a {type(X).__name__}; pass an array, or a pandas or polars frame.")
    if len(X) < fewest_rows:
        raise ValueError("X has no rows; at least 1 sample is required.")
    return X


def column_of(X: Any, position: int) -> Any:
    """One column of what `as_table` returned."""
    return X.iloc[:, position] if hasattr(X, "iloc") else X[:, position]


def column_names(X: Any) -> tuple[str, ...] | None:
    """The names of X's columns, if it is a frame whose columns are labelled by text."""
    if not is_frame(X):
        return None
    labels = list(X.columns)
    others = [label for label in labels if not isinstance(label, str)]
    if len(others) == len(labels):
        return None
    if others:
        raise ValueError(
            f"Some columns of X are labelled by text and some not, such as {others[0]!r}. Name them all, with "
            "X.rename(columns=str)."
        )
    if len(set(labels)) < len(labels):
        raise ValueError(f"The columns of X need distinct names; got {labels}.")
    return tuple(map(str, labels))
