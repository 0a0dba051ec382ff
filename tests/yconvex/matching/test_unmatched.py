import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

from sosreg.yconvex import FiniteYConvex, Surplus, transport
from sosreg.yconvex.matching import assignment


def assert_stable(phi, X, Y, masses, weights):
    """A plan within the counts, whose total is paid out in earnings that no pair or single can better, is optimal."""
    market = transport(phi, X, Y, masses, weights, unmatched=True)
    wages, profits, table = market.potential(X), market.potential.prices, phi(X, Y)
    assert market.plan.min() >= 0 and wages.min() >= 0 and profits.min() >= 0
    assert (market.plan.sum(axis=1) <= weights + 1e-9).all() and (market.plan.sum(axis=0) <= masses + 1e-9).all()
    assert (wages[:, None] + profits >= table - 1e-12).all()
    assert market.total == pytest.approx(market.plan.multiply(table).sum(), rel=1e-10)
    assert market.total == pytest.approx(weights @ wages + masses @ profits, rel=1e-9)
    return market


def test_of_three_workers_the_weakest_gets_neither_of_two_jobs(build):
    workers = [0.2, 0.5, 0.9]
    market = transport(build.inner(), workers, [0.4, 1.0], unmatched=True)
    assert_array_equal(market.plan.toarray(), [[0, 0], [1, 0], [0, 1]])
    assert market.total == pytest.approx(1.1)
    assert market.potential(workers)[0] == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("seed", range(12))
def test_plan_and_prices_are_those_of_a_linear_program(build, seed):
    rng = np.random.default_rng(seed)
    n, k = [(1, 1), (5, 9), (40, 6), (400, 60)][seed % 4]
    phi = build.surplus(rng, 2, 2, 3)
    X, Y = build.rows(rng, phi.x_box, n), build.rows(rng, phi.y_box, k)
    coefficients = phi.coefficients.copy()
    coefficients[0, 0] -= np.median(phi(X, Y)) - 0.01  # about half the pairs are worse than staying single
    phi = Surplus(coefficients, phi.x_box, phi.y_box)
    weights, masses = rng.uniform(0.5, 3, n), rng.uniform(0.5, 3, k) * n / k * [0.2, 1, 5][seed % 3]
    market = assert_stable(phi, X, Y, masses, weights)

    sums = sp.vstack([sp.kron(sp.eye(n), np.ones((1, k))), sp.kron(np.ones((1, n)), sp.eye(k))])
    solved = linprog(-phi(X, Y).ravel(), sums, np.append(weights, masses))
    assert_allclose(market.plan.toarray().ravel(), solved.x, atol=1e-8)
    assert_allclose(np.append(market.potential(X), market.potential.prices), -solved.ineqlin.marginals, atol=1e-8)


@pytest.mark.parametrize("jobs_a_worker", [0.01, 0.1, 0.3, 0.9, 1, 3, 1e15])
def test_many_rows_leave_a_small_exact_problem_and_whole_counts(build, rng, monkeypatch, jobs_a_worker):
    n, k = 40_000, 50
    sizes, simplex = [], assignment._simplex
    monkeypatch.setattr(assignment, "_simplex", lambda *a, **k: sizes.append(len(a[0])) or simplex(*a, **k))
    X, Y = rng.uniform(-0.5, 1, (n, 2)), rng.random((k, 2))
    market = assert_stable(build.inner(2, x=(-1, 1)), X, Y, np.full(k, jobs_a_worker * n // k), np.ones(n))
    assert sum(sizes) < n / 4
    assert set(market.plan.data) == {1}


def test_zero_counts_and_a_surplus_that_is_never_positive(build, rng):
    X, Y = rng.random((50, 2)), rng.random((4, 2))
    assert_stable(build.inner(2), X, Y, np.array([0, 5, 0, 9]), rng.integers(3, size=50))
    market = assert_stable(build.inner(2, x=(-1, 0)), -X, Y, np.ones(4), np.ones(50))
    assert market.plan.nnz == 0 and (market.potential.choice(-X) == -1).all()


def test_an_optional_function_is_the_maximum_with_zero(build):
    f = FiniteYConvex(build.inner(), [0.5, 1], [0.4, 0.5], optional=True)
    assert_allclose(f([0.2, 0.9]), [0, 0.4])
    assert_allclose(f.gradient([0.2, 0.9]), [[0], [1]])
    assert_array_equal(f.choice([0.2, 0.9]), [-1, 1])
    assert_allclose(f.lean().prices, [0.25, 0.5], atol=1e-6)
    assert_allclose(f.smoothed(1e4).weights([0.2]), [[0, 0, 1]])


def test_vacancies_do_not_blunt_the_search_for_prices(build, rng, monkeypatch):
    n, k, simplex = 100_000, 100, assignment._simplex

    def small_simplex(cost, *arguments, **options):
        assert len(cost) < n / 20
        return simplex(cost, *arguments, **options)

    monkeypatch.setattr(assignment, "_simplex", small_simplex)
    X, Y = rng.uniform(-0.5, 1, (n, 2)), rng.random((k, 2))
    assert_stable(build.inner(2, x=(-1, 1)), X, Y, np.full(k, 900), np.ones(n))
