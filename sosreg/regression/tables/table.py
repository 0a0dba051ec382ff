"""The user's data, checked: which column plays which part, and the rows without a copy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosreg.polynomials.box import Feature, locate, require_finite
from sosreg.polynomials.chebyshev import chunks
from sosreg.regression.tables.containers import column_names, column_of, is_frame
from sosreg.regression.tables.levels import Factor
from sosreg.regression.tables.numbers import Numbers, read_numbers, read_vector, read_weights, require_moderate


@dataclass(frozen=True)
class Columns:
    """The positions in X of the polynomial's features, the linear columns and the fixed effects."""

    count: int
    names: tuple[str, ...] | None
    linear: tuple[int, ...]
    fixed: tuple[int, ...]
    headers: tuple[str, ...] | None = None  # of a frame whose columns are labelled by other things than text
    levels_as_printed: bool = False  # see `Factor.read`

    @classmethod
    def of(cls, X: Any, linear: Sequence[Feature] = (), fixed_effects: Sequence[Feature] = ()) -> "Columns":
        """The columns of an array or frame that `as_table` has passed."""
        names = column_names(X)
        headers = tuple(map(str, X.columns)) if is_frame(X) and not names else None
        plain = cls(X.shape[1], names, (), (), headers)
        columns = replace(plain, linear=tuple(map(plain.locate, linear)), fixed=tuple(map(plain.locate, fixed_effects)))
        controls = columns.linear + columns.fixed
        if len(set(controls)) < len(controls):
            raise ValueError(f"A column is listed twice in linear={linear} and fixed_effects={fixed_effects}.")
        if len(controls) == columns.count:
            raise ValueError("No column is left for the polynomial; X needs one outside `linear` and `fixed_effects`.")
        return columns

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

    def locate(self, feature: Feature) -> int:
        """A feature's position in X. An integer is a label only where it can be no position."""
        if self.headers and isinstance(feature, Integral):
            for position, header in enumerate(self.headers):
                if header not in (f"{feature}", f"{feature}.0") or position == feature:
                    continue
                if int(feature) >= self.count and self.headers.count(header) == 1:
                    return position
                raise ValueError(
                    f"Feature {feature} could be a position, or the label of the column at position {position}. "
                    f"For labels, pass X.rename(columns=str) and write {header!r}; for positions, X.to_numpy()."
                )
        return locate(feature, self.names, self.count)

    def require_same(self, X: Any) -> None:
        """Raise ValueError if X is a frame whose columns have other labels, or another order."""
        expected = self.names or self.headers
        if expected and is_frame(X) and tuple(map(str, X.columns)) != expected:
            raise ValueError(
                f"X has the columns {list(X.columns)}, but the model needs {list(expected)}, in that order."
            )

    def read(self, X: Any) -> "Table":
        """The rows of an array or frame that `as_table` has passed."""
        self.require_same(X)
        numeric = self.numeric
        labels = [self.label(i) for i in numeric]
        numbers = [read_numbers(column_of(X, i), label) for i, label in zip(numeric, labels)]
        factors = [Factor.read(column_of(X, i), self.label(i), self.levels_as_printed) for i in self.fixed]
        return Table(numbers, labels, factors)


@dataclass(frozen=True)
class Table:
    """The polynomial's features and then the linear columns; the fixed effects; and for a fit, what is observed."""

    numbers: list[Numbers]
    labels: list[str]
    factors: list[Factor]
    y: Numbers | None = None
    weights: NDArray[np.float64] | None = None
    gradients: NDArray[np.float64] | None = None  # of shape (n_rows, len(numbers)); NaN where unobserved

    def __len__(self) -> int:
        return len(self.numbers[0])

    def with_targets(self, y: Any, sample_weight: Any) -> "Table":
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")
        weights = read_weights(sample_weight, len(self))
        return replace(self, y=read_vector(y, "y", len(self)), weights=weights)

    def take(self, rows: NDArray[Any]) -> "Table":
        return replace(
            self,
            numbers=[column[rows] for column in self.numbers],
            factors=[factor.take(rows) for factor in self.factors],
            y=None if self.y is None else self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            gradients=None if self.gradients is None else self.gradients[rows],
        )

    def weighty(self) -> "Table":
        """The rows of positive weight, after a check that the others hold numbers too."""
        if self.weights is None or self.weights.all():
            return self
        self.extent()
        return self.take(np.flatnonzero(self.weights))

    def block(self, part: slice) -> NDArray[np.float64]:
        """Some rows as floats, stored column by column."""
        return np.array([column[part] for column in self.numbers], dtype=float).T

    def blocks(self, width: int) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """All rows as finite floats, in chunks that suit a computation with `width` numbers a row."""
        for part in chunks(len(self), width):
            block = self.block(part)
            require_finite(block, self.labels)
            yield part, block

    def extent(self) -> NDArray[np.float64]:
        """The least and the greatest value of each numeric column, of shape (2, columns); (inf, -inf) if no rows."""
        ends = np.repeat([[np.inf], [-np.inf]], len(self.numbers), axis=1)
        if not len(self):
            return ends
        for _, block in self.blocks(4 * len(self.numbers)):
            ends[0] = np.minimum(ends[0], block.min(axis=0))
            ends[1] = np.maximum(ends[1], block.max(axis=0))
        for size, label in zip(np.abs(ends).max(axis=0).tolist(), self.labels):
            require_moderate(size, label)
        return ends
