"""Each side of an inequality as a matrix of polynomials M that must be positive semidefinite on a region.

With z the polynomial's box mapped to [-1, 1]^n and h its half widths, each entry of M is a weight times a derivative
of p in z, plus a constant:

    value, slope, mixed    M = sign (d p - bound prod h)
    curvature              M_ab = sign (d_a d_b p - bound h_a^2 [a = b])
    norm                   M = [[1, g'], [g, I]],   g_a = d_a p / (bound h_a)

M is expanded in the Chebyshev basis of the region. Everything here runs on floats, or exactly on fractions.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from math import inf, prod
from typing import Any

import numpy as np
import scipy.sparse as sp

from sosreg.polynomials import Box
from sosreg.polynomials.chebyshev import derivative_map
from sosreg.polynomials.monomials import along_axes, basis_size
from sosreg.polynomials.polynomial import change_of_box
from sosreg.shapes.inequality import Axes, Inequality
from sosreg.solvers.program import Matrix, dense
from sosreg.symmetric import entries

DENSE_ENTRIES = 100_000  # below this many, a sparse array's overhead outweighs its savings
DYADIC_BITS = 64  # the entries of the sparse maps are whole numbers over smaller powers of 2 than this

fractions = np.frompyfunc(Fraction, 1, 1)


def multiply(matrix: Matrix, columns: np.ndarray) -> np.ndarray:
    """matrix @ columns, without rounding if the columns hold exact numbers."""
    if columns.dtype != object:
        return matrix @ columns
    rows = sp.csr_array(matrix)
    terms = (np.frompyfunc(int, 1, 1)(rows.data * 2.0**DYADIC_BITS) * columns[rows.indices].T).T
    result = np.zeros((rows.shape[0], *columns.shape[1:]), dtype=object)
    filled = np.diff(rows.indptr) > 0
    if filled.any():
        result[filled] = np.add.reduceat(terms, rows.indptr[:-1][filled]) * Fraction(1, 2**DYADIC_BITS)
    return result


@lru_cache(maxsize=512)
def _derivatives(n: int, degree: int, size: int, derivatives: tuple[Axes | None, ...]) -> Matrix:
    """The map from p's coefficients to the first `size` coefficients of each derivative, one after another."""
    parts = [(i, derivative_map(n, degree, axes).tocoo()) for i, axes in enumerate(derivatives) if axes is not None]
    none = [np.zeros(0, dtype=int)]
    rows = np.concatenate([part.row + i * size for i, part in parts] + none)
    columns = np.concatenate([part.col for _, part in parts] + none)
    weights = np.concatenate([part.data for _, part in parts] + none).astype(float)
    stacked = sp.csr_array((weights, (rows, columns)), shape=(len(derivatives) * size, basis_size(n, degree)))
    return stacked.toarray() if prod(stacked.shape) < DENSE_ENTRIES else stacked


@dataclass(frozen=True)
class MatrixInequality:
    """M >= 0 on the inequality's region, for polynomials of a degree on a box. `sign` is 1 for a lower bound."""

    inequality: Inequality
    sign: int
    box: Box
    degree: int

    def __str__(self) -> str:
        return str(replace(self.inequality, upper=inf) if self.sign > 0 else replace(self.inequality, lower=-inf))

    @property
    def side(self) -> int:
        count = len(self.inequality.features)
        return {"curvature": count, "norm": count + 1}.get(self.inequality.kind, 1)

    @property
    def bound(self) -> float:
        return self.inequality.lower if self.sign > 0 else self.inequality.upper

    @property
    def own_degree(self) -> int:
        """The degree of M."""
        return max(self.degree - {"value": 0, "slope": 1, "norm": 1}.get(self.inequality.kind, 2), 0)

    @property
    def least_order(self) -> int:
        return (self.own_degree + 1) // 2

    @cached_property
    def derivatives(self) -> tuple[Axes | None, ...]:
        """The derivative in each entry (a <= b); None where the entry is a constant."""
        kind, features = self.inequality.kind, self.inequality.features
        if kind == "curvature":
            return tuple(combinations_with_replacement(features, 2))
        if kind == "norm":
            return (None, *((a,) for a in features), *[None] * (len(features) * self.side // 2))
        return (features,)

    def _terms(self, h: list[Any], bound: Any, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's weight and constant."""
        a, b, _ = entries(self.side)
        if self.inequality.kind == "norm":
            weights = [1 / (bound * h[axes[0]]) if axes else 0 for axes in self.derivatives]
            return np.array(weights, dtype), np.array((a == b).astype(int).tolist(), dtype)
        sizes = [prod(h[i] for i in axes or ()) if on else 0 for axes, on in zip(self.derivatives, (a == b).tolist())]
        return np.full(len(a), self.sign, dtype), np.array([-self.sign * bound * size for size in sizes], dtype)

    @cached_property
    def terms(self) -> tuple[np.ndarray, np.ndarray]:
        return self._terms(self.box.scale.tolist(), self.bound, float)

    def _on_region(self, columns: np.ndarray, degree: int) -> np.ndarray:
        """Columns of coefficients on the box, expanded on the region."""
        region = self.inequality.box
        if region is self.box:
            return columns
        return along_axes(columns, degree, change_of_box(degree, self.box, region, columns.dtype == object))

    def coefficients(self, c: np.ndarray, degree: int) -> np.ndarray:
        """M's coefficients up to a degree (at least its own), of shape (U, E), from those of p."""
        n = self.box.n_features
        size = basis_size(n, degree)
        weights, constants = self.terms
        if c.dtype == object:
            weights, constants = self._terms([h for _, h in self.box.exact_map()], Fraction(self.bound), object)
        columns = multiply(_derivatives(n, self.degree, size, self.derivatives), c).reshape(-1, size).T
        columns = self._on_region(columns, degree) * weights
        columns[0] += constants
        return columns

    def operator(self, degree: int, chosen: np.ndarray) -> Matrix:
        """The linear part of `coefficients` for the chosen entries, without their weights: (E U, N)."""
        n = self.box.n_features
        size = basis_size(n, degree)
        stacked = _derivatives(n, self.degree, size, tuple(self.derivatives[i] for i in chosen.tolist()))
        if self.inequality.box is self.box:
            return stacked
        by_entry = dense(stacked).reshape(len(chosen), size, -1)
        return np.concatenate([self._on_region(part, degree) for part in by_entry])


def matrix_inequalities(inequalities: Iterable[Inequality], box: Box, degree: int) -> list[MatrixInequality]:
    return [MatrixInequality(each, sign, box, degree) for each in inequalities for sign in each.signs()]
