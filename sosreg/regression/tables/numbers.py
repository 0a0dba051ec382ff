"""Columns of numbers: a feature, y, or the weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from sosreg.dates import refuse_dates
from sosreg.polynomials.box import require_finite

Numbers = NDArray[Any]  # floats, integers or booleans of any width, as the user gave them
LARGEST = 1e75  # a fit multiplies up to four of the user's numbers, so these and their reciprocals are the limits


def read_numbers(column: Any, label: str) -> Numbers:
    """A column's numbers, without a copy if it holds them already. A missing value becomes NaN."""
    values = np.asarray(column)
    if values.ndim != 1:
        raise ValueError(f"Column {label!r} must have one number a row; got shape {values.shape}.")
    if values.dtype.kind in "fiub":
        return values
    refuse_dates(values, f"Column {label!r}")
    try:
        if values.dtype.kind not in "OUS":
            raise TypeError(f"its type is {values.dtype}")
        if hasattr(column, "iloc"):
            return column.astype(object).to_numpy(float, na_value=np.nan)
        return values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {label!r} must hold numbers ({error}). Convert it, or if it labels rows, use `fixed_effects`."
        ) from None


def require_moderate(size: float, label: str) -> None:
    """Refuse a column whose greatest absolute value would overflow or vanish in products."""
    if size and not 1 / LARGEST < size < LARGEST:
        raise ValueError(
            f"Column {label!r} has values of size {size:.0e}; rescale it to within {LARGEST:g} of 1, as a factor."
        )


def require_length(length: int, name: str, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {length}: inconsistent numbers of samples.")


def read_vector(values: Any, name: str, n_rows: int) -> Numbers:
    """One finite number for each row of X."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Drop those rows or fill them in.")
    if not hasattr(values, "iloc"):
        values = np.asarray(values)
    if values.ndim != 1:
        values = column_or_1d(np.asarray(values), warn=True)
    if np.iscomplexobj(values):
        raise ValueError(f"Complex data not supported; {name} must be real.")
    numbers = read_numbers(values, name)
    require_length(len(numbers), name, n_rows)
    size = max(-float(numbers.min(initial=0)), float(numbers.max(initial=0)))
    if not np.isfinite(size):
        require_finite(numbers[:, None], [name])
    require_moderate(size, name)
    return numbers


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """A weight for each row of X, or None for equal weights."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    shape = np.asarray(sample_weight).shape
    if len(shape) != 1:
        raise ValueError(f"sample_weight must have one number a row; got shape {shape}.")
    weights = read_vector(sample_weight, "sample_weight", n_rows).astype(float, copy=False)
    if weights.min(initial=0) < 0:
        raise ValueError(f"sample_weight must not be negative; got {weights.min()}.")
    return weights
