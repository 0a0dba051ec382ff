"""A search of all R^n for a point where a polynomial is negative, by more than the rounding of its floats explains.

Far from the origin, a polynomial's terms cancel and floats see only noise. So wherever a descent ends near zero, the
polynomial is expanded again around that place, exactly, and the descent goes on.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import sympy
from scipy.optimize import minimize

from sosreg.polynomials import chebyshev
from sosreg.polynomials.symbolic import PowerSeries, exact_floats
from sosreg.sos.exact import fractions

STARTS = 6  # and one more for each degree
ZOOMS = 4
CLEARLY_POSITIVE = 1e-10  # of the terms' absolute sum
FARTHEST = 1e6  # in the balanced variables, where a polynomial that falls without end has long been negative
FLOAT_ERROR = sympy.Rational(1, 2**48)  # of each float in the expression: it may come from a few operations


def balance(exponents: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, float]:
    """Logarithms of a unit for each variable, and of a factor, that make nonzero coefficients alike and at most 1."""
    sizes = np.log(np.abs(c))
    logs = np.linalg.lstsq(np.c_[exponents, np.ones(len(c))], sizes)[0][:-1]
    return logs, float((sizes - exponents @ logs).max())


def monomials(points: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """Of shape (points, exponents)."""
    values = np.ones((len(points), len(exponents)))
    for column, powers in zip(points.T, exponents.T):
        values *= np.vander(column, powers.max() + 1, increasing=True)[:, powers]
    return values


def _descend(exponents: np.ndarray, c: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, bool]:
    """A low point from a start in the balanced variables, and whether the polynomial is clearly positive there."""
    exponents, c = exponents[c != 0], c[c != 0]
    logs, shift = balance(exponents, c)
    balanced = c * np.exp(-exponents @ logs - shift)
    lowered = np.maximum(exponents - np.eye(len(start), dtype=int)[:, None], 0)

    def value_and_gradient(t: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = (np.prod(t**lowered, axis=2) * exponents.T) @ balanced
        return monomials(t[None], exponents)[0] @ balanced, slopes

    limits = [(-FARTHEST, FARTHEST)] * len(start)
    options = {"ftol": 1e-18, "gtol": 1e-16, "maxiter": 150}
    found = minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", bounds=limits, options=options)
    size = np.abs(monomials(found.x[None], exponents)[0]) @ np.abs(balanced)
    return found.x * np.exp(-logs), bool(found.fun > CLEARLY_POSITIVE * size)


def _negative_points(series: PowerSeries) -> Iterator[np.ndarray]:
    basis = series.basis
    for start in np.random.default_rng(0).normal(0, 1.5, (STARTS + basis.degree, basis.n_features)):
        center, local = fractions(0 * start), series.coefficients
        for _ in range(ZOOMS):
            with np.errstate(all="ignore"):
                step, is_positive = _descend(basis.exponents, local.astype(float), start)
            if is_positive or not np.isfinite(step).all():
                break
            center = center + fractions(step)
            shifts = [chebyshev.shift_powers(basis.degree, each, Fraction(1)) for each in center]
            local = basis.transform(series.coefficients, shifts)
            if local[0] < 0:
                yield center


def has_dip(expr: sympy.Expr, series: PowerSeries) -> bool:
    """`series` holds the expression's exact coefficients."""
    floats = exact_floats(expr)
    for point in _negative_points(series):
        place = {symbol: sympy.Rational(x.numerator, x.denominator) for symbol, x in zip(series.symbols, point)}
        value = expr.xreplace(floats | place)
        noise = sympy.S.Zero
        for number, exact in floats.items():
            if not exact.is_Integer or abs(exact) > 2**53:
                noise += abs(expr.xreplace(floats | place | {number: exact * (1 + FLOAT_ERROR)}) - value)
        if value < -noise:
            return True
    return False
