"""From coefficients to sympy expressions that keep their digits when they are evaluated in floats.

Terms that are far larger than their sum cancel. So a polynomial is written in the first of these forms whose terms are
not much larger than its Chebyshev coefficients:

    powers of x,        powers of (x - center),        T_k(z) = 2^(k - 1) prod_j (z - root_j).
"""

from collections.abc import Sequence
from fractions import Fraction
from math import floor, log10

import numpy as np
import sympy

from sosreg.polynomials import chebyshev
from sosreg.polynomials.basis import Basis
from sosreg.polynomials.box import Box

DIGITS = 17  # enough to give back each float
DUST = 1e-15  # a term that moves the polynomial by less than this share of its size is rounding, and is not shown
MOST_CANCELLATION = 1e3  # so that about 13 digits are left
LARGEST_DECADE = 150  # of a power; with the coefficient that makes up for it, it stays far from overflow


def number(value: float) -> sympy.Float:
    return sympy.Float(float(value), DIGITS)


def times(factor: float, expr: sympy.Expr) -> sympy.Expr:
    """The product, kept whole: sympy would multiply out  a (x - center),  and the two parts would cancel."""
    return sympy.Mul(number(factor), expr, evaluate=not expr.is_Add)


def box_symbols(box: Box) -> list[sympy.Symbol]:
    return [sympy.Symbol(label) for label in box.labels]


def combination(coefficients: np.ndarray, exponents: np.ndarray, tables: Sequence[Sequence[sympy.Expr]]) -> sympy.Expr:
    """The sum of each coefficient times, for each feature, the entry of its table that the exponent picks."""
    terms = []
    for coefficient, powers in zip(coefficients, exponents.tolist()):
        if coefficient:
            terms.append(times(coefficient, sympy.Mul(*(table[k] for table, k in zip(tables, powers) if k))))
    return sympy.Add(*terms)


def power_expression(coefficients: np.ndarray, exponents: np.ndarray, symbols: Sequence[sympy.Expr]) -> sympy.Expr:
    """The sum of each coefficient times its powers of the symbols."""
    degree = int(exponents.max(initial=0))
    return combination(coefficients, exponents, [[symbol**k for k in range(degree + 1)] for symbol in symbols])


def _round_centers(box: Box) -> np.ndarray:
    """Short numbers near the middle of each range."""
    return np.array([round(center, 1 - floor(log10(h))) for center, h in zip(box.center.tolist(), box.scale.tolist())])


def _powers_around(origin: np.ndarray, c: np.ndarray, basis: Basis, box: Box) -> np.ndarray | None:
    """The coefficients of the powers of x - origin, or None if those terms would cancel or overflow."""
    reach = np.abs(box.center - origin) + box.scale
    if basis.degree * np.abs(np.log10(reach)).max() > LARGEST_DECADE:
        return None
    lines = zip(box.exact_map(), map(Fraction, origin.tolist()))
    maps = [chebyshev.to_user_powers(basis.degree, center - start, scale) for (center, scale), start in lines]
    if c.dtype != object:
        maps = [each.astype(float) for each in maps]
    powers, size = basis.transform(c, maps).astype(float), float(np.abs(c).sum())
    terms = np.abs(powers) * np.prod(reach**basis.exponents, axis=1)
    return np.where(terms < DUST * size, 0.0, powers) if terms.sum() <= MOST_CANCELLATION * size else None


def unit_variable(variable: sympy.Expr, box: Box, axis: int) -> sympy.Expr:
    """z, as `Box.to_unit` computes it."""
    low, high = box.lower[axis], box.upper[axis]
    return times(1 / box.scale[axis], variable - number(low)) - int(high > low)


def _chebyshev_products(z: sympy.Expr, degree: int) -> list[sympy.Expr]:
    table = [sympy.S.One, z]
    for k in range(2, degree + 1):
        roots = np.cos(np.pi * (np.arange(k) + 0.5) / k)
        table.append(sympy.Mul(2 ** (k - 1), *(z - number(root) for root in roots)))
    return table


def to_expression(c: np.ndarray, basis: Basis, box: Box, variables: Sequence[sympy.Expr]) -> sympy.Expr:
    """Chebyshev coefficients on a box, in a variable for each feature. Exact ones are rounded only at the end."""
    for origin in np.zeros(box.n_features), _round_centers(box):
        powers = _powers_around(origin, c, basis, box)
        if powers is not None:
            shifted = [x - number(start) if start else x for x, start in zip(variables, origin)]
            return power_expression(powers, basis.exponents, shifted)
    tables = [_chebyshev_products(unit_variable(x, box, a), basis.degree) for a, x in enumerate(variables)]
    return combination(c, basis.exponents, tables)
