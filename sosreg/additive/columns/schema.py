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
FEW_LEVELS = 20  # text with no more is taken for labels, whatever it looks like
MANY_CODES = 100
MOSTLY = 0.9
MISSING_SUFFIX = " (missing)"  # after a column's name, it names the term of its gaps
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


def _is_categorical(column: Any) -> bool:
    return str(column.dtype).lower().startswith(("categor", "enum", "dictionary"))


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


def _looks_numeric(column: Any) -> bool:
    """Whether a column of text is most likely numbers that were read badly, as when a "?" stands for a gap."""
    import pandas as pd

    levels = read_levels(column)[1]
    if len(levels) <= FEW_LEVELS:
        return False
    numbers = pd.to_numeric(np.array(levels, dtype=object), errors="coerce").astype(float)
    is_number = np.isfinite(numbers)
    if is_number.mean() < MOSTLY:
        return False
    has_fractions = (numbers[is_number] % 1).any()
    # Whole numbers may be codes. A few words among them, such as "30+", leave them so unless they are many.
    return bool(has_fractions or (not is_number.all() and len(levels) > MANY_CODES))


def _require_same_kind(found: Sequence[Level], levels: Sequence[Level], label: str) -> None:
    """Refuse numbers in place of text, or levels spelt as text in place of numbers. They would all pass for unseen."""
    if not found or not levels:
        return
    if all(isinstance(level, str) for level in levels):
        strays = [] if any(isinstance(value, str) for value in found) else list(found)
    else:
        spellings = set(map(str, levels)) - set(levels)
        strays = [value for value in found if value in spellings]
    if strays:
        raise ValueError(
            f"Column {label!r} holds {strays[0]!r}, but the model was fitted to labels of another type there, such as "
            f"{levels[0]!r}. Convert it."
        )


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
    ordered: tuple[int, ...]  # the columns whose levels are listed in an order: a declared one, or False and True

    @classmethod
    def of(cls, X: Any, columns: Columns, categorical: Collection[int], weights: np.ndarray | None) -> "Schema":
        """The schema of what `as_mixed_table` returned. Columns in `categorical` hold labels whatever their type."""
        levels, ordered = {}, []
        for position in range(columns.count):
            column = column_of(X, position)
            if position not in categorical and not _is_categorical(column):
                if not _has_text(np.asarray(column)):
                    continue
                if _looks_numeric(column):
                    raise ValueError(
                        f"Column {columns.label(position)!r} holds text, but nearly all of it reads as numbers. "
                        "Convert it, as with pandas.to_numeric(errors='coerce'), or list it in `categorical`."
                    )
            order = _declared_order(column)
            if order is not None:
                levels[position] = order
                ordered.append(position)
            else:
                levels[position] = _levels_to_fit(column, weights)
                if [type(level) for level in levels[position]] == [bool, bool]:
                    ordered.append(position)
        return cls(columns, levels, tuple(ordered))

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The positions in X of the polynomial's features."""
        return tuple(position for position in range(self.columns.count) if position not in self.levels)

    @cached_property
    def names_in_terms(self) -> tuple[str, ...]:
        """Each column's name, in backticks if it starts as a term of another column does."""
        names = [self.columns.label(position) for position in range(self.columns.count)]
        starts = tuple(name + ending for name in names for ending in (":", MISSING_SUFFIX))
        return tuple(f"`{name}`" if name.startswith(starts) else name for name in names)

    def read(self, X: Any) -> Rows:
        """The rows. A label's code is its place among the levels, their number if it is unseen, or MISSING."""
        return Rows([self._read_column(column_of(X, position), position) for position in range(self.columns.count)])

    def _read_column(self, column: Any, position: int) -> np.ndarray:
        label = self.columns.label(position)
        if position in self.levels:
            places = {level: place for place, level in enumerate(self.levels[position])}
            codes, found = read_levels(column)
            _require_same_kind(found, self.levels[position], label)
            recoded = [places.get(level, len(places)) for level in found]
            return np.array([*recoded, MISSING], dtype=np.int32)[codes]
        values = np.asarray(column)
        if _has_text(values):
            raise ValueError(f"Column {label!r} holds text, but the model was fitted to numbers there. Convert it.")
        numbers = read_numbers(column if values.dtype.kind == "O" else values, label)
        is_infinite = np.isinf(numbers)
        if is_infinite.any():
            require_finite(numbers[is_infinite, None], [label])
        return numbers

    def is_missing(self, rows: Rows, position: int) -> np.ndarray:
        column = rows.columns[position]
        return np.asarray(column == MISSING if position in self.levels else np.isnan(column))
