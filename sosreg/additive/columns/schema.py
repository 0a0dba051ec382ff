"""Which columns hold numbers and which hold labels, and the rows read accordingly."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sosreg.polynomials.box import require_finite
from sosreg.regression.tables.containers import as_table, column_of, is_frame
from sosreg.regression.tables.levels import Level, as_level, read_levels
from sosreg.regression.tables.numbers import read_numbers
from sosreg.regression.tables.table import Columns

MANY_LEVELS = 500  # in a column with more, such as one of names, a level of one row counts as unseen
MISSING = -1  # the code of a missing label. Like an unseen one's, it picks the last entry of a table of levels


def as_mixed_table(X: Any) -> Any:
    """A data frame as it is, and anything else as an array: of numbers, unless it holds text."""
    if is_frame(X):
        return as_table(X, keep_objects=True)
    values = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    return as_table(X, keep_objects=isinstance(values, np.ndarray) and _has_text(values))


def _has_text(values: np.ndarray) -> bool:
    if values.dtype.kind == "O":
        return any(isinstance(value, str) for value in values.flat)
    return values.dtype.kind in "UST"


def _holds_labels(column: Any) -> bool:
    is_categorical = str(column.dtype).lower().startswith(("categor", "enum", "dictionary"))
    return is_categorical or _has_text(np.asarray(column))


def _declared_order(column: Any) -> tuple[Level, ...] | None:
    """The categories of an ordered pandas column or a polars Enum."""
    if getattr(column.dtype, "ordered", False) or str(column.dtype).startswith("Enum"):
        return tuple(map(as_level, column.dtype.categories.to_list()))
    return None


def _levels_to_fit(column: Any, weights: np.ndarray | None) -> tuple[Level, ...]:
    """The levels of the rows of positive weight, sorted."""
    codes, levels = read_levels(column)
    if weights is not None:
        codes = codes[weights > 0]
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    fewest_rows = 2 if np.count_nonzero(counts) > MANY_LEVELS else 1
    kept = [level for level, count in zip(levels, counts) if count >= fewest_rows]
    return tuple(sorted(kept, key=lambda level: (isinstance(level, str), level)))


@dataclass(frozen=True)
class Rows:
    """For each column of X, its numbers (NaN where missing) or its codes (see `Schema.read`)."""

    columns: Sequence[np.ndarray]

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows([column[rows] for column in self.columns])


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of X. Those with `levels` hold labels, and the others numbers."""

    columns: Columns
    levels: dict[int, tuple[Level, ...]]  # by position in X
    ordered: tuple[int, ...]  # the columns whose levels are listed in an order that their type declares

    @classmethod
    def of(cls, X: Any, columns: Columns, categorical: Collection[int], weights: np.ndarray | None) -> "Schema":
        """The schema of what `as_mixed_table` returned. Columns in `categorical` hold labels whatever their type."""
        levels, ordered = {}, []
        for position in range(columns.count):
            column = column_of(X, position)
            if position not in categorical and not _holds_labels(column):
                continue
            order = _declared_order(column)
            if order is not None:
                levels[position] = order
                ordered.append(position)
            else:
                levels[position] = _levels_to_fit(column, weights)
        return cls(columns, levels, tuple(ordered))

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The positions in X of the polynomial's features."""
        return tuple(position for position in range(self.columns.count) if position not in self.levels)

    def read(self, X: Any) -> Rows:
        """The rows. A label's code is its place among the levels, their number if it is unseen, or MISSING."""
        return Rows([self._read_column(column_of(X, position), position) for position in range(self.columns.count)])

    def _read_column(self, column: Any, position: int) -> np.ndarray:
        if position in self.levels:
            places = {level: place for place, level in enumerate(self.levels[position])}
            codes, found = read_levels(column)
            recoded = [places.get(level, len(places)) for level in found]
            return np.array([*recoded, MISSING], dtype=np.int32)[codes]
        label = self.columns.label(position)
        numbers = read_numbers(column, label)
        is_infinite = np.isinf(numbers)
        if is_infinite.any():
            require_finite(numbers[is_infinite, None], [label])
        return numbers

    def is_missing(self, rows: Rows, position: int) -> np.ndarray:
        column = rows.columns[position]
        return np.asarray(column == MISSING if position in self.levels else np.isnan(column))
