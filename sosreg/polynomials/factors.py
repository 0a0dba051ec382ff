"""Several polynomials on one box:  a_k(x) = sum_e coefficients[e, k] T_e(z),  with z the box mapped to [-1, 1]^n."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.polynomials import chebyshev
from sosreg.polynomials.basis import Basis
from sosreg.polynomials.box import Box
from sosreg.symmetric import entries


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows whose table stays in the cache. Unlike `chebyshev.chunks`, they shrink however wide it is."""
    step = max(chebyshev.CHUNK_ENTRIES // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def padded(coefficients: np.ndarray, size: int) -> np.ndarray:
    """Columns of coefficients in the basis of that size, which has theirs as a prefix."""
    return np.vstack([coefficients, np.zeros((size - len(coefficients), coefficients.shape[1]))])


@dataclass(frozen=True, eq=False)
class Factors:
    """R polynomials in one basis, as the columns of `coefficients`, of shape (N, R)."""

    coefficients: np.ndarray
    basis: Basis
    box: Box

    @property
    def degree(self) -> int:
        return self.basis.degree

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Values at checked rows, of shape (n_rows, R)."""
        result = np.empty((len(rows), self.coefficients.shape[1]))
        for part in chebyshev.chunks(len(rows), len(self.coefficients)):
            Z = self.box.to_unit(np.asfortranarray(rows[part]))
            np.matmul(self.basis.design(Z).T, self.coefficients, out=result[part])
        return result

    @cached_property
    def derivatives(self) -> "Factors":
        """The n R partial derivatives in the user's units, feature by feature."""
        lower = self.basis.lowered()
        kept = self.basis.embedding(lower)
        parts = [(self.basis.derivative((i,)) @ self.coefficients)[kept] / h for i, h in enumerate(self.box.scale)]
        return Factors(np.hstack(parts), lower, self.box)

    def gradient(self, rows: np.ndarray) -> np.ndarray:
        """First derivatives, of shape (n_rows, n, R)."""
        return self.derivatives(rows).reshape(len(rows), self.box.n_features, self.coefficients.shape[1])

    @cached_property
    def _second_derivatives(self) -> tuple["Factors", np.ndarray]:
        """Those on and above the diagonal, so that Hessians are exactly symmetric; and each one's place among them."""
        n, second = self.box.n_features, self.derivatives.derivatives
        a, b, place = entries(n)
        kept = second.coefficients.reshape(second.basis.size, n, n, -1)[:, a, b]
        return Factors(kept.reshape(len(kept), -1), second.basis, self.box), place

    def hessian(self, rows: np.ndarray) -> np.ndarray:
        """Second derivatives, of shape (n_rows, n, n, R)."""
        second, place = self._second_derivatives
        return second(rows).reshape(len(rows), place.max() + 1, self.coefficients.shape[1]).take(place, axis=1)
