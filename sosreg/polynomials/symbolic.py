"""Conversion to and from sympy, in exact arithmetic. No text is ever parsed: a name only labels a symbol."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from sosreg.polynomials import chebyshev
from sosreg.polynomials.box import Box, interval
from sosreg.polynomials.monomials import along_axes, monomial_basis, positions

DUST = 1e-15  # a term that moves the polynomial by less than this share of its size is rounding, and is not shown
DIGITS = 17  # enough to give back each float


def power_coefficients(expr: Any, symbols: Sequence[sympy.Symbol] | None = None) -> tuple[np.ndarray, int, list[Any]]:
    """The exact coefficients of an expression in graded order, with its degree and symbols."""
    if isinstance(expr, sympy.Poly):
        expr = expr.as_expr()
    if not isinstance(expr, sympy.Expr | int | float):
        raise ValueError(f"Expected a sympy expression; got {type(expr).__name__}. Text is never evaluated.")
    expr = sympy.sympify(expr, strict=True)
    if symbols is None:
        symbols = sorted(expr.free_symbols, key=sympy.default_sort_key) or [sympy.Dummy()]
    if unknown := expr.free_symbols - set(symbols):
        raise ValueError(f"The symbols {sorted(map(str, unknown))} have no range; give each a (low, high).")
    try:
        terms = sympy.Poly(expr, *symbols).terms()
        values = [Fraction(c.p, c.q) if c.is_Rational else Fraction(float(c)) for _, c in terms]
    except (sympy.PolynomialError, TypeError, ValueError, OverflowError):
        raise ValueError(f"{expr} is not a polynomial with finite real coefficients.") from None
    exponents = np.array([powers for powers, _ in terms])
    degree = int(exponents.sum(axis=1).max())
    coefficients = np.zeros(len(monomial_basis(len(symbols), degree)), dtype=object)
    coefficients[positions(exponents)] = values
    return coefficients, degree, list(symbols)


def power_expression(coefficients: np.ndarray, exponents: np.ndarray, symbols: Sequence[sympy.Expr]) -> sympy.Expr:
    """The sum of each coefficient times its powers of the symbols."""
    return sympy.Add(
        *(
            sympy.Mul(sympy.Float(float(c), DIGITS), *(s**k for s, k in zip(symbols, powers) if k))
            for c, powers in zip(coefficients, exponents.tolist())
            if c
        )
    )


def box_symbols(box: Box) -> list[sympy.Symbol]:
    return [sympy.Symbol(label) for label in box.labels]


def from_expression(expr: Any, ranges: Mapping[sympy.Symbol, tuple[float, float]]) -> tuple[np.ndarray, Box]:
    """Chebyshev coefficients and their box."""
    if not isinstance(ranges, Mapping) or not ranges or not all(isinstance(s, sympy.Symbol) for s in ranges):
        raise ValueError(f"Give the box as {{sympy symbol: (low, high)}}; got {ranges!r}.")
    lower, upper = zip(*(interval(symbol, ends) for symbol, ends in ranges.items()))
    box = Box(lower, upper, [symbol.name for symbol in ranges])
    powers, degree, _ = power_coefficients(expr, list(ranges))
    maps = [chebyshev.from_powers(degree) @ chebyshev.shift_powers(degree, *line) for line in box.exact_map()]
    return along_axes(powers, degree, maps).astype(float), box


def to_expression(
    coefficients: np.ndarray, degree: int, box: Box, symbols: Sequence[sympy.Symbol] | None
) -> sympy.Expr:
    """Chebyshev coefficients on a box, as an expression in the user's units."""
    if symbols is not None and len(symbols) != box.n_features:
        raise ValueError(f"Give one symbol for each of the features {list(box.labels)}; got {len(symbols)}.")
    maps = [chebyshev.to_user_powers(degree, *line) for line in box.exact_map()]
    powers = along_axes(np.array([Fraction(c) for c in coefficients.tolist()]), degree, maps).astype(float)
    exponents = monomial_basis(box.n_features, degree)
    reach = np.abs(powers) * np.prod((np.abs(box.center) + box.scale) ** exponents, axis=1)
    powers[reach < DUST * np.abs(coefficients).sum()] = 0.0
    return power_expression(powers, exponents, box_symbols(box) if symbols is None else symbols)
