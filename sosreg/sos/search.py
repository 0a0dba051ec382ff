"""A search for a point where a matrix inequality fails. It can refute; it proves nothing."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sosreg.polynomials import chebyshev
from sosreg.sos.exact import fractions
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.proof import Proof
from sosreg.symmetric import entries

SAMPLES = 1024
STARTS = 8
DESCENT = {"ftol": 1e-17, "gtol": 1e-13, "maxiter": 100}  # on to the last digit: a dip may be barely below 0
CONSTANT_SHARE = 1e-6  # a matrix's size is at least this share of the constants that cancel in it
COEFFICIENT_ROUNDING = 2 * np.finfo(float).eps  # a dip within this share of what is added up is no breach


class LowPoint(NamedTuple):
    value: float
    z: np.ndarray


class Search:
    """The least eigenvalue of M, scaled so that each entry on its diagonal has size 1, and where that is low."""

    def __init__(self, matrix: MatrixInequality, c: np.ndarray) -> None:
        self.matrix, self.c, self.basis, self.place = matrix, c, matrix.support, entries(matrix.side)[2]
        self.row_sizes = np.abs(matrix.coefficients(c, self.basis)[:, matrix.diagonal]).sum(axis=0)
        sizes = self.row_sizes + CONSTANT_SHARE * np.abs(matrix.formula.constants[matrix.diagonal])
        self.bare = Proof(np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5, 0, ())
        self.coefficients = self.bare.target(matrix, c)

    @cached_property
    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        # Extremes favour the boundary, so about a third of the coordinates are put on it.
        points = np.clip(np.random.default_rng(0).uniform(-1.5, 1.5, (SAMPLES, self.basis.n_features)), -1, 1)
        matrices = (self.basis.design(points).T @ self.coefficients)[:, self.place]
        return points, np.linalg.eigvalsh(matrices)[:, 0]

    @property
    def sampled(self) -> LowPoint:
        """The lowest of the sampled points."""
        points, values = self._samples
        return LowPoint(values.min(), points[values.argmin()])

    @cached_property
    def descended(self) -> LowPoint:
        """The lowest point that local searches reach, from low samples that lie apart."""
        from scipy.optimize import minimize

        n = self.basis.n_features
        tables = np.array([self.coefficients, *(self.basis.derivative((i,)) @ self.coefficients for i in range(n))])

        def lowest(z: np.ndarray) -> tuple[float, np.ndarray]:
            matrices = (self.basis.design(z[None])[:, 0] @ tables)[:, self.place]
            values, vectors = np.linalg.eigh(matrices[0])
            return values[0], matrices[1:] @ vectors[:, 0] @ vectors[:, 0]

        points, left = self._samples[0], self._samples[1].copy()
        found, count = [self.sampled], max(STARTS, self.basis.degree)
        while len(found) <= count and left.min() < np.inf:
            start = points[left.argmin()]
            left[np.abs(points - start).max(axis=1) < count ** (-1 / n)] = np.inf
            result = minimize(lowest, start, jac=True, method="L-BFGS-B", bounds=[(-1, 1)] * n, options=DESCENT)
            found.append(LowPoint(result.fun, result.x))
        return min(found, key=lambda each: each.value)

    def witness(self, point: LowPoint) -> np.ndarray | None:
        """The point in the polynomial's units, if exact arithmetic finds a breach that rounding cannot explain."""
        if point.value >= 0:
            return None
        matrix, basis = self.matrix, self.basis
        powers = fractions(point.z)[:, None] ** np.arange(basis.degree + 1).astype(object)
        waves = powers @ chebyshev.to_powers(basis.degree)
        functions = waves[np.arange(basis.n_features), basis.exponents].prod(axis=1)
        M = (functions @ self.bare.target(matrix, fractions(self.c)))[self.place]
        direction = np.linalg.eigh(M.astype(float))[1][:, 0]
        least = fractions(direction) @ M @ fractions(direction)

        sizes = (matrix.magnitudes(self.c) + np.abs(matrix.formula.constants))[self.place]
        weights = np.abs(direction) * self.bare.scaling
        if least >= -Fraction(COEFFICIENT_ROUNDING * weights @ sizes @ weights):
            return None
        region = matrix.inequality.box
        return region.clip(region.from_unit(point.z))
