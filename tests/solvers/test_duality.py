"""The bound from multipliers, and the solvers behind CVXPY that report it."""

from dataclasses import replace

import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

from sosreg.solvers import interior_point, via_cvxpy
from sosreg.solvers.duality import lower_bound
from sosreg.solvers.levels import Levels
from sosreg.solvers.program import Settings
from tests.solvers import programs
from tests.solvers.programs import convex, increasing_quadratic, lipschitz, quantile_regression, regression

CODES = np.random.default_rng(1).integers(0, [7, 3], (400, 2))


@pytest.mark.parametrize(("shape", "n", "degree"), [(convex, 2, 4), (lipschitz, 2, 3), (increasing_quadratic, 3, 2)])
def test_any_multipliers_give_a_bound_and_none_give_least_squares(shape, n, degree):
    program, rng = regression(shape, n, degree), np.random.default_rng(0)
    optimum, objective = programs.optimum(program), program.objective
    x = rng.normal(size=len(objective.q))
    zeros = [np.zeros(len(cone.offset)) for cone in program.cones]
    assert lower_bound(program, x, zeros) == pytest.approx(objective.value(objective.minimiser))
    # Multipliers that point against the least squares fit's breach would overshoot, were they not raised.
    for step in np.geomspace(1e-4, 1, 20):
        against = [-step * (cone.operator @ objective.minimiser + cone.offset) for cone in program.cones]
        assert lower_bound(program, x, against) <= optimum


def test_the_rows_multipliers_are_clipped():
    program = quantile_regression(convex, 2, 3)
    rows = program.rows
    x = np.linalg.lstsq(rows.design, rows.target)[0]
    zeros = [np.zeros(len(cone.offset)) for cone in program.cones]
    too_large = 100 * rows.weights * rows.residuals(x, None)  # which exert no force
    assert lower_bound(program, x, zeros, row_multipliers=too_large) <= programs.optimum(program)


@pytest.mark.parametrize("name", ["scs", "clarabel"])
@pytest.mark.parametrize(
    "program",
    [
        regression(convex, 2, 4),
        regression(increasing_quadratic, 4, 2),
        quantile_regression(convex, 2, 3, n_rows=60, levels=Levels(CODES[:60], (7, 3))),
    ],
    ids=["convex", "linear program", "quantile"],
)
def test_cvxpy_reports_a_tight_bound_and_the_same_prices(program, name):
    solution, exact = via_cvxpy.solve(program, Settings(), name), interior_point.solve(program, Settings(tol=1e-9))
    assert solution.converged
    assert solution.bound == pytest.approx(exact.bound, rel=1e-5)
    assert program.value(solution.x, solution.effects) == pytest.approx(exact.bound, rel=1e-5)
    assert programs.largest_breach(program, solution) < 1e-6
    np.testing.assert_allclose(solution.prices, exact.prices, rtol=1e-2, atol=1e-6)


@pytest.mark.parametrize(("name", "max_iter"), [("scs", 50), ("clarabel", 3)])
def test_the_bound_holds_when_cvxpy_is_stopped_early(name, max_iter):
    program = regression(convex, 2, 6, kind="collinear")
    solution = via_cvxpy.solve(program, Settings(max_iter=max_iter), name)
    assert not solution.converged
    assert solution.bound <= program.value(interior_point.solve(program, Settings()).x)


def test_a_program_without_an_answer_is_an_error():
    program = regression(convex, 2, 4)
    (cone,) = program.cones
    impossible = replace(cone, operator=0 * cone.operator, offset=-np.eye(1, len(cone.offset))[0])
    with pytest.raises(RuntimeError, match=r"without an answer \(infeasible"):
        via_cvxpy.solve(replace(program, cones=(impossible,)), Settings(), "clarabel")


def test_an_interrupt_that_scs_swallows_is_raised(monkeypatch):
    interrupted = {"info": {"status_val": via_cvxpy.SCS_INTERRUPTED}}
    monkeypatch.setattr(SolvingChain, "solve_via_data", lambda *_, **__: interrupted)
    with pytest.raises(KeyboardInterrupt):
        via_cvxpy.solve(regression(convex, 2, 4), Settings(), "scs")
