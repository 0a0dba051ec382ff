"""Splitting: its optima, the gap that it reports, its warm starts and its guards."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from sosreg.solvers import interior_point, splitting
from sosreg.solvers.program import Settings
from sosreg.solvers.splitting import method, schedule, walk
from sosreg.solvers.splitting.equations import Equations
from sosreg.solvers.splitting.margins import Margins
from sosreg.solvers.splitting.projection import Projection
from sosreg.solvers.splitting.tuning import TUNING
from tests.solvers import programs
from tests.solvers.programs import convex, increasing, increasing_quadratic, lipschitz, regression


def solve(program, start=None, patience=np.inf, **settings):
    return splitting.solve(program, Settings(**settings), start, patience)


def assert_solved(program, solution):
    value, optimum = program.value(solution.x), interior_point.solve(program, Settings(tol=1e-8)).bound
    assert solution.converged
    assert solution.bound <= optimum * (1 + 1e-7)
    assert optimum <= value <= solution.bound * (1 + 1e-4)
    assert programs.largest_breach(program, solution) < 1e-9


def convex_and_increasing(n, degree):
    return convex(n, degree) + increasing(n, degree)


@pytest.mark.parametrize(
    ("shape", "n", "degree"),
    [
        (convex, 3, 4),
        (increasing, 3, 4),
        (lipschitz, 2, 4),
        (convex_and_increasing, 2, 4),
        (increasing_quadratic, 6, 2),
    ],
)
def test_the_optimum_matches_cvxpy(shape, n, degree):
    program = regression(shape, n, degree)
    solution = solve(program)
    assert_solved(program, solution)
    assert program.value(solution.x) == pytest.approx(programs.optimum(program), rel=1e-4)
    assert solution.n_iter < 400


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["collinear", "heavy-tailed"])
@pytest.mark.parametrize(("shape", "n", "degree"), [(convex, 2, 6), (increasing, 3, 4), (lipschitz, 2, 4)])
def test_the_bound_never_lies_above_the_optimum(shape, n, degree, kind, seed):
    program = regression(shape, n, degree, kind=kind, seed=seed)
    feasible = program.value(interior_point.solve(program, Settings()).x)
    for max_iter in 1, 20, 100, 600:
        solution = solve(program, max_iter=max_iter)
        assert solution.bound <= feasible
        assert solution.n_iter <= max_iter


def test_dense_operators_give_the_same_optimum():
    program = regression(convex, 3, 4)
    whitened = programs.whitened(program)
    assert whitened.value(solve(whitened).x) == pytest.approx(program.value(solve(program).x), rel=1e-4)


def test_prices_equal_those_of_the_interior_point_method():
    program = regression(convex_and_increasing, 2, 4)
    exact = interior_point.solve(program, Settings()).prices
    np.testing.assert_allclose(solve(program).prices, exact, rtol=0.05, atol=0.02 * max(exact))


def test_a_warm_start_reaches_the_same_optimum_sooner():
    program = regression(convex, 3, 4, ridge=1e-4)
    warm = solve(program, solve(regression(convex, 3, 4)).warm_start)
    assert_solved(program, warm)
    assert warm.n_iter < 0.7 * solve(program).n_iter


def test_a_start_for_other_cones_or_from_another_solver_is_ignored():
    program = regression(convex, 2, 4)
    for start in solve(regression(increasing, 2, 4)), interior_point.solve(program, Settings()):
        np.testing.assert_array_equal(solve(program, start.warm_start).x, solve(program).x)


@pytest.mark.parametrize(
    ("distances", "gives_up_at"),
    [
        (1e4 * 0.4 ** np.arange(10), None),
        (1e4 * 0.99 ** np.arange(50), 40),  # at this pace it would take thousands
        (np.ones(50), 410),  # near the end, but for more than twice the patience
    ],
)
def test_a_run_gives_up_when_another_solver_would_be_quicker(distances, gives_up_at):
    plan, hopeless = schedule.Schedule(regression(convex, 2, 4), patience=200), []
    for n_iter, distance in zip(count(10, 10), distances):
        plan.record(schedule.Check(n_iter, 1.0, Margins(), True, distance, distance))
        if plan.is_hopeless:
            hopeless.append(n_iter)
    assert min(hopeless, default=None) == gives_up_at


def test_shortcuts_that_overshoot_are_undone(monkeypatch):
    program = regression(convex, 2, 4)
    undisturbed = solve(program).n_iter
    change, calls = Projection.change, count()
    monkeypatch.setattr(Projection, "change", lambda self, step: change(self, step) + 1e8 * (next(calls) == 4))
    assert_solved(program, solve(program, max_iter=2 * undisturbed))


@pytest.mark.parametrize("change", ["in_metrics", "weighted"])
def test_a_metric_or_a_weight_that_cannot_be_factored_is_passed_over(monkeypatch, change):
    calls = []

    def singular(*arguments):
        calls.append(arguments)
        raise np.linalg.LinAlgError

    monkeypatch.setattr(Equations, change, singular)
    program = regression(convex, 3, 4)
    assert_solved(program, solve(program))
    assert calls


def test_a_finish_that_costs_too_much_is_dropped(monkeypatch):
    branch = walk.Walk.branch

    def with_a_huge_margin(self, weight):
        other = branch(self, weight)
        other.margins = replace(other.margins, primal=100 * other.margins.primal)
        return other

    monkeypatch.setattr(walk.Walk, "branch", with_a_huge_margin)
    program = regression(convex, 3, 4)
    assert_solved(program, solve(program))


def test_a_branch_that_gets_nowhere_is_dropped(monkeypatch):
    monkeypatch.setattr(method, "TUNING", replace(TUNING, finish_weight=1e-6, proof_weight=1e6))
    program = regression(convex, 3, 4)
    assert_solved(program, solve(program, max_iter=1000))


@pytest.mark.parametrize("seed", range(3))
def test_the_finishing_branch_saves_iterations(monkeypatch, seed):
    program = regression(convex, 3, 4, seed=seed)
    with_branch = solve(program).n_iter
    monkeypatch.setattr(schedule, "TUNING", replace(TUNING, furthest_finish=0.0))
    assert with_branch < solve(program).n_iter


def test_cones_that_do_not_bind_leave_least_squares():
    program = regression(convex, 2, 4)
    (cone,) = program.cones
    offset = 100 * np.outer([1, 0, 1], np.eye(1, cone.space.size)).ravel()
    program = replace(program, cones=(replace(cone, offset=offset),))
    solution = solve(program, max_iter=300)
    assert solution.converged
    assert program.value(solution.x) == pytest.approx(program.value(program.objective.minimiser), rel=1e-4)


def test_a_small_slack_cone_is_not_shrunk_further():
    program = regression(increasing, 2, 4)
    walker = walk.Walk(Equations(program), 100, None)
    layout = walker.layout
    walker.v[layout.diagonal] = np.where(layout.diagonal_cones == 0, 1.0, 0.01)  # neither has a dual
    walker.evaluate()
    (before,) = walker.equations.metrics
    assert walker.rescale()
    (after,) = walker.equations.metrics
    np.testing.assert_allclose((before.D / after.D).ravel() ** 4, [1 / TUNING.largest_rescaling, 1])
