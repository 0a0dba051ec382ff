import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from sosreg import Box, Polynomial
from sosreg.yconvex import FiniteYConvex, Surplus, transform


def test_the_conjugate_of_a_quartic(build):
    found = transform(build.inner(1, (-1, 1), (0, 2)), build.of_x(lambda x: x**4 / 4), [1 / 8, 2], tol=1e-12)
    assert np.all(found.lower <= [3 / 64, 7 / 4]) and np.all(found.upper >= [3 / 64, 7 / 4])
    assert np.all(found.upper - found.lower <= 1e-12)
    assert_allclose(found.maximizers[:, 0], [0.5, 1], atol=1e-5)


def test_the_double_transform_of_a_double_well_is_flat(build):
    phi, Y = build.inner(1, (-2, 2), (-3, 3)), np.linspace(-3, 3, 61)
    prices = transform(phi, build.of_x(lambda x: (x**2 - 1) ** 2, -2, 2), Y).upper
    assert_allclose(FiniteYConvex(phi, Y, prices)(np.linspace(-1, 1, 41)), 0, atol=1e-7)


@pytest.mark.parametrize(("top", "profit", "inputs"), [(5, 19 / 3, (8 / 3, 7 / 3)), (2, 6, (2, 2))])
def test_the_profit_of_a_quadratic_technology(top, profit, inputs):
    K, L = sympy.symbols("K L")
    cost = Polynomial.from_sympy(-(4 * K + 3 * L - K**2 - L**2 + K * L), {L: (0, 9), K: (0, 9)})
    phi = Surplus.inner_product(Box([0, 0], [top, top], ["K", "L"]), Box([-2, -2], [0, 0]))
    found = transform(phi, cost, [[-1, -1]])
    assert_allclose([found.lower, found.upper], profit)
    assert_allclose(found.maximizers[0], inputs)


def test_a_concave_quadratic_in_many_features_needs_one_cell(build, rng):
    symbols, root = sympy.symbols("x:8"), rng.normal(size=(8, 8))
    Q, best = root @ root.T + np.eye(8), rng.uniform(-0.5, 0.5, (5, 8))
    g = Polynomial.from_sympy(np.array(symbols) @ Q @ np.array(symbols) / 2, dict.fromkeys(symbols, (-1, 1)))
    found = transform(build.inner(8, (-1, 1), (-50, 50)), g, best @ Q, tol=1e-9, max_cells=1)
    assert_allclose(found.maximizers, best, atol=1e-8)


@pytest.mark.parametrize("kind", ["polynomial", "finite", "lipschitz", "plain"])
@pytest.mark.parametrize("seed", range(6))
def test_brackets_contain_a_dense_search(build, kind, seed):
    rng, nx = np.random.default_rng(seed), 1 + seed % 3
    phi = build.surplus(rng, nx, 2, 3 + seed % 2)
    X, Y = build.grid(phi.x_box, [4001, 151, 31][nx - 1]), build.rows(rng, phi.y_box, 8)
    g, options = build.polynomial(rng, phi.x_box, 5), {"tol": 1e-7}
    if kind == "finite":
        g = FiniteYConvex(phi, build.rows(rng, phi.y_box, 15), 0.2 * rng.normal(size=15))
    elif kind != "polynomial":
        g, options = lambda X: np.abs(np.sin(3 * X)).sum(axis=1), {"lipschitz": 3 * np.sqrt(nx)}
    found = transform(phi, g, Y, **({} if kind == "plain" else options))
    dense = (phi(X, Y) - g(X)[:, None]).max(axis=0)
    assert np.all(dense <= found.upper) and np.all(found.lower <= found.upper)
    assert_allclose(found.lower, np.diag(phi(found.maximizers, Y)) - g(found.maximizers), atol=1e-10)
    assert np.all(found.upper - found.lower <= options.get("tol", np.inf))
    assert np.isinf(found.upper).all() == (kind == "plain")


def test_a_lipschitz_constant_finds_a_spike_that_sampling_misses(build):
    found = transform(build.inner(), lambda X: -np.maximum(1 - 1e5 * np.abs(X[:, 0] - 0.3), 0), [0.5], 1e5, 0.1, 10**6)
    assert 1.05 <= found.lower[0] <= 1.15 <= found.upper[0]


def test_a_constant_feature_stays_where_it_is(build):
    box = Box([0, 3], [1, 3])
    found = transform(Surplus.inner_product(box, box), Polynomial([0.0], box), [[0.5, 3]])
    assert_allclose([found.lower, found.upper], 9.5)
    assert_allclose(found.maximizers, [[1, 3]])


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_default_brackets_do_not_depend_on_units(build, unit):
    phi, g = build.inner(1, (-unit, unit), (0, 2)), build.of_x(lambda x: x**4 / 4 / unit**3, -unit, unit)
    found = transform(phi, g, [1 / 8])
    assert_allclose([found.lower, found.upper], 3 / 64 * unit, rtol=1e-7)


def test_bad_input_is_named(build):
    phi, g = build.inner(), build.of_x(lambda x: x**6)
    for call, message in [
        (lambda: transform(phi, g, [3]), "outside the box"),
        (lambda: transform(phi, g, [0.5], tol=1e-30), "below the rounding error"),
        (lambda: transform(phi, g, [0.5], tol=1e-9, max_cells=2), "budget of 2 cells"),
        (lambda: transform(phi, np.sin, [0.5], lipschitz=9, tol=1e-12, max_cells=500), "budget of 500 cells"),
        (lambda: transform(phi, np.sin, [0.5], tol=0.1), "Give lipschitz"),
        (lambda: transform(phi, np.sin, [0.5], lipschitz=0.1), "not Lipschitz"),
        (lambda: transform(phi, lambda X: X[:, 0] * np.nan, [0.5]), "values of g must be finite"),
        (lambda: transform(phi, "x ** 2", [0.5]), "g must be"),
        (lambda: transform(phi, build.of_x(lambda x: x, 0, 0.5), [0.5]), "must cover"),
        (lambda: transform(build.inner(2), g, [[0, 0]]), "g has the features"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
