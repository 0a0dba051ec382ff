"""The user's data, checked: which column plays which part, and the rows without a copy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from sosreg.polynomials.box import Feature, locate, require_finite
from sosreg.polynomials.chebyshev import chunks

Level = str | int | float | bool
LARGEST = 1e75  # a fit multiplies up to four of the user's numbers, so these and their reciprocals are the limits


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def as_table(X: Any, keep_objects: bool, fewest_rows: int = 1) -> Any:
    """A data frame as it is, and anything else as a two-dimensional array."""
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a polars LazyFrame; call X.collect() first.")
    if is_frame(X):
        if not hasattr(X, "iloc") and not hasattr(X, "get_column"):
            raise ValueError(f"X is a {type(X).__name__}; pass an array, or a pandas or polars frame.")
        if len(X) < fewest_rows:
            raise ValueError("X has no rows; at least 1 sample is required.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu" and X.size:
        return X
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Drop those rows or fill them in.")
    if keep_objects and isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    return check_array(
        X, dtype=None if keep_objects else float, ensure_all_finite=False, ensure_min_samples=fewest_rows
    )


def _column(X: Any, position: int) -> Any:
    return X.iloc[:, position] if hasattr(X, "iloc") else X[:, position]


def _numbers(column: Any, label: str) -> np.ndarray:
    values = np.asarray(column)
    if values.dtype.kind in "fiub":
        return values
    try:
        if values.dtype.kind not in "OUS":
            raise TypeError(f"its type is {values.dtype}")
        return column.to_numpy(float, na_value=np.nan) if hasattr(column, "iloc") else values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {label!r} must hold numbers ({error}). Convert it, or if it labels rows, use `fixed_effects`."
        ) from None


@dataclass(frozen=True)
class Factor:
    """A column of fixed effects."""

    codes: np.ndarray
    levels: tuple[Level, ...]

    @classmethod
    def read(cls, column: Any, label: str) -> "Factor":
        import pandas as pd

        codes, found = pd.factorize(column if hasattr(column, "iloc") else np.asarray(column))
        if (codes < 0).any():
            raise ValueError(f"Column {label!r} contains a missing value. Drop those rows or give them a level.")
        plain = (level.item() if isinstance(level, np.generic) else level for level in pd.Index(found).tolist())
        return cls(codes, tuple(level if isinstance(level, Level) else str(level) for level in plain))

    def take(self, rows: np.ndarray) -> "Factor":
        """Some rows, with only the levels that they have."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Factor(codes, tuple(self.levels[i] for i in present.tolist()))


@dataclass(frozen=True)
class Columns:
    """The positions in X of the polynomial's features, the linear columns and the fixed effects."""

    count: int
    names: tuple[str, ...] | None
    linear: tuple[int, ...]
    fixed: tuple[int, ...]
    headers: tuple[str, ...] | None = None  # of a frame whose columns are labelled by other things than text

    @classmethod
    def of(cls, X: Any, linear: Sequence[Feature], fixed_effects: Sequence[Feature]) -> "Columns":
        count = len(X.columns) if is_frame(X) else X.shape[1]
        named = is_frame(X) and all(isinstance(name, str) for name in X.columns)
        names = tuple(map(str, X.columns)) if named else None
        if names and len(set(names)) < count:
            raise ValueError(f"The columns of X need distinct names; got {list(names)}.")
        slopes, fixed = (tuple(locate(each, names, count) for each in group) for group in (linear, fixed_effects))
        if len(set(slopes + fixed)) < len(slopes + fixed):
            raise ValueError(f"A column is listed twice in linear={linear} and fixed_effects={fixed_effects}.")
        if len(slopes + fixed) == count:
            raise ValueError("No column is left for the polynomial; X needs one outside `linear` and `fixed_effects`.")
        return cls(count, names, slopes, fixed, tuple(map(str, X.columns)) if is_frame(X) and not named else None)

    @property
    def polynomial(self) -> tuple[int, ...]:
        return tuple(i for i in range(self.count) if i not in self.linear and i not in self.fixed)

    @property
    def numeric(self) -> tuple[int, ...]:
        return self.polynomial + self.linear

    def label(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def key(self, position: int) -> Feature:
        return self.names[position] if self.names else position

    def read(self, X: Any) -> "Table":
        """The rows of an array or frame that `as_table` has passed."""
        expected = self.names or self.headers
        if expected and is_frame(X) and tuple(map(str, X.columns)) != expected:
            raise ValueError(
                f"X has the columns {list(X.columns)}, but the model needs {list(expected)}, in that order."
            )
        labels = [self.label(i) for i in self.numeric]
        numbers = [_numbers(_column(X, i), label) for i, label in zip(self.numeric, labels)]
        return Table(numbers, labels, [Factor.read(_column(X, i), self.label(i)) for i in self.fixed])


def _require_moderate(size: float, label: str) -> None:
    """Refuse a column whose greatest absolute value would overflow or vanish in products."""
    if size and not 1 / LARGEST < size < LARGEST:
        raise ValueError(
            f"Column {label!r} has values of size {size:.0e}; rescale it to within {LARGEST:g} of 1, as a factor."
        )


def _vector(values: Any, name: str, n_rows: int) -> np.ndarray:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Drop those rows or fill them in.")
    if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "f"):
        values = np.asarray(values) if not hasattr(values, "iloc") else values
        values = column_or_1d(values, warn=True) if values.ndim != 1 else values
        if np.iscomplexobj(values):
            raise ValueError(f"Complex data not supported; {name} must be real.")
        values = _numbers(values, name)
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(values)}: inconsistent numbers of samples.")
    if not np.isfinite(size := max(-float(values.min(initial=0)), float(values.max(initial=0)))):
        require_finite(values[:, None], [name])
    _require_moderate(size, name)
    return values


@dataclass(frozen=True)
class Table:
    """The polynomial's features and then the linear columns; the fixed effects; and for a fit, y and its weights."""

    numbers: list[np.ndarray]
    labels: list[str]
    factors: list[Factor]
    y: np.ndarray | None = None
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.numbers[0])

    def with_targets(self, y: Any, sample_weight: Any) -> "Table":
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")
        weights = sample_weight
        if weights is not None:
            weights = np.full(len(self), weights) if np.isscalar(weights) else weights
            if np.asarray(weights).ndim != 1:
                raise ValueError(f"sample_weight must have one number a row; got shape {np.asarray(weights).shape}.")
            weights = _vector(weights, "sample_weight", len(self)).astype(float, copy=False)
            if weights.min(initial=0) < 0:
                raise ValueError(f"sample_weight must not be negative; got {weights.min()}.")
        return replace(self, y=_vector(y, "y", len(self)), weights=weights)

    def take(self, rows: np.ndarray) -> "Table":
        y, weights = (None if each is None else each[rows] for each in (self.y, self.weights))
        return Table([c[rows] for c in self.numbers], self.labels, [f.take(rows) for f in self.factors], y, weights)

    def weighty(self) -> "Table":
        """The rows of positive weight, after a check that the others hold numbers too."""
        if self.weights is None or self.weights.all():
            return self
        self.extent()
        return self.take(np.flatnonzero(self.weights))

    def block(self, part: slice) -> np.ndarray:
        """Some rows as floats, stored column by column."""
        return np.array([column[part] for column in self.numbers], dtype=float).T

    def blocks(self, width: int) -> Iterator[tuple[slice, np.ndarray]]:
        """All rows as finite floats, in chunks that suit a computation with `width` numbers a row."""
        for part in chunks(len(self), width):
            block = self.block(part)
            require_finite(block, self.labels)
            yield part, block

    def extent(self) -> np.ndarray:
        """The least and the greatest value of each numeric column, of shape (2, columns); (inf, -inf) if no rows."""
        ends = np.repeat([[np.inf], [-np.inf]], len(self.numbers), axis=1)
        for _, block in self.blocks(4 * len(self.numbers)):
            ends = np.array([np.minimum(ends[0], block.min(axis=0)), np.maximum(ends[1], block.max(axis=0))])
        for size, label in zip(np.abs(ends).max(axis=0).tolist(), self.labels) if len(self) else ():
            _require_moderate(size, label)
        return ends
