"""The interior point method: its optima, its bound, its warm starts and its guards."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import nnls
from scipy.stats import gmean

from sosreg.solvers import interior_point
from sosreg.solvers.interior_point import cones, method, starts, watch
from sosreg.solvers.interior_point.coupling import LocalCoupling
from sosreg.solvers.levels import Levels
from sosreg.solvers.objective import Quadratic
from sosreg.solvers.program import Cone, Program, Settings
from sosreg.sos.spaces import putinar_space
from tests.solvers import programs
from tests.solvers.programs import convex, increasing, quantile_regression, regression

CODES = np.random.default_rng(1).integers(0, [7, 3], (400, 2))


def solve(program, start=None, **settings):
    return interior_point.solve(program, Settings(**settings), start)


def sum_of_curves(n_curves=12):
    """Many small cones on a few variables each, then ten signed variables, then one that the objective lacks."""
    rng = np.random.default_rng(0)
    single = increasing(1, 5)[0]
    size = 6 * n_curves + 11
    small = []
    for i in range(n_curves):
        L = np.zeros((len(single.offset), size))
        L[:, 6 * i : 6 * i + 6] = single.operator
        if i < 2:
            L[0, -1] = (-1) ** i  # a slope that the first two curves may pass to each other
        small.append(Cone(single.space, 1, sp.csr_array(L) if i % 2 else L, single.offset))
    design = rng.normal(size=(300, size))
    design[:, -1] = 0
    objective = programs.least_squares(design, design @ rng.normal(size=size) / 9 + rng.normal(size=300) / 3)
    return Program(objective, tuple(small), nonnegative=tuple(range(size - 11, size - 1)))


CASES = {
    "packed": lambda: regression(convex, 2, 4),
    "nodal": lambda: regression(convex, 3, 4),
    "undetermined": lambda: regression(convex, 2, 6, n_rows=20),
    "signs alone": lambda: replace(regression(convex, 2, 4), cones=(), nonnegative=tuple(range(15))),
    "undetermined signs": lambda: replace(regression(increasing, 2, 4, n_rows=12), nonnegative=(3, 4, 5)),
    "linear program": lambda: regression(programs.increasing_quadratic, 8, 2),
    "extra correctors": lambda: regression(programs.lipschitz, 3, 4),
    "many cones": sum_of_curves,
    "quantile": lambda: quantile_regression(increasing, 2, 3),
    "quantile with levels": lambda: quantile_regression(convex, 2, 3, levels=Levels(CODES, (7, 3))),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    program = CASES[request.param]()
    return program, programs.optimum(program)


def test_the_optimum_matches_cvxpy(case):
    program, optimum = case
    solution = solve(program)
    assert solution.converged
    assert program.value(solution.x, solution.effects) == pytest.approx(optimum, rel=3e-6, abs=1e-8)
    assert solution.bound == pytest.approx(optimum, rel=3e-6, abs=1e-8)
    assert programs.largest_breach(program, solution) < 1e-6
    assert (solution.x[list(program.nonnegative)] >= 0).all()


def test_the_bound_holds_wherever_the_method_is_stopped(case):
    program, optimum = case
    for max_iter in range(1, 9):
        assert solve(program, max_iter=max_iter).bound <= optimum + 1e-8


def test_a_warm_start_reaches_the_same_optimum_sooner(case):
    program, optimum = case
    objective = program.objective
    nearby = replace(program, objective=replace(objective, P=1.02 * objective.P))
    warm = solve(program, solve(nearby).warm_start)
    assert warm.n_iter < solve(program).n_iter
    assert program.value(warm.x, warm.effects) == pytest.approx(optimum, rel=3e-6, abs=1e-8)


def test_a_warm_start_follows_new_operators_and_rows():
    first, second = (quantile_regression(increasing, 2, 3, seed=seed) for seed in (0, 1))
    second = replace(second, cones=tuple(replace(cone, operator=-cone.operator) for cone in second.cones))
    warm = solve(second, solve(first).warm_start)
    assert second.value(warm.x) == pytest.approx(programs.optimum(second), rel=3e-6)


def test_a_warm_start_follows_new_levels():
    first, second = (quantile_regression(convex, 2, 3, levels=Levels(each, (7, 3))) for each in (CODES, CODES.copy()))
    second.rows.levels.codes[:3] = 0
    warm = solve(second, solve(first).warm_start)
    assert warm.n_iter <= solve(second).n_iter
    assert second.value(warm.x, warm.effects) == pytest.approx(programs.optimum(second), rel=3e-6)


def test_a_start_of_another_size_is_ignored():
    program = regression(convex, 2, 4)
    np.testing.assert_array_equal(solve(program, solve(regression(convex, 2, 3)).warm_start).x, solve(program).x)


def test_a_warm_start_that_jams_gives_way_to_a_cold_one(monkeypatch):
    program = quantile_regression(increasing, 2, 3)
    start = solve(quantile_regression(increasing, 2, 3, ridge=2e-4)).warm_start
    step, seen = method._step, []

    def jamming(point, *options):
        seen.append(point)
        return (point, 0.0) if point is seen[0] else step(point, *options)

    monkeypatch.setattr(method, "_step", jamming)
    solution, cold = solve(program, start), solve(program)
    assert solution.n_iter > cold.n_iter
    np.testing.assert_array_equal(solution.x, cold.x)


def test_small_cones_touch_only_their_own_variables():
    coupling = starts.cold_start(sum_of_curves()).blocks[0].equations.L
    assert isinstance(coupling, LocalCoupling)
    assert coupling.columns.shape == (12, 6)  # five slopes, and the shared one


def test_without_constraints_the_answer_is_least_squares():
    design, y = programs.sample(2, 3)
    solution = solve(Program(programs.least_squares(design, y), ()))
    np.testing.assert_allclose(solution.x, np.linalg.lstsq(design, y)[0], atol=1e-9)


def test_the_floor_makes_the_constant_irrelevant():
    program = regression(convex, 2, 4)
    objective = program.objective
    lowered = replace(program, objective=objective.with_linear(objective.q, objective.constant - 1000, -1000.0))
    assert solve(lowered).n_iter == solve(program).n_iter
    early, same = solve(lowered, max_iter=2), solve(program, max_iter=2)
    gap = program.relative_gap(program.value(same.x), same.bound)
    assert gap > 1e-3
    assert lowered.relative_gap(lowered.value(early.x), early.bound) == pytest.approx(gap, rel=1e-6)


def test_a_stiff_objective_is_solved_until_a_repair_is_cheap():
    program = regression(convex, 2, 6)
    stiffness = np.where(np.arange(28) < 3, 0.0, 1e10)
    objective = program.objective
    program = replace(program, objective=Quadratic(objective.P + np.diag(stiffness), objective.q, objective.constant))
    assert 1e10 * programs.largest_breach(program, solve(program)) ** 2 < 1e-6


def test_a_failed_factorisation_leaves_the_best_iterate(monkeypatch):
    program, step = regression(convex, 2, 4), method._step
    third = solve(program, max_iter=3)
    allowed = iter(range(3))

    def failing(*arguments):
        if next(allowed, None) is None:
            raise np.linalg.LinAlgError
        return step(*arguments)

    monkeypatch.setattr(method, "_step", failing)
    solution = solve(program)
    assert not solution.converged
    np.testing.assert_array_equal(solution.x, third.x)


def test_steps_that_lead_nowhere_end_early_with_the_best_iterate(monkeypatch):
    program, step = regression(convex, 2, 4), method._step
    third = solve(program, max_iter=3)
    seen = []

    def circling(point, *options):
        seen.append(point)
        return step(point, *options) if len(seen) <= 3 else (seen[1], 0.5)

    monkeypatch.setattr(method, "_step", circling)
    solution = solve(program)
    assert solution.n_iter == 3 + watch.STALL
    np.testing.assert_array_equal(solution.x, third.x)


def with_identity_added(program, multiple):
    (cone,) = program.cones
    offset = multiple * np.outer([1, 0, 1], np.eye(1, cone.space.size)).ravel()
    return replace(program, cones=(replace(cone, offset=offset),))


def test_tiny_programs_with_one_number_a_cone_match_nnls():
    rng = np.random.default_rng(0)
    for _ in range(100):
        n = rng.integers(1, 5)
        design, y = rng.normal(size=(n + 2, n)) * rng.uniform(0.2, 1, n), rng.normal(size=n + 2)
        signs = tuple(Cone(putinar_space(1, 0), 1, row[None], np.zeros(1)) for row in np.eye(n))
        program = Program(programs.least_squares(design, y), signs)
        solution = solve(program)
        assert solution.converged and solution.n_iter <= 10
        assert program.value(solution.x) == pytest.approx(program.value(nnls(design, y)[0]), rel=2e-6)


@pytest.mark.parametrize("is_damped", [True, False])
def test_a_short_predictor_does_not_throw_the_iterate_out_for_good(monkeypatch, is_damped):
    P = np.array([[1, -0.5, -0.383], [-0.5, 1, 0.228], [-0.383, 0.228, 0.554]])
    signs = tuple(Cone(putinar_space(1, 0), 1, row[None], np.zeros(1)) for row in np.eye(3)[1:])
    if not is_damped:
        monkeypatch.setattr(method, "TRUSTED_LENGTH", 1e-9)
    solution = solve(Program(Quadratic(P, np.array([0, -1.5, 0.1]), 5.0), signs))
    assert solution.converged
    assert (solution.n_iter <= 10) == is_damped


def test_an_optimum_far_off_is_reached_though_the_gap_grows_at_first():
    assert solve(with_identity_added(regression(convex, 2, 4), -1e6)).converged


@pytest.mark.parametrize("seed", range(4))
def test_multipliers_that_must_grow_a_hundredfold_are_not_taken_for_rounding(seed):
    """The largest s for which a polynomial less s is a sum of squares, as the least (s - 2)^2 / 2."""
    space = putinar_space(2, 4)
    polynomial = np.random.default_rng(seed).normal(size=space.size) * (np.arange(space.size) < 21)
    cone = Cone(space, 1, -np.eye(space.size, 1), polynomial / np.abs(polynomial).sum())
    assert solve(Program(Quadratic(np.eye(1), np.array([2.0]), 2.0), (cone,))).converged


@pytest.mark.parametrize(("kind", "degree", "tol"), [("uniform", 4, 1e-10), ("collinear", 6, 1e-6)])
def test_careful_steps_go_on_where_rounding_stops_the_quick_ones(monkeypatch, kind, degree, tol):
    program = regression(convex, 2, degree, kind=kind)
    assert solve(program, tol=tol).converged
    step = method._step
    monkeypatch.setattr(method, "_step", lambda point, careful, extra: step(point, False, extra))
    assert not solve(program, tol=tol).converged


def test_the_method_stops_once_only_rounding_is_left(monkeypatch):
    program = regression(increasing, 2, 8)
    solution = solve(program, tol=1e-15)
    assert program.relative_gap(program.value(solution.x), solution.bound) < 1e-7
    monkeypatch.setattr(watch, "HOPELESS", np.inf)
    assert solution.n_iter < solve(program, tol=1e-15).n_iter


def test_the_dual_stays_the_adjoint_of_multipliers_that_fall_to_zero():
    (block,) = solve(with_identity_added(regression(convex, 2, 4), 100), tol=1e-14).warm_start.point.blocks
    scaling, padding = block.scaling, block.equations.group.padding
    for S, R, unused, Lambda in zip(scaling.map.adjoint(block.y), scaling.R, padding, scaling.Lambda):
        np.testing.assert_allclose(S + R.mT @ unused @ R, Lambda, rtol=0, atol=1e-9 * Lambda.max())


@pytest.mark.parametrize(
    ("totals", "residuals", "stalls"),
    [
        (np.full(10, 2.0), np.zeros(10), True),
        (1e6 * 0.3 ** np.arange(10), np.zeros(10), False),  # on the way back from a wide step
        (2.0 ** np.arange(10), 0.5 ** np.arange(10), False),  # towards an optimum far off
        (2.0 ** np.arange(10), 1e-13 * 0.5 ** np.arange(10), True),  # a residual that is only rounding
    ],
)
def test_iterates_worse_than_the_start_can_still_be_progress(totals, residuals, stalls):
    def iterate(total, residual):
        return SimpleNamespace(total=total, residual=np.array([residual]), gap=total, fall=0.0, miss=0, repair_cost=0)

    watching = watch.Watch(iterate(1.0, 1.0))
    for pair in zip(totals, residuals):
        watching.record(iterate(*pair), 0.5)
    assert watching.is_stalled == stalls


@pytest.mark.parametrize("dropped", ["QR factors", "refinement"])
def test_each_part_of_a_careful_step_meets_the_equations_more_closely(monkeypatch, dropped):
    sizes = [(convex, 1, 12), (convex, 2, 8), (increasing, 2, 6), (programs.lipschitz, 2, 4)]
    cases = [regression(*size, kind=kind) for size in sizes for kind in ("uniform", "collinear", "heavy-tailed")]

    def typical_breach():
        return gmean([programs.largest_breach(program, solve(program, tol=1e-15)) + 1e-16 for program in cases])

    with_both = typical_breach()
    if dropped == "QR factors":
        monkeypatch.setattr(cones.ConeBlock, "linearise", lambda self, careful: cones._System(self, False))
    else:
        refinement = cones._Step.refinement
        monkeypatch.setattr(cones._Step, "refinement", lambda self, dx: unchanged(refinement(self, dx)))
    assert with_both < typical_breach()


def unchanged(side):
    """A right side that adds nothing to its step."""
    side.whitened, side.pull = 0 * side.whitened, 0 * side.pull
    return side
