"""Polynomials with one feature held fixed, as on a face of the unit box."""

from functools import lru_cache

import numpy as np
import scipy.sparse as sp
from numpy.polynomial.chebyshev import chebvander

from sosreg.polynomials.monomials import basis_size, monomial_basis, positions

SIDES = (-1, 1)  # a feature's lower face and its upper one


@lru_cache(maxsize=256)
def restriction(n: int, degree: int, axis: int, z: float) -> sp.csr_array:
    """The map from a polynomial's coefficients to those, in the other n - 1 features, that it has at z on the axis."""
    exponents = monomial_basis(n, degree)
    weights = chebvander(z, degree)[0, exponents[:, axis]]
    places = positions(np.delete(exponents, axis, axis=1))
    shape = basis_size(n - 1, degree), len(exponents)
    return sp.csr_array((weights, (places, np.arange(len(exponents)))), shape=shape)
