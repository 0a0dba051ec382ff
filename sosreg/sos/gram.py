"""The Gram-matrix encoder: the linear map from Q to the coefficients of b' Q b.

Putinar's certificate of order r on the unit box is  b_0' Q_0 b_0 + sum_j (1 - z_j^2) b_j' Q_j b_j.  Here b_0 is
the Chebyshev basis to degree r, and b_j is that basis to degree r - 1, of the second kind in z_j. With z = cos(t),
T_k = cos(kt) and sqrt(1 - z^2) U_k = sin((k + 1)t), so every product is a short sum of cosines with weights +-1/2^i.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from sosreg.limits import require_memory
from sosreg.polynomials.monomials import basis_size, monomial_basis, positions


def _product_map(basis: np.ndarray, degree: int, cosines: bool, sine_axis: int | None = None) -> sp.csr_array:
    """The map from vec(Q) to coefficients up to the degree, for a basis of monomials or of cosines."""
    size, n = basis.shape
    columns = np.arange(size * size)
    exponents, weights = (basis[:, None] + basis).reshape(-1, n), np.ones(size * size)
    for axis in range(n if cosines else 0):
        left, right = basis[columns // size, axis], basis[columns % size, axis]
        split = (left * right > 0) | (axis == sine_axis)
        weights[split] /= 2
        differences, halves = exponents[split], weights[split]
        differences[:, axis] = np.abs(left - right)[split]
        if axis == sine_axis:
            exponents[:, axis] += 2
            weights = -weights
        columns = np.concatenate([columns, columns[split]])
        exponents, weights = np.concatenate([exponents, differences]), np.concatenate([weights, halves])
    return sp.csr_array((weights, (positions(exponents), columns)), shape=(basis_size(n, degree), size * size))


def gram_map(basis: ArrayLike) -> sp.csr_array:
    """The sparse matrix that takes ``Q.ravel()`` to the coefficients of ``b' Q b``.

    Parameters
    ----------
    basis : array-like of shape (k, n_features)
        The exponents of the monomials b, such as `monomial_basis` returns.

    Returns
    -------
    sparse array with k * k columns. Its rows follow ``monomial_basis(n_features, 2 * degree of the basis)``.
    """
    exponents = np.asarray(basis)
    if exponents.ndim != 2 or not exponents.size or exponents.dtype.kind not in "iu" or exponents.min() < 0:
        raise ValueError("A basis is a table of whole exponents, 0 or more, with one row a monomial.")
    (size, n), degree = exponents.shape, 2 * int(exponents.sum(axis=1).max())
    needed = 32 * size**2 * (n + 1) + 8 * basis_size(n, degree)
    require_memory(needed, f"The Gram map of {size:,} monomials", "Lower the degree or use fewer features")
    return _product_map(exponents.astype(np.intp), degree, cosines=False)


@dataclass(frozen=True)
class Putinar:
    """Putinar's certificates of one order in n features. Nothing large is built until it is asked for."""

    n: int
    order: int

    @cached_property
    def dimensions(self) -> list[tuple[int, int]]:
        """The count and size of the Gram matrices in each stack: Q_0, then the Q_j."""
        return [(count, basis_size(self.n, degree)) for count, degree in self._degrees]

    @property
    def _degrees(self) -> list[tuple[int, int]]:
        return [(1, self.order)] + [(self.n, self.order - 1)] * (self.order > 0)

    @cached_property
    def bases(self) -> list[tuple[np.ndarray, list[int | None]]]:
        """For each stack, its exponents and the feature j of each multiplier."""
        multipliers: list[list[int | None]] = [[None], list(range(self.n))]
        return [(monomial_basis(self.n, degree), axes) for (_, degree), axes in zip(self._degrees, multipliers)]

    @cached_property
    def plain_maps(self) -> list[sp.csr_array]:
        """For each stack, the exact map to Chebyshev coefficients."""
        return [
            sp.hstack([_product_map(basis, 2 * self.order, True, j) for j in axes], format="csr")
            for basis, axes in self.bases
        ]


@lru_cache(maxsize=64)
def putinar(n: int, order: int) -> Putinar:
    return Putinar(n, order)
