"""All that a least squares fit needs from its rows, in a size that does not depend on their number.

A row is a = (basis at z, linear columns - origin, y - origin). The summary holds sum w a a' and, for fixed effects,
each level's sum w a and the levels' own normal matrix. Summaries add, and a lower degree's is a part of a higher's.
"""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from sosreg.limits import require_memory
from sosreg.polynomials import Box, chebyshev
from sosreg.polynomials.monomials import basis_size
from sosreg.regression.tables.table import Level, Table
from sosreg.solvers.levels import Levels, level_solver
from sosreg.threads import single_thread

WORTH_THREADS = 150  # coefficients; a narrower product is no faster on several threads


def levels_of(table: Table) -> Levels | None:
    if not table.factors:
        return None
    return Levels(np.column_stack([f.codes for f in table.factors]), tuple(len(f.levels) for f in table.factors))


def row_vectors(table: Table, part: slice, box: Box, degree: int, origin: np.ndarray) -> np.ndarray:
    """The vectors a of some rows, as columns."""
    assert table.y is not None
    block, n = table.block(part), box.n_features
    size = basis_size(n, degree)
    vectors = np.empty((size + len(origin), len(block)))
    chebyshev.design(box.to_unit(block[:, :n]), degree, out=vectors[:size])
    vectors[size:-1], vectors[-1] = block[:, n:].T, table.y[part]
    vectors[size:] -= origin[:, None]
    return vectors


@dataclass(frozen=True)
class RowSummary:
    box: Box
    degree: int
    n_rows: int
    origin: np.ndarray  # near the means of the linear columns and y, so that their squares do not cancel
    moments: np.ndarray
    levels: tuple[tuple[Level, ...], ...]
    level_totals: np.ndarray
    level_normal: sp.csr_array | None

    @classmethod
    def of(cls, table: Table, box: Box, degree: int) -> "RowSummary":
        """The summary of one or more rows that are finite, in the box and of positive weight."""
        assert table.y is not None
        weights, levels = table.weights, levels_of(table)
        origin = np.array([_centre(column, weights) for column in [*table.numbers[box.n_features :], table.y]])
        width, n_levels = basis_size(box.n_features, degree) + len(origin), sum(levels.sizes) if levels else 0
        require_memory(24 * n_levels * width, f"Fixed effects with {n_levels:,} levels", "Lower `degree`")
        moments, totals, normal = np.zeros((width, width)), np.zeros((n_levels, width)), None
        for part in chebyshev.chunks(len(table), width):
            vectors = row_vectors(table, part, box, degree, origin)
            if weights is not None:
                vectors *= np.sqrt(weights[part])
            with single_thread() if width < WORTH_THREADS else nullcontext():
                moments += vectors @ vectors.T
            if levels:  # the first basis function is 1, so the first vector holds the weights' roots
                present, codes = np.unique(levels.columns[part], return_inverse=True)
                chunk = Levels(codes.reshape(len(vectors[0]), -1), (len(present),))
                totals[present] += chunk.weighted(vectors[0]) @ vectors.T
        if levels:
            normal = levels.weighted(np.ones(len(table)) if weights is None else weights) @ levels.indicators
        return cls(box, degree, len(table), origin, moments, tuple(f.levels for f in table.factors), totals, normal)

    @property
    def sizes(self) -> list[int]:
        return [len(levels) for levels in self.levels]

    def moved(self, origin: np.ndarray) -> "RowSummary":
        """The same rows, measured from another origin."""
        shift, tail = self.origin - origin, slice(-len(origin), None)
        moments, totals = self.moments.copy(), self.level_totals.copy()
        moments[:, tail] += moments[:, :1] * shift
        moments[tail] += shift[:, None] * moments[:1]
        totals[:, tail] += totals[:, :1] * shift
        return replace(self, origin=origin, moments=moments, level_totals=totals)

    def __add__(self, other: "RowSummary") -> "RowSummary":
        share = other.moments[0, 0] / (self.moments[0, 0] + other.moments[0, 0])
        parts = [each.moved(self.origin + share * (other.origin - self.origin)) for each in (self, other)]
        joined = replace(parts[0], n_rows=self.n_rows + other.n_rows, moments=parts[0].moments + parts[1].moments)
        if not self.levels:
            return joined
        levels = tuple(tuple(dict.fromkeys(mine + theirs)) for mine, theirs in zip(self.levels, other.levels))
        place = {key: i for i, key in enumerate((f, level) for f, each in enumerate(levels) for level in each)}
        totals, normal = np.zeros((len(place), len(self.moments))), sp.csr_array((len(place),) * 2)
        for part in parts:
            places = np.array([place[f, level] for f, each in enumerate(part.levels) for level in each])
            spread = Levels(places[:, None], (len(place),)).indicators
            totals[places] += part.level_totals
            normal += spread.T @ part.level_normal @ spread
        return replace(joined, levels=levels, level_totals=totals, level_normal=normal.tocsr())

    @cached_property
    def level_fits(self) -> np.ndarray:
        """The intercepts that fit each part of a best, of shape (all levels, len(a))."""
        return level_solver(self.level_normal, self.sizes)(self.level_totals) if self.levels else self.level_totals

    @cached_property
    def mean_products(self) -> np.ndarray:
        """The mean of a a', once each level has its own intercept, and the intercepts sum to 0 over the rows."""
        products = self.moments / self.moments[0, 0]
        if self.levels:
            products += np.outer(products[0], products[0]) - self.level_totals.T @ self.level_fits / self.moments[0, 0]
        return products

    @property
    def level(self) -> float:
        """The mean of y."""
        return float(self.origin[-1] + self.mean_products[0, -1])

    @property
    def spread(self) -> float:
        """The standard deviation of y within levels."""
        return float(np.sqrt(max(self.mean_products[-1, -1] - self.mean_products[0, -1] ** 2, 0)))


def _centre(column: np.ndarray, weights: np.ndarray | None) -> float:
    """The mean; for a constant column, exactly its value."""
    mean = column.mean(dtype=float) if weights is None else weights @ column / weights.sum()
    return min(max(float(mean), float(column.min())), float(column.max()))
