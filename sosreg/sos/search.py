"""A search for low points of a matrix of polynomials on the unit box. It finds witnesses; it proves nothing."""

from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Basis
from sosreg.symmetric import entries

SAMPLES = 1024
STARTS = 8
DESCENT = {"ftol": 1e-17, "gtol": 1e-13, "maxiter": 100}  # on to the last digit: a dip may be barely below 0


class LowPoint(NamedTuple):
    value: float
    z: np.ndarray


class LowPoints:
    """The least eigenvalue of the matrix with Chebyshev coefficients of shape (U, E), and where it is low."""

    def __init__(self, coefficients: np.ndarray, basis: Basis, side: int) -> None:
        self.coefficients, self.basis, self.place = coefficients, basis, entries(side)[2]
        # Extremes favour the boundary, so about a third of the coordinates are put on it.
        self.points = np.clip(np.random.default_rng(0).uniform(-1.5, 1.5, (SAMPLES, basis.n_features)), -1, 1)
        self.values = np.linalg.eigvalsh((basis.design(self.points).T @ coefficients)[:, self.place])[:, 0]

    def sampled(self) -> LowPoint:
        """The lowest of the sampled points."""
        return LowPoint(self.values.min(), self.points[self.values.argmin()])

    def descended(self) -> LowPoint:
        """The lowest point that local searches reach, from low samples that lie apart."""
        from scipy.optimize import minimize

        n = self.basis.n_features
        tables = np.array([self.coefficients, *(self.basis.derivative((i,)) @ self.coefficients for i in range(n))])

        def lowest(z: np.ndarray) -> tuple[float, np.ndarray]:
            matrices = (self.basis.design(z[None])[:, 0] @ tables)[:, self.place]
            values, vectors = np.linalg.eigh(matrices[0])
            return values[0], matrices[1:] @ vectors[:, 0] @ vectors[:, 0]

        found, left = [self.sampled()], self.values.copy()
        count = max(STARTS, self.basis.degree)
        while len(found) <= count and left.min() < np.inf:
            start = self.points[left.argmin()]
            left[np.abs(self.points - start).max(axis=1) < count ** (-1 / n)] = np.inf
            result = minimize(lowest, start, jac=True, method="L-BFGS-B", bounds=[(-1, 1)] * n, options=DESCENT)
            found.append(LowPoint(result.fun, result.x))
        return min(found, key=lambda each: each.value)
