"""Checks of the arguments that several public functions share."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from sosreg.dates import refuse_dates
from sosreg.polynomials import Box


def rows_in(box: Box, rows: Any, name: str, allow_empty: bool = True) -> np.ndarray:
    """The rows as finite floats inside the box."""
    checked = box.rows(rows)
    box.require_inside(checked, f"Keep {name} inside the surplus's box, or build the surplus on a wider one.")
    if not (allow_empty or len(checked)):
        raise ValueError(f"{name} is empty; give at least one row.")
    return checked


def vector(values: Any, size: int, name: str) -> np.ndarray:
    """A copy of the values as `size` finite floats."""
    refuse_dates(values, name)
    try:
        result = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    if result.shape not in ((size,), (size, 1)):
        raise ValueError(f"{name} must hold {size} numbers, one a row; got shape {result.shape}.")
    if not np.isfinite(result).all():
        raise ValueError(f"{name} must be finite; got NaN or infinity at position {np.argmin(np.isfinite(result))}.")
    return result.ravel()


def counts(weights: Any, size: int, name: str) -> np.ndarray:
    """A copy of the weights, of which none is negative and some are positive; ones for None."""
    if weights is None:
        return np.ones(size)
    values = vector(weights, size, name)
    if values.min() < 0:
        raise ValueError(f"{name} must not be negative; got {values.min()} at position {values.argmin()}.")
    if not values.any():
        raise ValueError(f"Every weight in {name} is zero; at least one must be positive.")
    return values


def shares(weights: Any, size: int, name: str) -> np.ndarray:
    """The weights scaled to sum to one; equal ones for None."""
    values = counts(weights, size, name)
    values /= values.max()  # so that the sum cannot overflow
    return values / values.sum()


def effective_size(weights: np.ndarray) -> float:
    """The number of equally weighted rows that give as precise a mean (Kish's formula)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def positive(value: Any, name: str, allow_zero: bool = False) -> float:
    """A finite number above zero."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf or not (allow_zero or value):
        raise ValueError(f"{name} must be a finite number above zero; got {value!r}.")
    return float(value)


def checked_callable(function: Any, name: str) -> Callable[[np.ndarray], np.ndarray]:
    """The function, made to insist on one finite value a row."""
    if not callable(function):
        raise ValueError(
            f"{name} must be a Polynomial, a fitted model or a function of rows; got {type(function).__name__}."
        )
    return lambda rows: vector(function(rows.copy()), len(rows), f"The values of {name}")
