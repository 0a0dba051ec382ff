"""A box in the user's units, and its map to [-1, 1]^n:  z = (x - center) / scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.dates import refuse_dates

Feature = str | int


def locate(feature: Feature, names: Sequence[str] | None, n_features: int) -> int:
    """The position of a feature that is given by name or by position."""
    if isinstance(feature, str):
        if names is None:
            raise ValueError(
                f"Feature {feature!r} is given by name, but the columns have no names. Give its position, or pass "
                "a data frame; in a Pipeline, set_output(transform='pandas') keeps the names."
            )
        if feature not in names:
            raise ValueError(f"Unknown feature {feature!r}; the columns are {list(names)}.")
        return list(names).index(feature)
    if isinstance(feature, bool) or not isinstance(feature, Integral) or not 0 <= feature < n_features:
        raise ValueError(f"Unknown feature {feature!r}; give a column's name or a position from 0 to {n_features - 1}.")
    return int(feature)


def interval(feature: object, ends: Any) -> tuple[float, float]:
    """The checked (low, high) that a user gave for a feature."""
    refuse_dates(np.array(ends, dtype=object) if isinstance(ends, tuple | list) else ends, f"The range of {feature!r}")
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise ValueError(f"The range of {feature!r} must be two numbers (low, high); got {ends!r}.") from None
    if not low <= high:
        raise ValueError(f"The range of {feature!r} must have low <= high; got {ends!r}.")
    return low, high


def require_finite(rows: np.ndarray, labels: Sequence[str]) -> None:
    """Raise ValueError, naming the column, if a row holds NaN or infinity."""
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        found = "NaN (a missing value)" if np.isnan(rows[row, column]) else "infinity"
        raise ValueError(f"Column {labels[column]!r} contains {found}. Drop those rows or fill them in.")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Box:
    """A product of closed intervals, one a feature.

    Parameters
    ----------
    lower, upper : array-like of shape (n_features,)
        The finite ends of the intervals. They are equal for a constant feature.
    names : sequence of str, optional
        The features' names.
    """

    lower: np.ndarray
    upper: np.ndarray
    names: tuple[str, ...] | None

    def __init__(self, lower: ArrayLike, upper: ArrayLike, names: Sequence[str] | None = None) -> None:
        refuse_dates(lower, "A box")
        refuse_dates(upper, "A box")
        low, high = np.array(lower, dtype=float, ndmin=1), np.array(upper, dtype=float, ndmin=1)
        if low.ndim != 1 or low.shape != high.shape or not low.size:
            raise ValueError(
                f"A box needs one lower and one upper end a feature; got shapes {low.shape}, {high.shape}."
            )
        if not (np.isfinite(low).all() and np.isfinite(high).all() and (low <= high).all()):
            raise ValueError(f"A box needs finite ends with lower <= upper; got lower={low}, upper={high}.")
        if names is not None and not len(names) == len(set(names)) == len(low):
            raise ValueError(f"A box of {len(low)} features needs as many distinct names; got {list(names)}.")
        low.flags.writeable = high.flags.writeable = False
        self.__dict__.update(lower=low, upper=high, names=None if names is None else tuple(map(str, names)))

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return tuple(self.lower.tolist()), tuple(self.upper.tolist()), self.names

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Box, self._key

    def __repr__(self) -> str:
        names = "" if self.names is None else f", names={list(self.names)}"
        return f"Box(lower={self.lower.tolist()}, upper={self.upper.tolist()}{names})"

    def __str__(self) -> str:
        return ", ".join(f"{name} in [{a:.6g}, {b:.6g}]" for name, a, b in zip(self.labels, self.lower, self.upper))

    @property
    def n_features(self) -> int:
        return len(self.lower)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The names, or x0, x1, ... where there are none."""
        return self.names or tuple(f"x{i}" for i in range(self.n_features))

    @cached_property
    def center(self) -> np.ndarray:
        return self.lower / 2 + self.upper / 2

    @cached_property
    def scale(self) -> np.ndarray:
        """Half of each width; 1 for a constant feature."""
        return np.where(self.upper > self.lower, self.upper / 2 - self.lower / 2, 1.0)

    def exact_map(self) -> list[tuple[Fraction, Fraction]]:
        """Each feature's center and scale, without rounding."""
        ends = zip(map(Fraction, self.lower.tolist()), map(Fraction, self.upper.tolist()))
        return [((low + high) / 2, (high - low) / 2 or Fraction(1)) for low, high in ends]

    def to_unit(self, X: np.ndarray) -> np.ndarray:
        # Measuring from an end keeps the ends at exactly -1 and 1, however far the box lies from the origin.
        return (X - self.lower) / self.scale - (self.upper > self.lower)

    def from_unit(self, Z: np.ndarray) -> np.ndarray:
        return self.center + Z * self.scale

    def clip(self, X: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(X, self.lower), self.upper)

    def contains(self, X: np.ndarray) -> np.ndarray:
        """Whether each row lies in the box."""
        return np.asarray(((self.lower <= X) & (self.upper >= X)).all(axis=-1))

    def require_inside(self, X: np.ndarray, advice: str) -> None:
        """Raise ValueError, naming the column and the value, if a row lies outside the box."""
        outside = (self.lower > X) | (self.upper < X)
        if outside.any():
            row, i = np.argwhere(outside)[0]
            raise ValueError(
                f"Column {self.labels[i]!r} has the value {float(X[row, i])}, outside the box's range "
                f"[{float(self.lower[i])}, {float(self.upper[i])}]. {advice}"
            )

    def index(self, feature: Feature) -> int:
        """The position of a feature that is given by name or by position."""
        return locate(feature, self.names, self.n_features)

    def select(self, positions: Sequence[int]) -> "Box":
        """The box of some features."""
        chosen = list(positions)
        return Box(self.lower[chosen], self.upper[chosen], self.names and [self.names[i] for i in chosen])

    def replace(self, ranges: Mapping[Any, tuple[float, float]]) -> "Box":
        """This box with other (low, high) ranges for some features."""
        lower, upper = self.lower.copy(), self.upper.copy()
        for feature, ends in ranges.items():
            lower[self.index(feature)], upper[self.index(feature)] = interval(feature, ends)
        return Box(lower, upper, self.names)

    def rows(self, X: Any) -> np.ndarray:
        """X as finite floats of shape (n_rows, n_features). A frame's columns are matched by name."""
        columns = list(getattr(X, "columns", ()))
        if self.names is not None and any(isinstance(name, str) for name in columns):
            missing = [name for name in self.names if name not in columns]
            if missing:
                raise ValueError(f"The columns {missing} are missing; got {columns}.")
            X = X[list(self.names)]
        refuse_dates(X, "X")
        try:
            rows = np.asarray(X, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The columns {list(self.labels)} must hold numbers and no missing value: {error}"
            ) from None
        if rows.ndim == 1 and self.n_features == 1:
            rows = rows[:, None]
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(
                f"Expected rows with the {self.n_features} columns {list(self.labels)}; got shape {rows.shape}."
            )
        require_finite(rows, self.labels)
        return rows
