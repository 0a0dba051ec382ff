"""Bounds on a polynomial over the unit box. It lies between its least and greatest Bernstein coefficients."""

from fractions import Fraction
from functools import lru_cache
from math import comb

import numpy as np

from sosreg.polynomials.chebyshev import shift_powers, to_powers
from sosreg.polynomials.monomials import monomial_basis

MOST_COEFFICIENTS = 20_000  # past this, the tensor of coefficients costs more than a fit


@lru_cache(maxsize=64)
def from_chebyshev(degree: int) -> np.ndarray:
    """The one-variable map from Chebyshev to Bernstein coefficients on [-1, 1]."""
    span = range(degree + 1)
    from_unit_powers = np.array([[Fraction(comb(i, k), comb(degree, k)) for k in span] for i in span])
    return (from_unit_powers @ shift_powers(degree, Fraction(-1), Fraction(2)) @ to_powers(degree)).astype(float)


def tensor(coefficients: np.ndarray, n: int, degree: int) -> np.ndarray:
    """Bernstein coefficients, of shape (..., degree + 1, ..., degree + 1), from Chebyshev ones of shape (..., N)."""
    lead = coefficients.shape[:-1]
    full = np.zeros((*lead, (degree + 1) ** n))
    full[..., monomial_basis(n, degree) @ (degree + 1) ** np.arange(n - 1, -1, -1)] = coefficients
    for _ in range(n):  # convert the first axis and move it to the end
        full = full.reshape(*lead, degree + 1, -1).swapaxes(-1, -2) @ from_chebyshev(degree).T
    return full.reshape(lead + (degree + 1,) * n)


def enclosure(coefficients: np.ndarray, n: int, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper bounds, of shape (...), from Chebyshev coefficients of shape (..., N)."""
    if degree <= 1 or (degree + 1) ** n > MOST_COEFFICIENTS:  # for a plane these bounds are exact
        reach = np.abs(coefficients[..., 1:]).sum(axis=-1)
        return coefficients[..., 0] - reach, coefficients[..., 0] + reach
    values = tensor(coefficients, n, degree).reshape(*coefficients.shape[:-1], -1)
    return values.min(axis=-1), values.max(axis=-1)
