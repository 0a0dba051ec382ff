"""A fitted model on its box, as far as other programs need to know it:

eta = p(u) + sum of slope * (linear column) + sum of the lookups' entries,       u = x, or log(x + offset).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from sosreg.polynomials import Box
from sosreg.polynomials.box import Feature
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.tables.levels import Level, as_level
from sosreg.regression.tables.table import Columns
from sosreg.sos.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table with an axis for each of some columns of labels. With `axis`, its entry multiplies u[axis] - origin."""

    positions: tuple[int, ...]
    table: np.ndarray
    axis: int | None = None
    origin: float = 0.0


@dataclass(frozen=True, eq=False)
class Formula:
    """Dictionaries are keyed by position in X. The model gives exp(eta) if the certificate's logarithms say so."""

    columns: Columns
    certificate: Certificate
    box: Box  # in the user's units
    axes: dict[int, int]  # each numeric feature's position in the polynomial
    levels: dict[int, tuple[Level, ...]]
    lookups: list[Lookup]
    slopes: dict[int, float] = field(default_factory=dict)
    constant: float = 0.0
    allows_unseen: bool = False  # whether the tables end with an entry for any other level
    gaps: dict[int, float] = field(default_factory=dict)  # what a missing value adds to eta
    stand_ins: dict[int, float] = field(default_factory=dict)  # the number that is read in place of a missing one
    flat: frozenset[int] = frozenset()  # the features in which eta is flat beyond the box

    @classmethod
    def of(cls, predictor: Predictor, certificate: Certificate) -> "Formula":
        """That of one polynomial, with its linear columns and fixed effects."""
        columns = predictor.columns
        effects = dict(zip(columns.fixed, predictor.intercepts))
        return cls(
            columns=columns,
            certificate=certificate,
            box=predictor.box,
            axes={position: axis for axis, position in enumerate(columns.polynomial)},
            levels={position: tuple(each) for position, each in effects.items()},
            lookups=[Lookup((position,), np.array(list(each.values()))) for position, each in effects.items()],
            slopes=dict(zip(columns.linear, predictor.slopes.tolist())),
        )

    def read_given(self, given: Mapping[Feature, Any] | None) -> tuple[dict[int, Any], float]:
        """The checked values of some columns (for labels, the place of the level), and eta's constant with them."""
        if given is not None and not hasattr(given, "items"):
            raise ValueError(f"given must be {{column: value}}; got {given!r}.")
        values = {} if given is None else {self.columns.locate(column): value for column, value in given.items()}
        constant = self.constant
        for position, value in values.items():
            if _is_missing(value):
                constant += self.gaps.get(position, 0.0)
                value = self.stand_ins.get(position, value)
            read = self._place if position in self.levels else self._number
            values[position] = read(position, value)
        return values, constant

    def _place(self, position: int, value: Any) -> int:
        levels = [as_level(each) for each in self.levels[position]]  # older files spell some levels otherwise
        level = as_level(value)
        if level in levels and not _is_missing(value):
            return levels.index(level)
        if not self.allows_unseen:
            raise ValueError(f"The fit has not seen the level {value!r} of column {self.columns.label(position)!r}.")
        return len(levels)

    def _number(self, position: int, value: Any) -> float:
        if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
            raise ValueError(f"given needs a finite number for {self.columns.label(position)!r}; got {value!r}.")
        if position in self.axes:
            box = self.box.select([self.axes[position]])
            if position in self.flat:
                return float(np.clip(float(value), box.lower[0], box.upper[0]))
            box.require_inside(np.array([[float(value)]]), "The formula holds on the box only; widen `box`.")
        return float(value)

    def names(self, positions: Any) -> list[str]:
        return [self.columns.label(position) for position in positions]


def _is_missing(value: Any) -> bool:
    import pandas as pd

    return pd.isna(value) is True
