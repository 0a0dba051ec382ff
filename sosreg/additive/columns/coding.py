"""The factors: functions of one column each, with mean 0 over the training rows. Every term multiplies some.

    numbers         T_k(z) - mean,  k = 1 .. degree,  with z the (logged) number on [-1, 1], and the median if missing
    labels          [level = l] - share_l,  for each level l;  0 if the label is unseen or missing
    ordered labels  [level >= l] - mean,  for each level but the first, where a shape orders them
    gaps            [missing] - share,  for each column that has missing values

Because factors are centred, a product of two does not repeat either's main effect.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.additive.columns.schema import Rows, Schema
from sosreg.polynomials import Box, chebyshev
from sosreg.polynomials.logarithms import Logarithms

ONE = 0  # the place of the constant 1 among the factors


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The numeric columns as the polynomial sees them. A table without any gets one constant stand-in."""

    schema: Schema
    box: Box  # in the user's units
    logarithms: Logarithms
    medians: np.ndarray

    @cached_property
    def polynomial_box(self) -> Box:
        return self.logarithms.box(self.box)

    def filled(self, rows: Rows) -> np.ndarray:
        """The numbers in the user's units, with the median for a missing one, of shape (n_rows, n_numeric)."""
        if not self.schema.numeric:
            return np.zeros((len(rows), 1))
        numbers = np.array([rows.columns[position] for position in self.schema.numeric], dtype=float).T
        return np.where(np.isnan(numbers), self.medians, numbers)

    def unit(self, rows: Rows) -> np.ndarray:
        """z: the numbers filled in, clipped to the box, logged, and mapped to [-1, 1]."""
        return self.polynomial_box.to_unit(self.logarithms.to_logs(self.box.clip(self.filled(rows))))

    def powers(self, rows: Rows, degree: int) -> np.ndarray:
        """T_k(z) for k = 1 .. degree, of shape (degree, n_numeric, n_rows)."""
        return chebyshev.waves(self.unit(rows), degree)[1:]


@dataclass(frozen=True, eq=False)
class Coding:
    """All factors of a table. Dictionaries are keyed by position in X."""

    coordinates: Coordinates
    degrees: tuple[int, ...]  # for each numeric column
    means: np.ndarray  # of T_k(z), of shape (highest degree, n_numeric)
    level_shares: dict[int, np.ndarray]  # among the rows that have one of the levels
    missing_shares: dict[int, float]  # for the columns with gaps
    orders: dict[int, int]  # for the ordered columns that have a shape: 1 for increasing, -1 for decreasing

    @classmethod
    def of(
        cls,
        coordinates: Coordinates,
        degrees: tuple[int, ...],
        orders: dict[int, int],
        rows: Rows,
        shares: np.ndarray,
    ) -> "Coding":
        """The factors centred on some rows, whose weights `shares` sum to 1."""
        schema, highest = coordinates.schema, max((1, *degrees))
        means = np.zeros((highest, coordinates.box.n_features))
        for part in chebyshev.chunks(len(rows), means.size):
            means += coordinates.powers(rows.take(part), highest) @ shares[part]

        level_shares = {}
        for position, levels in schema.levels.items():
            totals = np.bincount(rows.columns[position] + 1, shares, minlength=len(levels) + 2)[1:-1]
            level_shares[position] = totals / (totals.sum() or 1.0)

        missing_shares = {}
        for position in range(schema.columns.count):
            is_missing = schema.is_missing(rows, position)
            if is_missing.any() and not is_missing.all():
                missing_shares[position] = float(shares @ is_missing)
        return cls(coordinates, degrees, means, level_shares, missing_shares, orders)

    @property
    def schema(self) -> Schema:
        return self.coordinates.schema

    @cached_property
    def axes(self) -> dict[int, int]:
        """Each numeric column's position in the polynomial."""
        return {position: axis for axis, position in enumerate(self.schema.numeric)}

    @cached_property
    def contrasts(self) -> dict[int, np.ndarray]:
        """Each label column's factors at its levels and then at an unseen one, of shape (n_factors, n_levels + 1)."""
        contrasts = {}
        for position, shares in self.level_shares.items():
            if position in self.orders:
                indicators = np.triu(np.ones((len(shares), len(shares))))[1:]
                is_known = np.ones(len(shares), dtype=bool)  # a level without rows has its place in the order
            else:
                indicators = np.eye(len(shares))
                is_known = shares > 0
            contrasts[position] = np.zeros((len(indicators), len(shares) + 1))
            contrasts[position][:, :-1] = (indicators - (indicators @ shares)[:, None]) * is_known
        return contrasts

    @cached_property
    def places(self) -> dict[int, np.ndarray]:
        """Where each column's factors lie among all. A numeric column's are in order of degree."""
        n_numeric = self.means.shape[1]
        places = {
            position: 1 + axis + n_numeric * np.arange(self.degrees[axis]) for position, axis in self.axes.items()
        }
        start = 1 + self.means.size
        for position, contrasts in self.contrasts.items():
            places[position] = start + np.arange(len(contrasts))
            start += len(contrasts)
        return places

    @cached_property
    def missing_places(self) -> dict[int, int]:
        start = self.n_factors - len(self.missing_shares)
        return {position: start + i for i, position in enumerate(self.missing_shares)}

    @cached_property
    def n_factors(self) -> int:
        return 1 + self.means.size + sum(map(len, self.contrasts.values())) + len(self.missing_shares)

    def factors(self, rows: Rows) -> np.ndarray:
        """Every factor at every row, of shape (n_factors, n_rows)."""
        factors = np.empty((self.n_factors, len(rows)))
        factors[0] = 1.0
        centred = factors[1 : 1 + self.means.size].reshape(*self.means.shape, len(rows))
        np.subtract(self.coordinates.powers(rows, len(self.means)), self.means[:, :, None], out=centred)
        for position, contrasts in self.contrasts.items():
            factors[self.places[position]] = contrasts[:, rows.columns[position]]
        for position, share in self.missing_shares.items():
            factors[self.missing_places[position]] = self.schema.is_missing(rows, position) - share
        return factors
