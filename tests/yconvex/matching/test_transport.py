import numpy as np
import ot
import pytest
from numpy.testing import assert_allclose

from sosreg import Box, Polynomial
from sosreg.yconvex import Surplus, transport
from sosreg.yconvex.matching import assignment


def midpoints(n):
    return (np.arange(n) + 0.5) / n


def assert_optimal(phi, X, Y, masses=None, weights=None):
    """A feasible plan whose total equals the potential's bound is optimal."""
    p, q = (np.ones(len(rows)) if w is None else w for rows, w in ((X, weights), (Y, masses)))
    p, q, result = p / p.sum(), q / q.sum(), transport(phi, X, Y, masses, weights)
    assert result.plan.data.min() >= 0
    assert_allclose(result.plan.sum(axis=1), p, rtol=0, atol=1e-12)
    assert_allclose(result.plan.sum(axis=0), q, rtol=0, atol=1e-12)
    assert result.total == pytest.approx(result.plan.multiply(phi(X, Y)).sum(), rel=1e-10)
    assert result.total == pytest.approx(p @ result.potential(X) + q @ result.potential.prices, rel=1e-9)
    return result, p, q


@pytest.mark.parametrize("k", [1, 2, 5])
def test_uniform_types_sort_on_a_line(build, k):
    result, j = transport(build.inner(), midpoints(10_000), midpoints(k)), np.arange(1, k + 1)
    assert result.total == pytest.approx(1 / 3 - 1 / (12 * k**2), rel=1e-12)
    assert_allclose(result.potential.prices, j * (j - 1) / (2 * k**2), atol=1e-4)


def test_the_cubic_surplus_has_its_known_prices(build):
    result = transport(build.cubic(), midpoints(30_000), [0, 1, 2])
    assert result.total == pytest.approx(11 / 6)
    assert_allclose(result.potential.prices, [0, 4 / 9, 26 / 9], atol=2e-4)


def test_a_square_is_cut_along_a_diagonal(build):
    X = np.stack(np.meshgrid(midpoints(200), midpoints(200)), axis=-1).reshape(-1, 2)
    result = transport(build.inner(2), X, [[0, 0], [1, 1]], masses=[1, 7])
    assert result.total == pytest.approx(23 / 24, abs=1e-5)
    assert_allclose(result.potential.prices, [0, 0.5], atol=1e-9)


@pytest.mark.parametrize(("n", "k"), [(1, 1), (1, 5), (7, 30), (200, 200), (3500, 12), (9000, 7)])
def test_the_total_is_that_of_the_network_simplex(build, rng, n, k):
    phi = build.surplus(rng, 2, 2, 4)
    X, Y = build.rows(rng, phi.x_box, n), build.rows(rng, phi.y_box, k)
    result, p, q = assert_optimal(phi, X, Y, rng.random(k), rng.random(n))
    table = phi(X, Y)
    plan = ot.emd(p, q, table.max() - table, numItermax=10**9)
    assert result.total == pytest.approx((plan * table).sum(), rel=1e-9)


@pytest.mark.parametrize("kind", ["grid", "repeats", "half grid", "tails", "masses", "line", "equal"])
def test_awkward_inputs_are_exact_and_leave_a_small_problem(build, rng, monkeypatch, kind):
    n, square, masses, weights = 141**2, Box([0, 0], [1, 1]), None, None
    X, Y = rng.random((n, 2)), build.grid(square, 5)
    match kind:
        case "grid":
            X = build.grid(square, 141)
        case "repeats":
            X, Y = X.round(1), np.vstack([Y, Y[:9]])
        case "half grid":
            X[:, 0] = X[:, 0].round()
        case "tails":
            X, Y = X**12, rng.random((25, 2)) ** 12
        case "masses":
            masses, weights = (rng.random(size) ** 8 * (rng.random(size) < 0.8) for size in (25, n))
        case "line":
            X[:, 1], Y = X[:, 0], rng.random((25, 2))
        case "equal":
            X[:] = 0.5
    sizes, simplex = [], assignment._simplex
    monkeypatch.setattr(assignment, "_simplex", lambda *a, **k: sizes.append(len(a[0])) or simplex(*a, **k))
    assert_optimal(build.inner(2), X, Y, masses, weights)
    assert sum(sizes) < n / 4


def test_the_exact_step_mends_bad_prices(build, rng, monkeypatch):
    monkeypatch.setattr(assignment, "estimate_prices", lambda *_: (rng.normal(size=8), np.full((8, 8), 1e-4)))
    assert_optimal(build.inner(2), rng.random((4000, 2)), rng.random((8, 2)))


@pytest.mark.parametrize("n", [10, 10_000])
def test_without_interaction_every_plan_is_optimal(rng, n):
    phi = Surplus.from_polynomial(Polynomial([1, 2, 3], Box([0, 0], [1, 1])), [0], [1])
    assert_optimal(phi, rng.random(n), rng.random(5))


def test_no_row_chooses_a_point_without_mass(build, rng):
    X, masses = rng.random((300, 2)), np.array([0, 1, 0, 2, 3.0])
    result = assert_optimal(build.inner(2), X, rng.random((5, 2)), masses)[0]
    assert masses[result.potential.choice(X)].all()


@pytest.mark.parametrize(("shift", "unit"), [(0, 1e-12), (0, 1e12), (1e6, 1)])
def test_the_plan_does_not_depend_on_units(build, rng, shift, unit):
    X, Y, ends = rng.random((5000, 2)), rng.random((10, 2)), (shift, shift + unit)
    moved = transport(build.inner(2, ends, ends), shift + unit * X, shift + unit * Y)
    assert abs(moved.plan - transport(build.inner(2), X, Y).plan).sum() < 1e-9


def test_bad_input_is_named(build, rng):
    phi = build.inner()
    for call, message in [
        (lambda: transport(phi, [2], [0]), "outside the box"),
        (lambda: transport(phi, [np.nan], [0]), "NaN"),
        (lambda: transport(phi, [], [0]), "X is empty"),
        (lambda: transport(phi, [0], [0, 1], masses=[1, -1]), "masses must not be negative"),
        (lambda: transport(phi, [0], [0, 1], masses=[0, 0]), "masses is zero"),
        (lambda: transport(phi, [0], [0, 1], masses=[1, np.nan]), "masses must be finite"),
        (lambda: transport(phi, [0], [0, 1], sample_weight=[1, 1]), "sample_weight must hold 1"),
        (lambda: transport(phi, rng.random(50_000), rng.random(50_000)), "GB of memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
