"""Several polynomials on one box:  a_k(x) = sum_e coefficients[e, k] T_e(z),  with z the box mapped to [-1, 1]^n."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.polynomials import Box, chebyshev
from sosreg.polynomials.monomials import basis_size


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows whose table stays in the cache. Unlike `chebyshev.chunks`, they shrink however wide it is."""
    step = max(chebyshev.CHUNK_ENTRIES // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def padded(coefficients: np.ndarray, size: int) -> np.ndarray:
    """Columns of coefficients in the basis of that size, which has theirs as a prefix."""
    return np.vstack([coefficients, np.zeros((size - len(coefficients), coefficients.shape[1]))])


@dataclass(frozen=True, eq=False)
class Factors:
    """R polynomials of one degree, as the columns of `coefficients`, of shape (N, R)."""

    coefficients: np.ndarray
    degree: int
    box: Box

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Values at checked rows, of shape (n_rows, R)."""
        result = np.empty((len(rows), self.coefficients.shape[1]))
        for part in chebyshev.chunks(len(rows), len(self.coefficients)):
            Z = self.box.to_unit(np.asfortranarray(rows[part]))
            np.matmul(chebyshev.design(Z, self.degree).T, self.coefficients, out=result[part])
        return result

    @cached_property
    def derivatives(self) -> "Factors":
        """The n R partial derivatives in the user's units, feature by feature."""
        n, degree = self.box.n_features, max(self.degree - 1, 0)
        maps = (chebyshev.derivative_map(n, self.degree, (i,)) / self.box.scale[i] for i in range(n))
        return Factors(np.hstack([(D @ self.coefficients)[: basis_size(n, degree)] for D in maps]), degree, self.box)

    def gradient(self, rows: np.ndarray) -> np.ndarray:
        """First derivatives, of shape (n_rows, n, R)."""
        return self.derivatives(rows).reshape(len(rows), self.box.n_features, self.coefficients.shape[1])

    def hessian(self, rows: np.ndarray) -> np.ndarray:
        """Second derivatives, of shape (n_rows, n, n, R)."""
        n = self.box.n_features
        return self.derivatives.derivatives(rows).reshape(len(rows), n, n, self.coefficients.shape[1])
