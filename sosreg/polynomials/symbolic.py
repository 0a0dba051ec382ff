"""From sympy expressions to coefficients, in exact arithmetic. No text is ever parsed: a name only labels a symbol."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import sympy

from sosreg.polynomials import chebyshev
from sosreg.polynomials.basis import Basis
from sosreg.polynomials.box import Box, interval

IRRATIONAL_DIGITS = 200  # of a coefficient such as pi: enough to outlast any cancellation that floats could follow


class PowerSeries(NamedTuple):
    """Exact coefficients of the monomials that the basis's exponents stand for."""

    coefficients: np.ndarray
    basis: Basis
    symbols: list[sympy.Symbol]


def as_expression(expr: Any) -> sympy.Expr:
    if isinstance(expr, sympy.Poly):
        expr = expr.as_expr()
    if not isinstance(expr, sympy.Expr | int | float):
        raise ValueError(f"Expected a sympy expression; got {type(expr).__name__}. Text is never evaluated.")
    return sympy.sympify(expr, strict=True)


def exact_floats(expr: sympy.Expr) -> dict[sympy.Float, sympy.Rational]:
    """Each float in the expression, as the fraction that it is."""
    return {number: sympy.Rational(number) for number in expr.atoms(sympy.Float)}


def _fraction(number: sympy.Expr) -> Fraction:
    rational = number if number.is_Rational else sympy.Rational(number.evalf(IRRATIONAL_DIGITS))
    return Fraction(rational.p, rational.q)


def power_series(expr: Any, symbols: Sequence[sympy.Symbol] | None = None) -> PowerSeries:
    expr = as_expression(expr)
    if symbols is None:
        symbols = sorted(expr.free_symbols, key=sympy.default_sort_key) or [sympy.Dummy()]
    if unknown := expr.free_symbols - set(symbols):
        raise ValueError(f"The symbols {sorted(map(str, unknown))} have no range; give each a (low, high).")
    try:
        # One float would make sympy expand everything in floating point.
        terms = sympy.Poly(expr.xreplace(exact_floats(expr)), *symbols).terms()
        values = [_fraction(value) for _, value in terms]
        np.array(values, dtype=float)
    except (sympy.PolynomialError, TypeError, ValueError, OverflowError):
        raise ValueError(f"{expr} is not a polynomial with finite real coefficients.") from None
    exponents = np.array([powers for powers, _ in terms])
    basis = Basis.full(len(symbols), int(exponents.sum(axis=1).max()))
    coefficients = np.zeros(len(basis.exponents), dtype=object)
    coefficients[basis.places(exponents)] = values
    return PowerSeries(coefficients, basis, list(symbols))


def from_expression(expr: Any, ranges: Mapping[sympy.Symbol, tuple[float, float]]) -> tuple[np.ndarray, Box]:
    """Chebyshev coefficients and their box."""
    if not isinstance(ranges, Mapping) or not ranges or not all(isinstance(s, sympy.Symbol) for s in ranges):
        raise ValueError(f"Give the box as {{sympy symbol: (low, high)}}; got {ranges!r}.")
    lower, upper = zip(*(interval(symbol, ends) for symbol, ends in ranges.items()))
    box = Box(lower, upper, [symbol.name for symbol in ranges])
    powers, basis, _ = power_series(expr, list(ranges))
    back = chebyshev.from_powers(basis.degree)
    maps = [back @ chebyshev.shift_powers(basis.degree, center, scale) for center, scale in box.exact_map()]
    return basis.transform(powers, maps).astype(float), box
