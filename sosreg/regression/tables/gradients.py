"""Observed gradients: the `gradients` argument of `fit`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosreg.regression.tables.containers import column_of, is_frame
from sosreg.regression.tables.numbers import read_numbers, require_length, require_moderate
from sosreg.regression.tables.table import Columns


def read_gradients(gradients: Any, columns: Columns, n_rows: int) -> NDArray[np.float64] | None:
    """The slopes along `columns.numeric`, of shape (n_rows, that many), with NaN where unobserved; or None."""
    if gradients is None:
        return None
    numeric = columns.numeric
    slopes = np.full((n_rows, len(numeric)), np.nan)
    for position, column in _by_position(gradients, columns).items():
        label = f"gradients[{columns.key(position)!r}]"
        values = read_numbers(column, label).astype(float)
        if np.ma.is_masked(column):
            values[column.mask] = np.nan
        require_length(len(values), label, n_rows)
        if np.isinf(values).any():
            raise ValueError(f"{label} contains infinity. Write NaN where a slope is not observed.")
        size = float(np.nanmax(np.abs(values), initial=0))
        require_moderate(size, label)
        if position in numeric:
            slopes[:, numeric.index(position)] = values
        elif size:
            raise ValueError(f"{label} gives slopes along a column of `fixed_effects`, which has none; write NaN.")
    return None if np.isnan(slopes).all() else slopes


def _by_position(gradients: Any, columns: Columns) -> dict[int, Any]:
    """Each given column, by the position in X of the feature that it is the slope along."""
    if isinstance(gradients, Mapping):
        located = {columns.locate(feature): column for feature, column in gradients.items()}
        if len(located) < len(gradients):
            raise ValueError(f"gradients names one feature twice, among {list(gradients)}; keep one.")
        return located
    if is_frame(gradients):
        labels = [str(label) for label in gradients.columns]
        known = columns.names or columns.headers or ()
        if len(set(labels) & set(known)) == len(labels):
            return {known.index(label): column_of(gradients, i) for i, label in enumerate(labels)}
        if any(label in known and known.index(label) != i for i, label in enumerate(labels)):
            raise ValueError(
                f"gradients has the columns {labels}, of which only some are X's. Name each after a column of X: "
                f"{list(known)}."
            )
    else:
        gradients = np.asanyarray(gradients)
        if gradients.ndim == 1 and columns.count == 1:
            gradients = gradients[:, None]
    if len(gradients.shape) != 2 or gradients.shape[1] != columns.count:
        raise ValueError(
            f"gradients must have a column for each of X's {columns.count}, with NaN where a slope is not observed, "
            f"or be {{feature: slopes}}; got shape {gradients.shape}."
        )
    return {i: column_of(gradients, i) for i in range(columns.count)}
