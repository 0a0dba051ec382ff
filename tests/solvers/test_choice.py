"""Which solvers are tried, and that each takes every kind of program."""

from dataclasses import replace

import numpy as np
import pytest

from sosreg import SOSRegressor, solvers
from sosreg.limits import LIMIT_VARIABLE
from sosreg.solvers import choice, costs, splitting
from sosreg.solvers.program import Program, Settings
from tests.solvers import programs
from tests.solvers.programs import convex, increasing, quantile_regression, regression


@pytest.fixture
def splitting_seems_quicker(monkeypatch):
    """A step of Newton's method is said to cost twenty of splitting's, so that small programs take the long way."""
    monkeypatch.setattr(choice, "iteration_seconds", lambda program: (0.02, 0.001))
    monkeypatch.setattr(choice, "SPLITTING_ITERATIONS", 10)


def tried(program, solver="auto", **settings):
    return [solution.solver for solution in solvers.attempts(program, solver, Settings(**settings))]


@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("splitting_seems_quicker")
def test_auto_falls_back_when_splitting_stalls(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((400, 1)) + 0.3 * rng.random((400, 3))
    y = np.sin(5 * X[:, 0]) + X.sum(axis=1) ** 2 + 0.1 * rng.normal(size=400)
    stalled, solve = [], splitting.solve

    def watched(*arguments, **options):
        stalled.append(solve(*arguments, **options))
        return stalled[-1]

    monkeypatch.setattr(splitting, "solve", watched)
    model, exact = (SOSRegressor(6, "convex", solver=name).fit(X, y) for name in ("auto", "interior_point"))
    assert [solution.converged for solution in stalled] == [False]
    assert stalled[0].n_iter < 12 * 20
    np.testing.assert_allclose(model.predict(X), exact.predict(X), atol=1e-9)


def test_small_programs_rows_and_signs_get_the_interior_point_method_alone():
    large = regression(convex, 6, 4)
    assert choice.ranked(large)[0] == ["splitting", "interior_point"]
    for program in regression(convex, 2, 4), quantile_regression(convex, 6, 4), replace(large, nonnegative=(0,)):
        assert choice.ranked(program)[0] == ["interior_point"]


@pytest.mark.usefixtures("splitting_seems_quicker")
def test_rows_that_leave_the_answer_open_get_the_repeatable_method_first():
    assert choice.ranked(regression(convex, 2, 4))[0][0] == "splitting"
    assert choice.ranked(regression(convex, 2, 4, n_rows=10))[0][0] == "interior_point"


def test_a_change_of_variables_does_not_hide_ill_conditioned_rows():
    plain = regression(convex, 6, 4, kind="heavy-tailed")
    whitened = programs.whitened(plain)
    assert whitened.objective.is_well_conditioned
    assert choice.ranked(whitened)[0] == choice.ranked(plain)[0] == ["interior_point", "splitting"]


@pytest.mark.usefixtures("splitting_seems_quicker")
def test_a_budget_of_iterations_is_spent_on_one_solver():
    program = regression(convex, 2, 4)
    assert tried(program) == ["splitting", "interior_point"]
    assert tried(program, max_iter=5) == ["splitting"]


@pytest.mark.usefixtures("splitting_seems_quicker")
def test_splitting_never_gives_up_for_a_solver_that_would_not_fit_in_memory(monkeypatch):
    program = regression(convex, 4, 4)
    monkeypatch.setattr(choice, "iteration_seconds", lambda program: (0.02, 0.02))
    needs = [costs.memory(name, 70, program.sizes) for name in ("splitting", "interior_point")]
    monkeypatch.setenv(LIMIT_VARIABLE, str(np.mean(needs) / 1e9))
    (solution,) = solvers.attempts(program, "auto", Settings())
    assert solution.solver == "splitting"
    assert solution.converged


@pytest.mark.parametrize("solver", solvers.SOLVERS)
def test_a_program_past_the_memory_limit_is_refused(monkeypatch, solver):
    monkeypatch.setenv(LIMIT_VARIABLE, "1e-6")
    with pytest.raises(ValueError, match=r"15 coefficients, 18 equations.*Lower `degree`"):
        tried(regression(convex, 2, 4), solver)


def test_splitting_refuses_a_quantile_loss():
    with pytest.raises(ValueError, match="quantile"):
        tried(quantile_regression(convex, 2, 3), "splitting")


@pytest.mark.parametrize("solver", solvers.SOLVERS)
@pytest.mark.parametrize("n_cones", [0, 2])
@pytest.mark.parametrize("nonnegative", [(), (2, 3, 6, 7, 8)])
def test_every_solver_keeps_signs_and_cones(solver, n_cones, nonnegative):
    whole = regression(increasing, 2, 3)
    program = Program(whole.objective, whole.cones[:n_cones], nonnegative=nonnegative)
    solution = next(solvers.attempts(program, solver, Settings()))
    assert program.value(solution.x) == pytest.approx(programs.optimum(program), rel=1e-4)
    assert program.relative_gap(program.value(solution.x), solution.bound) < 1e-4
    assert (solution.x[list(nonnegative)] >= 0).all()
    assert len(solution.factors) == len(solution.prices) == n_cones
