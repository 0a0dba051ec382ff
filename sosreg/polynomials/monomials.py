"""Exponent vectors in graded order, which index every basis in the library.

The order is by total degree, then by falling powers of the first feature, of the second, and so on:
1, x, y, x^2, xy, y^2, ...  So the basis to a lower degree is a prefix of the basis to a higher one.
"""

from functools import lru_cache
from itertools import chain, combinations_with_replacement
from math import comb

import numpy as np

from sosreg.checks import whole
from sosreg.limits import require_memory


def basis_size(n_features: int, degree: int) -> int:
    """The number of monomials up to the degree; 0 for a negative one."""
    return comb(n_features + degree, degree) if degree >= 0 else 0


def monomial_basis(n_features: int, degree: int) -> np.ndarray:
    """The exponents of all monomials up to a total degree, one a row, in graded order.

    Returns
    -------
    read-only ndarray of shape (comb(n_features + degree, degree), n_features)
    """
    return _exponents(whole("n_features", n_features, 0), whole("degree", degree, 0))


@lru_cache(maxsize=128)
def _exponents(n: int, degree: int) -> np.ndarray:
    size = basis_size(n, degree)
    require_memory(16 * size * (n + degree), f"A basis of {size:,} monomials", "Lower the degree or use fewer features")
    # A monomial is a choice of `degree` factors among 1, x_1, ..., x_n.
    picks = np.fromiter(chain.from_iterable(combinations_with_replacement(range(n + 1), degree)), dtype=np.intp)
    cells = np.repeat(np.arange(size) * (n + 1), degree) + picks
    exponents = np.bincount(cells, minlength=size * (n + 1)).reshape(size, n + 1)[:, 1:].copy()
    exponents.flags.writeable = False
    return exponents


def positions(exponents: np.ndarray) -> np.ndarray:
    """The place of each exponent vector (along the last axis) in graded order."""
    n = exponents.shape[-1]
    tails = np.cumsum(exponents[..., ::-1], axis=-1)
    top = int(tails.max(initial=0))
    # Each tail of k exponents is preceded by all tails of that length and a lower degree.
    before = np.array([[basis_size(k, t - 1) for t in range(top + 1)] for k in range(1, n + 1)], dtype=np.intp)
    return before.reshape(n, top + 1)[np.arange(n), tails].sum(axis=-1)
