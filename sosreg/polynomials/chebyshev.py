"""The orthogonal basis of the library: products T_e(z) = T_e1(z_1) ... T_en(z_n) of Chebyshev polynomials.

Each lies in [-1, 1] on the unit box. One-variable maps are square matrices whose column k is the image of T_k;
they hold exact numbers, and `.astype(float)` rounds them once.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from math import comb

import numpy as np

from sosreg.polynomials.monomials import basis_size, monomial_basis

CHUNK_ENTRIES = 2**18  # a chunk of the design matrix stays in the processor's cache
FEWEST_CHUNK_ROWS = 2048  # below this, the overhead of each call outweighs the cache


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices that cut the rows into pieces suited to a table of that many columns."""
    step = max(CHUNK_ENTRIES // max(width, 1), FEWEST_CHUNK_ROWS)
    return (slice(start, start + step) for start in range(0, n_rows, step))


@lru_cache(maxsize=128)
def _products(n: int, degree: int) -> list[tuple[slice, int, int, slice]]:
    """Steps (target, power, axis, source): a run of the basis is T_power(z_axis) times an earlier run."""
    steps, start = [], 1
    for total in range(1, degree + 1):
        for axis in range(n):
            later = n - axis - 1
            for power in range(total, 0, -1):
                rest = total - power
                count = basis_size(later, rest) - basis_size(later, rest - 1)
                if count:
                    end = basis_size(n, rest)
                    steps.append((slice(start, start + count), power, axis, slice(end - count, end)))
                    start += count
    return steps


def waves(Z: np.ndarray, degree: int) -> np.ndarray:
    """T_k(z) for each k, feature and row of Z, in that order."""
    table = np.empty((max(degree, 1) + 1, *Z.T.shape))
    table[0], table[1] = 1.0, Z.T
    twice = 2 * table[1]
    for k in range(2, degree + 1):
        np.multiply(twice, table[k - 1], out=table[k])
        table[k] -= table[k - 2]
    return table


def design(Z: np.ndarray, degree: int, out: np.ndarray | None = None) -> np.ndarray:
    """All products up to a total degree at the rows of Z, of shape (N, n_rows)."""
    n_rows, n = Z.shape
    table = waves(Z, degree)
    if out is None:
        out = np.empty((basis_size(n, degree), n_rows))
    out[0] = 1.0
    for target, power, axis, source in _products(n, degree):
        np.multiply(out[source], table[power, axis], out=out[target])
    return out


@lru_cache(maxsize=64)
def to_powers(degree: int) -> np.ndarray:
    """The map from Chebyshev coefficients to those of 1, z, z^2, ..."""
    matrix = np.eye(degree + 1, dtype=int).astype(object)
    for k in range(2, degree + 1):
        matrix[:, k] = 2 * np.roll(matrix[:, k - 1], 1) - matrix[:, k - 2]
    return matrix


@lru_cache(maxsize=64)
def from_powers(degree: int) -> np.ndarray:
    """The inverse of `to_powers`."""
    matrix = np.zeros((degree + 1, degree + 1), dtype=object)
    for k in range(degree + 1):
        for i in range(k + 1):
            matrix[abs(k - 2 * i), k] += Fraction(comb(k, i), 2**k)
    return matrix


def shift_powers(degree: int, shift: Fraction, stretch: Fraction) -> np.ndarray:
    """The map from the powers of z to those of u, where z = shift + stretch u."""
    span = range(degree + 1)
    return np.array([[comb(k, i) * shift ** max(k - i, 0) * stretch**i for k in span] for i in span], dtype=object)


@lru_cache(maxsize=256)
def to_user_powers(degree: int, center: Fraction, scale: Fraction) -> np.ndarray:
    """The map from Chebyshev coefficients in z to those of 1, x, x^2, ..., where x = center + scale z."""
    return shift_powers(degree, -center / scale, 1 / scale) @ to_powers(degree)


@lru_cache(maxsize=256)
def substitution(degree: int, shift: Fraction, stretch: Fraction) -> np.ndarray:
    """The map from Chebyshev coefficients in z to those in u, where z = shift + stretch u."""
    return from_powers(degree) @ shift_powers(degree, shift, stretch) @ to_powers(degree)


@lru_cache(maxsize=64)
def differentiation(degree: int) -> np.ndarray:
    """The derivative:  T_k' = 2k (T_{k-1} + T_{k-3} + ...), with the term T_0 halved."""
    i, k = np.indices((degree + 1, degree + 1))
    return ((i < k) & ((k - i) % 2 == 1)) * k * np.where(i, 2, 1)


@lru_cache(maxsize=64)
def at_end(degree: int, side: int) -> np.ndarray:
    """The map to the constant value at z = side, which is -1 or 1."""
    matrix = np.zeros((degree + 1, degree + 1), dtype=object)
    matrix[0] = [side**k for k in range(degree + 1)]
    return matrix


@lru_cache(maxsize=64)
def division(degree: int, side: int) -> np.ndarray:
    """The map from p to q, where p(z) = (1 - side z) q(z) + p(side)."""
    span = range(degree + 1)
    in_powers = np.array([[-(side ** (k - i)) if i < k else 0 for k in span] for i in span], dtype=object)
    return from_powers(degree) @ in_powers @ to_powers(degree)


def product_integrals(degree: int, low: float, high: float) -> np.ndarray:
    """The integral of each T_i T_k from low to high, by Gauss's rule, which is exact."""
    nodes, weights = _gauss_rule(degree + 1)
    radius = (high - low) / 2
    values = waves((low + radius * (nodes + 1))[:, None], degree)[: degree + 1, 0]
    return radius * (values * weights) @ values.T


_gauss_rule = lru_cache(maxsize=64)(np.polynomial.legendre.leggauss)


def _means(powers: np.ndarray) -> np.ndarray:
    """The mean of each T_k over [-1, 1]."""
    return np.divide(1.0, 1.0 - powers**2, out=np.zeros(powers.shape), where=powers % 2 == 0)


@lru_cache(maxsize=64)
def means(n: int, degree: int) -> np.ndarray:
    """The mean of each basis function over the unit box."""
    return _means(monomial_basis(n, degree)).prod(axis=1)
