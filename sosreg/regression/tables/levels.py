"""Columns of labels. A level is text or a number, and is the same whichever container held it."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

Level = str | int | float | bool
Codes = NDArray[np.intp]
MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d) 00:00:00")
LARGEST_EXACT = 2**53  # a float holds every whole number up to here


def as_level(value: Any) -> Level:
    """The one spelling of a value. Dates and durations become text, and a zoned time is given in UTC."""
    if type(value) is str:
        return _without_midnight(value)
    if type(value) in (int, bool):
        return value
    import pandas as pd

    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return _without_midnight(str(moment.tz_convert("UTC") if moment.tz else moment))
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float | np.floating):
        return _as_typed(float(value))
    return _as_printed(value)


def _without_midnight(text: str) -> str:
    """A day is spelled "2020-01-31", so that it stays the same level when a CSV file or Dask turns it into text."""
    found = text.endswith(":00") and MIDNIGHT.fullmatch(text)
    return found[1] if found else text


def _as_typed(number: float) -> float:
    """The number, but 0.1 for the 0.10000000149 that it becomes in single precision."""
    if number.is_integer() or np.isinf(number) or float(np.float32(number)) != number:
        return number
    return float(str(np.float32(number)))


def _as_printed(value: Any) -> Level:
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, Level) else str(value)


def _distinct(column: Any) -> tuple[Codes, Sequence[Any]]:
    """Each row's place among the column's distinct values, or -1 for a missing one, and those values."""
    import pandas as pd

    codes, found = pd.factorize(column if hasattr(column, "iloc") else np.asarray(column))
    return codes, pd.Index(found).tolist()


def read_levels(column: Any) -> tuple[Codes, tuple[Level, ...]]:
    """Each row's place among the levels, or -1 for a missing value, and the levels in order of appearance."""
    codes, values = _distinct(column)
    if getattr(getattr(column, "dtype", None), "time_zone", None):  # polars hands numpy such times in UTC, unmarked
        values = [value.tz_localize("UTC") for value in values]
    levels = tuple(map(as_level, values))
    if len(set(levels)) == len(levels):
        return codes, levels
    places: dict[Level, int] = {}  # the column spells some level in two ways
    merged = [places.setdefault(level, len(places)) for level in levels]
    return np.array([*merged, -1])[codes], tuple(places)


def _read_as_printed(column: Any) -> tuple[Codes, tuple[Level, ...]]:
    codes, values = _distinct(column)
    return codes, tuple(map(_as_printed, values))


@dataclass(frozen=True)
class Factor:
    """A column of labels without a missing value: row i has the level ``levels[codes[i]]``."""

    codes: Codes
    levels: tuple[Level, ...]

    @classmethod
    def read(cls, column: Any, label: str, as_printed: bool = False) -> "Factor":
        """With `as_printed`, each value is spelled as its container prints it, as in model files of version 1."""
        try:
            codes, levels = _read_as_printed(column) if as_printed else read_levels(column)
        except TypeError as error:
            raise ValueError(f"Column {label!r} must hold one label a row ({error}).") from None
        if (codes < 0).any():
            raise ValueError(f"Column {label!r} contains a missing value. Drop those rows or give them a level.")
        if not as_printed and any(type(level) is float and LARGEST_EXACT < abs(level) < np.inf for level in levels):
            raise ValueError(
                f"Column {label!r} holds its labels as floats above 2**53, where neighbouring labels round to the same "
                "float. Pass a frame in which that column holds integers or text."
            )
        return cls(codes, levels)

    def take(self, rows: NDArray[Any]) -> "Factor":
        """Some rows, with only the levels that they have."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Factor(codes, tuple(self.levels[i] for i in present.tolist()))
