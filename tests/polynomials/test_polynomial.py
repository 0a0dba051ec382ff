from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy

from sosreg import Box, Polynomial, monomial_basis
from sosreg.polynomials import Basis, chebyshev
from sosreg.polynomials.monomials import positions

x, y, w = sympy.symbols("x y w")
EXPR = 3 * x**3 * y - 2 * y**2 * w + x * w - 7
RANGES = {x: (-1, 2), y: (0.5, 3), w: (10, 11)}
ROWS = np.random.default_rng(0).uniform([-1, 0.5, 10], [2, 3, 11], (40, 3))


def at_rows(expr):
    return np.broadcast_to(sympy.lambdify([x, y, w], expr)(*ROWS.T), len(ROWS))


@pytest.mark.parametrize(("n", "degree"), [(1, 5), (3, 4), (5, 2), (2, 0)])
def test_basis_lists_each_monomial_once_in_graded_order(n, degree):
    expected = [e for e in product(range(degree + 1), repeat=n) if sum(e) <= degree]
    expected.sort(key=lambda e: (sum(e), [-k for k in e]))
    assert list(map(tuple, monomial_basis(n, degree))) == expected
    assert positions(monomial_basis(n, degree)).tolist() == list(range(len(expected)))


def test_a_huge_basis_is_refused():
    with pytest.raises(ValueError, match="GB"):
        monomial_basis(100, 10)


def test_design_is_a_product_of_cosines():
    Z = np.random.default_rng(1).uniform(-1, 1, (9, 3))
    expected = np.cos(monomial_basis(3, 5)[:, None, :] * np.arccos(Z)).prod(axis=2)
    np.testing.assert_allclose(chebyshev.design(Z, 5), expected, atol=1e-13)


def test_values_and_derivatives_match_sympy():
    p = Polynomial.from_sympy(EXPR, RANGES)
    np.testing.assert_allclose(p(ROWS), at_rows(EXPR), atol=1e-11)
    for i, a in enumerate(RANGES):
        np.testing.assert_allclose(p.gradient(ROWS)[:, i], at_rows(EXPR.diff(a)), atol=1e-11)
        for j, b in enumerate(RANGES):
            np.testing.assert_allclose(p.hessian(ROWS)[:, i, j], at_rows(EXPR.diff(a, b)), atol=1e-11)


def test_sympy_round_trip_and_change_of_box_keep_the_function():
    p = Polynomial.from_sympy(EXPR, RANGES)
    np.testing.assert_allclose(at_rows(p.to_sympy()), at_rows(EXPR), atol=1e-10)
    np.testing.assert_allclose(p.on(p.box.replace({"x": (0, 1)}))(ROWS), at_rows(EXPR), atol=1e-10)


def test_enclosure_contains_the_values():
    low, high = Polynomial.from_sympy(EXPR, RANGES).enclosure()
    assert low <= at_rows(EXPR).min() < at_rows(EXPR).max() <= high
    assert Polynomial.from_sympy(x * y, {x: (1, 2), y: (-1, 3)}).enclosure() == pytest.approx((-2, 6))


def test_curvature_form_is_the_mean_squared_hessian():
    expr = x**4 + x * y**2
    c = Polynomial.from_sympy(expr, {x: (-1, 1), y: (-1, 1)}).coefficients
    squared = sum(entry**2 for entry in sympy.hessian(expr, [x, y]))
    expected = sympy.integrate(squared, (x, -1, 1), (y, -1, 1)) / 4
    assert c @ Basis.full(2, 4).penalty() @ c == pytest.approx(float(expected))


def test_frames_are_matched_by_name():
    p = Polynomial.from_sympy(EXPR, RANGES)
    frame = pd.DataFrame(ROWS, columns=["x", "y", "w"])
    np.testing.assert_array_equal(p(frame[["w", "x", "y"]]), p(ROWS))
    with pytest.raises(ValueError, match="missing"):
        p(frame.rename(columns={"x": "z"}))


@pytest.mark.parametrize("expr", ["x + 1", sympy.sin(x), 1 / x, x + y, sympy.I * x])
def test_text_and_other_functions_are_refused(expr):
    with pytest.raises(ValueError):
        Polynomial.from_sympy(expr, {x: (1, 2)})


@pytest.mark.parametrize(("lower", "upper"), [([1], [0]), ([0, 0], [1]), ([0], [np.inf]), ([np.nan], [1])])
def test_bad_boxes_are_refused(lower, upper):
    with pytest.raises(ValueError, match="box"):
        Box(lower, upper)
