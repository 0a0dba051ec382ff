"""All that a least squares fit needs from its rows, in a size that does not depend on their number.

A row is a = (basis at z, linear columns - origin, y - origin), and a fit's residual there is -v'a, where
v = (coefficients, slopes, -1). The summary holds sum w a a' and, for fixed effects, each level's sum w a and the
levels' own normal matrix. Summaries add, and a lower degree's is a part of a higher's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosreg.polynomials import LEVELS, Basis, Box, Logarithms, chebyshev
from sosreg.regression.fitting.design import Design
from sosreg.regression.fitting.gradient_rows import GradientRows, equation_weights
from sosreg.regression.fitting.level_totals import LevelTotals
from sosreg.regression.fitting.moments import Moments
from sosreg.regression.tables.table import Table


@dataclass(frozen=True)
class RowSummary:
    box: Box  # in the user's units; all else is in the polynomial's
    logarithms: Logarithms
    design: Design
    n_rows: int
    extent: np.ndarray  # (2, n_features): each feature's least and greatest value, in the rows or in a `Value`
    moments: Moments
    levels: LevelTotals | None
    gradients: dict[int, GradientRows]  # by numeric column, where any slope is observed

    @classmethod
    def of(cls, table: Table, box: Box, degree: int, logarithms: Logarithms = LEVELS) -> "RowSummary":
        """The summary of one or more rows of positive weight, with any logarithms already taken."""
        design = Design.around(table, logarithms.box(box), Basis.full(box.n_features, degree))
        features = table.numbers[: box.n_features]
        extent = np.array([(column.min(), column.max()) for column in features], dtype=float).T
        moments, levels = _sum_rows(table, design)
        return cls(box, logarithms, design, len(table), extent, moments, levels, GradientRows.of(table, design))

    def reweighted(self, table: Table, degree: int) -> "RowSummary":
        """The summary of the same rows, with another y and other weights."""
        design = replace(self.design, basis=self.basis_of(degree))
        moments, levels = _sum_rows(table, design)
        return replace(self, design=design, moments=moments, levels=levels)

    @property
    def basis(self) -> Basis:
        return self.design.basis

    @property
    def degree(self) -> int:
        return self.basis.degree

    def basis_of(self, degree: int) -> Basis:
        return Basis.full(self.box.n_features, degree)

    @property
    def total_weight(self) -> float:
        return float(self.moments.matrix[0, 0])

    def moved(self, origin: np.ndarray) -> "RowSummary":
        """The same rows, measured from another origin."""
        shift = self.design.origin - origin
        return replace(
            self,
            design=replace(self.design, origin=origin),
            moments=self.moments.shifted(shift),
            levels=self.levels.shifted(shift) if self.levels else None,
        )

    def __add__(self, other: "RowSummary") -> "RowSummary":
        if self.logarithms != other.logarithms:
            raise ValueError("`log_x` or `log_y` has changed since the earlier rows; restore it, or call `fit`.")
        share = other.total_weight / (self.total_weight + other.total_weight)
        origin = self.design.origin + share * (other.design.origin - self.design.origin)
        first, second = self.moved(origin), other.moved(origin)

        gradients = dict(first.gradients)
        for column, rows in second.gradients.items():
            gradients[column] = gradients[column] + rows if column in gradients else rows
        ends = np.concatenate([first.extent, second.extent])
        return replace(
            first,
            n_rows=first.n_rows + second.n_rows,
            extent=np.array([ends.min(axis=0), ends.max(axis=0)]),
            moments=first.moments + second.moments,
            levels=first.levels + second.levels if first.levels and second.levels else None,
            gradients=gradients,
        )

    def places(self, degree: int) -> np.ndarray:
        """The entries of a that a fit of this degree uses."""
        tail = np.arange(self.basis.size, self.design.width)
        return np.concatenate([self.basis.embedding(self.basis_of(degree)), tail])

    @cached_property
    def mean_products(self) -> np.ndarray:
        """The mean of a a', once each level has its own intercept, and the intercepts sum to 0 over the rows."""
        products = self.moments.matrix / self.total_weight
        if self.levels:
            products += np.outer(products[0], products[0]) - self.levels.explained() / self.total_weight
        return products

    @cached_property
    def mean_root(self) -> np.ndarray:
        """A root of `mean_products`, as accurate as the rows allow."""
        root = self.levels.root_within(self.moments.root) if self.levels else self.moments.root
        return np.asarray(root / np.sqrt(self.total_weight))

    def products(self, degree: int) -> np.ndarray:
        """The form in v that a fit of this degree minimises: `mean_products`, and the observed gradients' part."""
        used = self.places(degree)
        products = self.mean_products
        if len(used) < len(products):
            products = products[np.ix_(used, used)]
        for root in self._gradient_roots(degree):
            products = products + root.T @ root
        return products

    def root(self, degree: int) -> np.ndarray:
        """A root of `products`."""
        return np.concatenate([self.mean_root[:, self.places(degree)], *self._gradient_roots(degree)])

    def gradient_weights(self, degree: int) -> dict[int, float]:
        """By numeric column, the weight on a squared error in its slope, where one in y weighs 1."""
        if not self.gradients:
            return {}
        used, observed = self.places(degree), self.gradients.values()
        n_intercepts = sum(self.levels.sizes) - len(self.levels.sizes) if self.levels else 0
        weights = equation_weights(
            roots=[self.mean_root[:, used] * np.sqrt(self.total_weight), *(rows.root[:, used] for rows in observed)],
            counts=np.array([self.n_rows - n_intercepts, *(rows.count for rows in observed)]),
            totals=np.array([self.total_weight, *(rows.total_weight for rows in observed)]),
        )
        return dict(zip(self.gradients, weights[1:].tolist()))

    def _gradient_roots(self, degree: int) -> list[np.ndarray]:
        return [
            np.sqrt(weight / self.total_weight) * self.gradients[column].root[:, self.places(degree)]
            for column, weight in self.gradient_weights(degree).items()
        ]

    def mean_square(self, v: np.ndarray, degree: int) -> float:
        """The mean squared residual of y."""
        used = self.places(degree)
        if self.moments.resolved is not None:
            return float(np.sum((self.mean_root[:, used] @ v) ** 2))
        padded = np.zeros(self.design.width)
        padded[used] = v
        return max(float(padded @ self.mean_products @ padded), 0.0)

    @property
    def level(self) -> float:
        """The mean of y."""
        return float(self.design.origin[-1] + self.mean_products[0, -1])

    @property
    def spread(self) -> float:
        """The standard deviation of y within levels."""
        return float(np.sqrt(self.variances_within[-1]))

    @property
    def variances(self) -> np.ndarray:
        """Of each entry of a."""
        return _variances(self.moments.matrix)

    @property
    def variances_within(self) -> np.ndarray:
        """Of each entry of a, once each level has its own intercept."""
        return _variances(self.mean_products)


def _variances(products: np.ndarray) -> np.ndarray:
    means = products[0] / products[0, 0]
    return np.maximum(products.diagonal() / products[0, 0] - means**2, 0.0)


def _sum_rows(table: Table, design: Design) -> tuple[Moments, LevelTotals | None]:
    def weighted_blocks() -> Iterator[np.ndarray]:
        for part in chebyshev.chunks(len(table), design.width):
            vectors = design.vectors(table, part)
            if table.weights is not None:
                vectors *= np.sqrt(table.weights[part])
            yield vectors.T

    levels = LevelTotals.of(table, design) if table.factors else None
    return Moments.of(weighted_blocks, design.width), levels
