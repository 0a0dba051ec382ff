import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from sosreg import Box, Polynomial
from sosreg.yconvex import FiniteYConvex, approximate, as_yconvex, transform


def envelope(phi, g, X, Y):
    """A lower bound on g's envelope at X, close where Y is dense."""
    return FiniteYConvex(phi, Y, transform(phi, g, Y).upper)(X)


@pytest.mark.parametrize("options", [{"n_points": 1}, {"n_points": 40}, {"tol": 0.02}])
@pytest.mark.parametrize("seed", range(4))
def test_the_error_bound_contains_a_dense_search(build, seed, options):
    rng, nx, ny = np.random.default_rng(seed), 1 + seed % 2, 1 + seed // 2
    phi = build.surplus(rng, nx, ny, 3)
    g, X = build.polynomial(rng, phi.x_box, 4), build.grid(phi.x_box, [801, 61][nx - 1])
    result = approximate(phi, g, **options)
    values = result.function(X)
    assert np.all(values <= g(X))
    assert (envelope(phi, g, X, build.grid(phi.y_box, [401, 25][ny - 1])) - values).max() <= result.error_bound
    assert result.error_bound <= options.get("tol", np.inf)
    assert len(result.function.points) <= options.get("n_points", np.inf)


def test_the_bound_for_a_parabola_is_the_true_error(build):
    result = approximate(build.inner(1, (-1, 1), (-1, 1)), build.of_x(lambda x: x**2 / 2), n_points=17)
    assert result.error_bound == pytest.approx((1 / 8) ** 2 / 8)


def test_the_envelope_of_a_double_well_is_its_convex_hull(build):
    g, X = build.of_x(lambda x: (x**2 - 1) ** 2, -2, 2), np.linspace(-2, 2, 801)
    result = approximate(build.inner(1, (-2, 2), (-24, 25)), g, tol=1e-3)
    gap = np.where(np.abs(X) < 1, 0, g(X)) - result.function(X)
    assert 0 <= gap.min() <= gap.max() <= result.error_bound <= 1e-3


def test_a_lipschitz_callable_meets_its_tolerance(build):
    X = np.linspace(-1, 1, 801)
    result = approximate(build.inner(1, (-1, 1), (-2, 2)), np.cosh, tol=1e-3, lipschitz=1.2)
    gap = np.cosh(X) - result.function(X)
    assert 0 <= gap.min() <= gap.max() <= result.error_bound <= 1e-3


def test_a_net_of_points_errs_by_at_most_twice_lipschitz_times_its_radius(build, rng):
    phi = build.surplus(rng, 2, 1, 3)
    f = FiniteYConvex(phi, build.rows(rng, phi.y_box, 30), 0.05 * rng.normal(size=30))
    X, net = build.grid(phi.x_box, 60), build.grid(phi.y_box, 9)
    gap = f(X) - envelope(phi, f, X, net)
    assert 0 <= gap.min() <= gap.max() <= phi.lipschitz("y") * (net[1, 0] - net[0, 0])


@pytest.mark.parametrize("seed", range(8))
def test_any_polynomial_is_y_convex_within_the_bound(build, seed):
    rng, n = np.random.default_rng(seed), [1, 2, 3, 7][seed % 4]
    p = build.polynomial(rng, Box(-rng.random(n), 10 ** rng.uniform(-2, 2, n)), [5, 4, 3, 2, 0, 1, 4, 3][seed])
    result, X = as_yconvex(p, n_points=100), np.vstack([build.rows(rng, p.box, 20_000), build.grid(p.box, 3)])
    gap = p(X) - result.function(X)
    assert 0 <= gap.min() <= gap.max() <= result.error_bound
    assert len(result.function.points) <= 100


def test_a_convex_polynomial_needs_only_planes(build):
    x, y = sympy.symbols("x y")
    p = Polynomial.from_sympy((x + y) ** 4 + x**2 + y**2, {x: (-1, 1), y: (0, 2)})
    result = as_yconvex(p, tol=0.05)
    assert result.error_bound <= 0.05
    assert result.function.phi.semiconvexity() == 0


def test_the_bound_on_a_smooth_fit_is_small_and_free_of_units(build, rng):
    Z = rng.uniform(-1, 1, (2000, 2))
    y = np.sin(2 * Z[:, 0]) * np.cos(Z[:, 1]) + np.log(2 + Z.sum(axis=1) / 2)
    basis = np.column_stack([Polynomial(e, Box([-1, -1], [1, 1]))(Z) for e in np.eye(28)])
    coefficients = np.linalg.lstsq(basis, y)[0]
    plain = as_yconvex(Polynomial(coefficients, Box([-1, -1], [1, 1])), n_points=400)
    moved = as_yconvex(Polynomial(1e6 * coefficients, Box([1e7, 0], [1e7 + 1, 1e-6])), n_points=400)
    assert plain.error_bound < 0.02 * np.ptp(y)
    assert_allclose(moved.error_bound, 1e6 * plain.error_bound, rtol=1e-5)


def test_bad_input_is_named(build):
    phi, g = build.inner(), build.of_x(lambda x: x**2)
    for call, message in [
        (lambda: approximate(phi, g, n_points=5, tol=1e-6), "budget of 5 points"),
        (lambda: as_yconvex(g, n_points=5, tol=1e-6), "budget of 5 points"),
        (lambda: as_yconvex(g, tol=1e-12), "budget of 20,000 points"),
        (lambda: approximate(phi, g, n_points=0), "n_points"),
        (lambda: approximate(phi, g, n_points=10**10), "GB of memory"),
        (lambda: approximate(phi, np.sin), "Give lipschitz"),
        (lambda: as_yconvex(np.sin), "Expected a Polynomial"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
