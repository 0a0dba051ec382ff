"""Quadratics, their frames, and the factorisations under them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import lapack

from sosreg.solvers.factorise import cholesky, stack_cholesky
from sosreg.solvers.frame import Frame
from sosreg.solvers.levels import Levels, level_solver
from sosreg.solvers.objective import Quadratic
from tests.solvers import programs


def test_a_new_linear_term_is_not_factored_again(monkeypatch):
    first = programs.least_squares(*programs.sample(2, 3))
    assert first.is_well_conditioned and first.spectrum.rank == 10
    monkeypatch.delattr(lapack, "dpotrf")
    monkeypatch.delattr(np.linalg, "eigh")
    second = first.with_linear(np.arange(10.0), 0.0)
    np.testing.assert_allclose(first.P @ second.minimiser, np.arange(10), atol=1e-9)
    np.testing.assert_allclose(second.spectrum.linear @ second.spectrum.inverse, np.arange(10), atol=1e-9)


def test_a_new_matrix_is_factored_again():
    first = Quadratic(np.eye(2), np.ones(2), 0.0).with_linear(np.ones(2), 0.0)
    np.testing.assert_allclose(replace(first, P=2 * np.eye(2)).minimiser, [0.5, 0.5])


def test_too_few_rows_give_the_minimiser_of_least_norm():
    design, y = programs.sample(2, 4, n_rows=9)
    objective = programs.least_squares(design, y)
    assert not objective.is_determined
    np.testing.assert_allclose(objective.minimiser, np.linalg.pinv(design) @ y, atol=1e-8)


def test_a_huge_penalty_does_not_drown_the_rest():
    objective = Quadratic(np.diag([1e-3, 1e13]), np.array([1e-3, 0.0]), 0.0)
    np.testing.assert_allclose(objective.minimiser, [1, 0])


def test_variables_without_curvature_leave_the_coordinates_as_they_are():
    frame = Frame(Quadratic(np.array([[2.0, 0, 1], [0, 0, 0], [1, 0, 2]]), np.zeros(3), 0.0))
    assert frame.axes is None
    assert frame.fall(np.array([3.0, 0.5, 3.0]), np.ones(3)) == pytest.approx(3 + 0.5 * 2)
    assert Frame(Quadratic(np.ones((2, 2)), np.zeros(2), 0.0)).axes is not None


def test_a_matrix_that_rounding_has_made_singular_is_factored_and_an_indefinite_one_is_not():
    factor = np.tril(cholesky(np.ones((3, 3))))
    np.testing.assert_allclose(factor @ factor.T, np.ones((3, 3)), atol=1e-12)
    with pytest.raises(np.linalg.LinAlgError):
        cholesky(np.array([[1.0, 2], [2, 1]]))
    with pytest.raises(np.linalg.LinAlgError):
        stack_cholesky(np.array([[[1.0]], [[-1.0]]]))


@pytest.mark.parametrize("sizes", [(5,), (3, 8), (4, 9, 2)])
def test_intercepts_equal_weighted_least_squares_on_indicators(sizes):
    rng = np.random.default_rng(0)
    levels, weights, y = Levels(rng.integers(0, sizes, (200, len(sizes))), sizes), rng.random(200), rng.random((200, 2))
    totals, D, root = levels.weighted(weights), levels.indicators.toarray(), np.sqrt(weights)[:, None]
    effects = level_solver(totals @ levels.indicators, sizes)(totals @ y)
    np.testing.assert_allclose(D @ effects, D @ np.linalg.lstsq(root * D, root * y)[0], atol=1e-8)
