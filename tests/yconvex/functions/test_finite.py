import pickle
import tracemalloc

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax

from sosreg import Box
from sosreg.yconvex import FiniteYConvex, Surplus, transform


def random_function(build, rng, k=12, phi=None):
    phi = phi or build.surplus(rng, 2, 2, 3)
    return FiniteYConvex(phi, build.rows(rng, phi.y_box, k), 0.3 * rng.normal(size=k))


def differences(function, X, step=1e-6):
    return np.stack([(function(X + e) - function(X - e)) / (2 * step) for e in step * np.eye(X.shape[1])], axis=-1)


def test_values_choices_and_weights_match_the_whole_table(build, rng):
    f = random_function(build, rng, 300)
    X = build.rows(rng, f.phi.x_box, 3000)
    table = f.phi(X, f.points) - f.prices
    assert_allclose(f(X), table.max(axis=1), atol=1e-13)
    assert_array_equal(pickle.loads(pickle.dumps(f)).choice(X), table.argmax(axis=1))
    assert_allclose(f.smoothed(7)(X), logsumexp(7 * table, axis=1) / 7, atol=1e-13)
    assert_allclose(f.smoothed(7).weights(X), softmax(7 * table, axis=1), atol=1e-13)
    assert f(X[:0]).shape == (0,)


@pytest.mark.parametrize("tau", [None, 0.5, 20])
def test_derivatives_match_finite_differences(build, rng, tau):
    f = random_function(build, rng)
    X, g = build.rows(rng, f.phi.x_box, 40), f if tau is None else f.smoothed(tau)
    assert_allclose(g.gradient(X), differences(g, X), atol=1e-7)
    assert_allclose(g.hessian(X), differences(g.gradient, X), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tau", [1e-300, 1e-3, 1.0, 1e3, 1e15, 1e308])
def test_smoothing_stays_within_log_k_over_tau(build, rng, tau):
    f = random_function(build, rng)
    X, smooth = build.rows(rng, f.phi.x_box, 200), f.smoothed(tau)
    assert np.all(f(X) <= smooth(X))
    assert np.all(smooth(X) <= f(X) + np.log(12) / tau * (1 + 1e-15))
    if tau >= 1e15:
        assert_allclose(smooth.hessian(X), f.hessian(X), atol=1e-12)


def test_semiconvexity_passes_to_functions_smoothed_or_not(build, rng):
    f = random_function(build, rng)
    K, U, V = f.phi.semiconvexity(), *(build.rows(rng, f.phi.x_box, 2000) for _ in range(2))
    for g in f, f.smoothed(5):
        assert np.all(g((U + V) / 2) <= (g(U) + g(V)) / 2 + K * ((U - V) ** 2).sum(axis=1) / 8 + 1e-12)
        assert np.linalg.eigvalsh(g.hessian(U)).min() >= -K


def test_a_smoothed_function_need_not_be_y_convex():
    """The smoothed function peaks at x = 0, where the only piece of slope 0 is flat and so cannot lie below it."""
    x, y = sympy.symbols("x y")
    phi = Surplus.from_sympy(x * y - 4 * x**2 * y**2, {x: (-1, 1)}, {y: (-1, 1)})
    smooth, X = FiniteYConvex(phi, [-1, 1], [0, 0]).smoothed(1), np.linspace(-1, 1, 401)
    table = phi(X, X)
    envelope = (table - (table - smooth(X)[:, None]).max(axis=0)).max(axis=1)
    assert (smooth(X) - envelope).max() > 0.01


def test_tangents_of_a_parabola_have_the_known_errors(build):
    h, X = 0.25, np.linspace(-1, 1, 1601)
    points = np.arange(-1, 1 + h, h)
    f = FiniteYConvex(build.inner(1, (-1, 1), (-1, 1)), points, points**2 / 2)
    assert (X**2 / 2 - f(X)).max() == pytest.approx(h**2 / 8)
    assert np.abs(f.gradient(X)[:, 0] - X).max() == pytest.approx(h / 2)


@pytest.mark.parametrize("k", [5, 20, 80])
def test_gradients_converge_as_the_root_of_the_error_away_from_the_boundary(build, k):
    phi, X, points = build.inner(1, (-1, 1), (-1, 1)), np.linspace(-1, 1, 4001), np.linspace(-1, 1, k)
    f = FiniteYConvex(phi, points, 0.75 * np.abs(points) ** (4 / 3))  # tangents of x^4 / 4, for which L = 3, K = 0
    error = np.abs(X**4 / 4 - f(X)).max()
    inside = X[np.abs(X) <= 1 - 2 * np.sqrt(error / 3)]
    assert np.abs(f.gradient(inside)[:, 0] - inside**3).max() <= 2 * np.sqrt(3 * error)


@pytest.mark.parametrize("n", [10, 1000, 100_000])
def test_gradients_do_not_converge_uniformly(build, n):
    phi, X = build.inner(1, (-1, 1), (-1, 1)), np.append(np.linspace(-1, 1, 100), 0.5 / n)
    limit, shifted = FiniteYConvex(phi, [-1, 1], [0, 0]), FiniteYConvex(phi, [-1, 1], [-1 / n, 1 / n])
    assert np.abs(shifted(X) - limit(X)).max() == pytest.approx(1 / n)
    assert np.abs(shifted.gradient(X) - limit.gradient(X)).max() == pytest.approx(2)


@pytest.mark.parametrize("t", [0.25, 0.26, 0.5, 1e9])
def test_one_function_has_one_lean_price(build, t):
    f, X = FiniteYConvex(build.inner(), [0, 0.5, 1], [0, t, 0.5]), np.linspace(0, 1, 101)
    assert_allclose(f(X), np.maximum(X - 0.5, 0), atol=1e-15)
    assert f.is_lean() == (t == 0.25)
    assert_allclose(f.lean().prices, [0, 0.25, 0.5], atol=1e-12)


def test_lean_prices_do_not_form_a_convex_set(build):
    first, second, middle = (FiniteYConvex(build.cubic(), [0, 1, 2], r) for r in ([0, 0, 0], [0, 2, 6], [0, 1, 3]))
    assert first.is_lean() and second.is_lean() and not middle.is_lean()
    assert_allclose(middle.lean(1e-10).prices, [0, (5 - np.sqrt(10)) / 2, 3], atol=1e-9)


def test_lean_prices_are_not_convex_on_a_finite_sample_even_for_a_product(build):
    table = build.inner(1, (0, 1), (0, 2))([0, 1], [0, 1, 2])

    def is_lean(prices):
        return np.allclose((table - (table - prices).max(axis=1, keepdims=True)).max(axis=0), prices)

    assert is_lean([0, 0, 0]) and is_lean([0, 1, 2]) and not is_lean([0, 0.5, 1])


@pytest.mark.parametrize("kind", [Surplus.inner_product, Surplus.negative_squared_distance])
def test_lean_prices_form_a_convex_set_for_a_bilinear_interaction(build, rng, kind):
    f = random_function(build, rng, 30, kind(Box([0, 0], [1, 2]), Box([-1, 0], [1, 1])))
    other = FiniteYConvex(f.phi, f.points, rng.normal(size=30))
    assert FiniteYConvex(f.phi, f.points, (f.lean().prices + other.lean().prices) / 2).is_lean()


@pytest.mark.parametrize(("n", "on_grid"), [(1, False), (2, True), (3, False), (4, True), (12, False)])
def test_the_lean_projection_solves_one_linear_program_a_piece(build, rng, n, on_grid):
    points = rng.integers(3, size=(40, n)) / 2 if on_grid else rng.random((40, n))
    prices = (points**2).sum(axis=1) / 2 + 0.1 * rng.integers(3, size=40)
    A, bounds = np.column_stack([points, -np.ones(40)]), [(0, 1)] * n + [(None, None)]
    expected = [-linprog(-row, A_ub=A, b_ub=prices, bounds=bounds).fun for row in A]
    assert_allclose(FiniteYConvex(build.inner(n), points, prices).lean(1e-9).prices, expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_the_lean_projection_has_its_properties(build, seed):
    rng = np.random.default_rng(seed)
    f = random_function(build, rng)
    X, lean = build.grid(f.phi.x_box, 60), f.lean()
    dearer = FiniteYConvex(f.phi, f.points, f.prices + rng.random(12)).lean()
    other = FiniteYConvex(f.phi, f.points, rng.normal(size=12)).lean()
    assert np.all(lean.prices <= f.prices) and not f.is_lean()
    assert_array_equal(lean.lean().prices, lean.prices)
    assert_allclose(lean(X), f(X), atol=1e-12)
    assert np.all(lean.prices <= dearer.prices + 1e-4)
    assert_allclose(transform(f.phi, f, f.points).upper, lean.prices, atol=1e-4)
    assert FiniteYConvex(f.phi, f.points, lean.prices + 3).is_lean(1e-5)
    assert FiniteYConvex(f.phi, f.points, np.maximum(lean.prices, other.prices)).is_lean(1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_leanness_does_not_depend_on_units(build, unit):
    phi = build.inner(1, (0, unit))
    assert FiniteYConvex(phi, [0, 0.5, 1], unit * np.array([0, 0.25, 0.5])).is_lean()
    assert not FiniteYConvex(phi, [0, 0.5, 1], unit * np.array([0, 0.251, 0.5])).is_lean()


def test_a_million_rows_against_a_thousand_points_need_little_memory(build, rng):
    f = random_function(build, rng, 1000, build.inner(2))
    X = rng.random((10**6, 2))
    tracemalloc.start()
    values = f(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert_allclose(values[-5:], (X[-5:] @ f.points.T - f.prices).max(axis=1))


def test_bad_input_is_named(build):
    phi = build.inner()
    for call, message in [
        (lambda: FiniteYConvex(phi, [2], [0]), "Keep points inside"),
        (lambda: FiniteYConvex(phi, [], []), "empty"),
        (lambda: FiniteYConvex(phi, [0, 1], [0]), "prices must hold 2"),
        (lambda: FiniteYConvex(phi, [0], [np.nan]), "NaN"),
        (lambda: FiniteYConvex(np.dot, [0], [0]), "must be a Surplus"),
        (lambda: FiniteYConvex(phi, [0], [0])([-1]), "outside the box"),
        (lambda: FiniteYConvex(phi, [0], [0]).smoothed(0), "tau"),
        (lambda: FiniteYConvex(phi, [0], [0]).lean(-1), "tol"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
