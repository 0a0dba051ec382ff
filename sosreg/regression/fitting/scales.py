"""`log_x` and `log_y`: reading them, and taking a table to the polynomial's units.

With u = log(x + offset) and p = log y, an observed slope becomes  dp/du = (dy/dx) (x + offset) / y.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from sosreg.polynomials import Box, Logarithms
from sosreg.polynomials.box import Feature
from sosreg.regression.tables.table import Table

LogX = bool | tuple[tuple[Feature, float], ...]  # all features or none; or some, each with its offset


def _is_feature(value: Any) -> bool:
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def read_log_x(value: Any) -> LogX:
    if value is None or isinstance(value, bool | np.bool_):
        return bool(value)
    if _is_feature(value):
        return ((value, 0.0),)
    if isinstance(value, Iterable):
        pairs = list(value.items()) if isinstance(value, Mapping) else [(feature, 0.0) for feature in value]
        for feature, offset in pairs:
            if isinstance(offset, bool) or not isinstance(offset, Real) or not np.isfinite(float(offset)):
                raise ValueError(f"The offset of {feature!r} in log_x must be a finite number; got {offset!r}.")
        if all(_is_feature(feature) for feature, _ in pairs):
            return tuple((feature, float(offset)) for feature, offset in pairs)
    raise ValueError(f"log_x must be True, False, a list of features or {{feature: offset}}; got {value!r}.")


def read_log_y(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"log_y must be True or False; got {value!r}.")
    return bool(value)


def require_logarithms(box: Box, logarithms: Logarithms, keys: list[Feature]) -> None:
    """Raise ValueError, with an offset that would do, if a logged feature's range reaches 0. `keys` are the user's."""
    for axis, offset in logarithms.pairs:
        low, high = float(box.lower[axis]), float(box.upper[axis])
        if low + offset <= 0:
            margin = min(1.0, float(f"{(high - low) / 10:.0e}")) or 1.0
            raise ValueError(
                f"Column {box.labels[axis]!r} reaches {low:g}, where {logarithms.labels(box)[axis]} is not defined. "
                f"Give it an offset above {0.0 - low:g}, as in log_x={{{keys[axis]!r}: {margin - low:.12g}}}, or leave "
                "it out of `log_x`."
            )


def log_of_y(y: np.ndarray) -> np.ndarray:
    if y.min(initial=1) <= 0:
        raise ValueError(
            f"log_y needs every y above 0; got {y.min():g}. Drop those rows, add an offset to y, or use "
            "loss='poisson', which predicts through the same exponential and allows zeros."
        )
    return np.log(y, dtype=float)


def in_logarithms(table: Table, logarithms: Logarithms, log_y: bool) -> Table:
    """The table with its logged features, and y if `log_y`, in logarithms, and its gradients to match."""
    assert table.y is not None
    numbers = list(table.numbers)
    gradients = None if table.gradients is None else table.gradients.copy()
    for axis, offset in logarithms.pairs:
        shifted = np.add(numbers[axis], offset, dtype=float)
        numbers[axis] = np.log(shifted)
        if gradients is not None:
            gradients[:, axis] *= shifted
    y = log_of_y(table.y) if log_y else table.y
    if log_y and gradients is not None:
        gradients /= table.y[:, None]
    return replace(table, numbers=numbers, y=y, gradients=gradients)
