"""A search for low points of a matrix of polynomials on the unit box. It finds witnesses; it proves nothing."""

import numpy as np

from sosreg.polynomials import chebyshev
from sosreg.symmetric import entries

SAMPLES = 1024
STARTS = 8


class LowPoints:
    """The least eigenvalue of the matrix with Chebyshev coefficients of shape (U, E), and where it is low."""

    def __init__(self, coefficients: np.ndarray, n: int, degree: int, side: int) -> None:
        self.coefficients, self.n, self.degree, self.place = coefficients, n, degree, entries(side)[2]
        # Extremes favour the boundary, so about a third of the coordinates are put on it.
        self.points = np.clip(np.random.default_rng(0).uniform(-1.5, 1.5, (SAMPLES, n)), -1, 1)
        self.values = np.linalg.eigvalsh((chebyshev.design(self.points, degree).T @ coefficients)[:, self.place])[:, 0]

    def sampled(self) -> tuple[float, np.ndarray]:
        """The lowest of the sampled points."""
        return self.values.min(), self.points[self.values.argmin()]

    def descended(self) -> tuple[float, np.ndarray]:
        """The lowest point that local searches reach, from low samples that lie apart."""
        from scipy.optimize import minimize

        derivatives = [chebyshev.derivative_map(self.n, self.degree, (i,)) @ self.coefficients for i in range(self.n)]
        tables = np.array([self.coefficients, *derivatives])

        def lowest(z: np.ndarray) -> tuple[float, np.ndarray]:
            matrices = (chebyshev.design(z[None], self.degree)[:, 0] @ tables)[:, self.place]
            values, vectors = np.linalg.eigh(matrices[0])
            return values[0], matrices[1:] @ vectors[:, 0] @ vectors[:, 0]

        found, left = [self.sampled()], self.values.copy()
        while len(found) <= STARTS and left.min() < np.inf:
            start = self.points[left.argmin()]
            left[np.abs(self.points - start).max(axis=1) < 2 / STARTS ** (1 / self.n) / 2] = np.inf
            options = {"ftol": 1e-15, "gtol": 1e-12, "maxiter": 100}
            result = minimize(lowest, start, jac=True, method="L-BFGS-B", bounds=[(-1, 1)] * self.n, options=options)
            found.append((result.fun, result.x))
        return min(found, key=lambda each: each[0])
