import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from numpy.testing import assert_allclose

from sosreg import Box, Polynomial
from sosreg.yconvex import Surplus


def pairs(X, Y):
    return np.hstack([np.repeat(X, len(Y), axis=0), np.tile(Y, (len(X), 1))])


@pytest.mark.parametrize(("x", "y"), [([2], [0, 1]), ([2, 0], [1])])
def test_tables_and_gradients_are_those_of_the_polynomial(build, rng, x, y):
    p = build.polynomial(rng, Box([0, -3, 5], [2, 1, 6]), 4)
    phi = Surplus.from_polynomial(p, x, y)
    X, Y = build.rows(rng, phi.x_box, 5), build.rows(rng, phi.y_box, 7)
    joint = pairs(X, Y)[:, np.argsort(x + y)]
    assert_allclose(phi(X, Y), p(joint).reshape(5, 7), atol=1e-13)
    assert_allclose(phi.swapped()(Y, X), phi(X, Y).T, atol=1e-13)
    assert_allclose(phi.gradient(X, Y), p.gradient(joint)[:, x].reshape(5, 7, -1), atol=1e-12)
    assert_allclose(phi.gradient(X, Y, wrt="y"), p.gradient(joint)[:, y].reshape(5, 7, -1), atol=1e-12)


@pytest.mark.parametrize("n", [1, 3, 20])
def test_inner_product_and_distance_have_their_values_and_constants(build, rng, n):
    x_box, y_box = Box([1] * n, [2] * n), Box([-3] * n, [0.5] * n)
    X, Y = build.rows(rng, x_box, 6), build.rows(rng, y_box, 4)
    inner, distance = Surplus.inner_product(x_box, y_box), Surplus.negative_squared_distance(x_box, y_box)
    assert_allclose(inner(X, Y), X @ Y.T, atol=1e-13)
    assert_allclose(distance(X, Y), -((X[:, None] - Y) ** 2).sum(axis=2))
    assert_allclose([inner.lipschitz(), inner.lipschitz("y"), distance.lipschitz()], np.sqrt(n) * np.array([3, 2, 10]))
    assert inner.semiconvexity() == 0
    assert distance.semiconvexity() == pytest.approx(2)


def test_distance_keeps_its_digits_far_from_the_origin():
    box = Box(1e9, 1e9 + 1)
    assert Surplus.negative_squared_distance(box, box)([1e9 + 0.25], [1e9 + 0.75]) == pytest.approx(-0.25)


@pytest.mark.parametrize("seed", range(6))
def test_constants_bound_a_dense_search_closely(build, seed):
    phi = build.surplus(np.random.default_rng(seed), 2, 1, 2 + seed % 4)
    joint = build.grid(phi.polynomial.box, 31)
    gradient, hessian = phi.polynomial.gradient(joint), phi.polynomial.hessian(joint)
    for wrt, side in ("x", slice(2)), ("y", slice(2, 3)):
        slope = np.linalg.norm(gradient[:, side], axis=1).max()
        bend = max(-np.linalg.eigvalsh(hessian[:, side, side]).min(), 0)
        assert slope <= phi.lipschitz(wrt) <= 1.03 * slope
        assert bend <= phi.semiconvexity(wrt) <= 1.03 * bend + 1e-9


def test_constants_hold_where_there_are_too_many_bernstein_coefficients(build, rng):
    phi = build.surplus(rng, 5, 5, 4)
    joint = build.rows(rng, phi.polynomial.box, 500)
    assert np.linalg.norm(phi.polynomial.gradient(joint)[:, :5], axis=1).max() <= phi.lipschitz()
    assert -np.linalg.eigvalsh(phi.polynomial.hessian(joint)[:, :5, :5]).min() <= phi.semiconvexity()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name(frame):
    a, b, c = sympy.symbols("a b c")
    phi = Surplus.from_sympy(a * c + 10 * b, {a: (0, 5), b: (0, 5)}, {c: (0, 5)})
    table = frame({"c": [3.0], "b": [2.0], "a": [1.0]})
    assert phi(table, table) == pytest.approx(23)
    with pytest.raises(ValueError, match=r"\['a'\] are missing"):
        phi(frame({"b": [1.0], "z": [1.0]}), table)


def test_inner_product_pairs_features_of_the_same_name():
    phi = Surplus.inner_product(Box([0, 0], [9, 9], ["a", "b"]), Box([0, 0], [9, 9], ["b", "a"]))
    assert phi(pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [3], "a": [4]})) == pytest.approx(10)


def test_bad_input_is_named(build):
    phi, p = build.inner(), Polynomial([1, 2, 3], Box([0, 0], [1, 1], ["a", "b"]))
    for call, message in [
        (lambda: phi([1.5], [0.5]), "outside the box"),
        (lambda: phi([0.5], [np.nan]), "NaN"),
        (lambda: phi([[0.5, 0.5]], [0.5]), "Expected rows"),
        (lambda: phi(np.zeros(10**5), np.zeros(10**5)), "GB of memory"),
        (lambda: phi.lipschitz("z"), "wrt"),
        (lambda: Surplus.from_polynomial(p, ["a"], ["a"]), "exactly once"),
        (lambda: Surplus.from_polynomial(p, ["a"], ["c"]), "Unknown feature"),
        (lambda: Surplus.from_polynomial("a * b", ["a"], ["b"]), "Expected a Polynomial"),
        (lambda: Surplus.inner_product(p.box, Box(0, 1)), "equally many"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
