"""The optimiser's routes and guards, on objectives whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

from sosreg import Box, Convex, solvers
from sosreg.polynomials import Basis
from sosreg.solvers.objective import Quadratic
from sosreg.solvers.program import Settings
from sosreg.sos.certificate import Certificate
from sosreg.sos.encoding import Encoding
from sosreg.sos.optimise import Optimiser

# For c_0 + c_1 T_1 + c_2 T_2 + c_3 T_3, convexity is c_2 >= 6 |c_3|.
OUTSIDE, PROJECTED = np.array([1.0, 2, 0, 37]), np.array([1.0, 2, 6, 1])
INSIDE = np.array([1.0, 2, 7, 1])


def optimiser(extra=0, nonnegative=(), **settings):
    encoding = Encoding((Convex(),), Box(-1, 1), Basis.full(1, 3), None, 0.0, 1.0)
    parametrisation = encoding.parametrisation.extended("extra", np.ones(extra))
    return Optimiser(encoding, parametrisation, "auto", Settings(**settings), nonnegative)


def distance_to(point, lowered=0.0):
    return Quadratic(np.eye(len(point)), point, point @ point / 2 - lowered, floor=-lowered)


def test_the_answer_is_the_projection_and_its_shape_binds():
    optimum = optimiser().certify(distance_to(OUTSIDE))
    np.testing.assert_allclose(optimum.c, PROJECTED, atol=1e-3)
    assert optimum.binding == (True,) and optimum.certificate.verify(exact=True)


def test_a_feasible_minimiser_needs_no_solver():
    optimum = optimiser().certify(distance_to(INSIDE))
    assert optimum.solution.solver == "least_squares" and optimum.binding == (False,)
    np.testing.assert_allclose(optimum.c, INSIDE)


def test_an_estimate_is_least_squares_only_if_that_has_the_shape():
    for point, expected in (INSIDE, INSIDE), (OUTSIDE, PROJECTED):
        np.testing.assert_allclose(optimiser().estimate(distance_to(point), None, False).x, expected, atol=1e-3)


def test_an_estimate_that_did_not_converge_is_withheld():
    assert optimiser(max_iter=1).estimate(distance_to(OUTSIDE), None, False) is None


def test_least_squares_is_not_taken_where_it_breaks_a_sign():
    signed, objective = optimiser(extra=1, nonnegative=[4]), distance_to(np.r_[INSIDE, -1.0])
    assert 0 <= signed.certify(objective).c[4] < 1e-4
    assert 0 <= signed.estimate(objective, None, False).x[4] < 1e-4


@pytest.mark.parametrize("lowered", [0.0, 1e4])
def test_an_early_stop_reports_at_least_its_true_gap_whatever_the_floor(lowered):
    optimum = optimiser(max_iter=1).certify(distance_to(OUTSIDE, lowered))
    reached, least = (np.sum((c - OUTSIDE) ** 2) for c in (optimum.c, PROJECTED))
    assert 1e-4 < 1 - least / reached <= optimum.gap <= 1


def test_a_change_of_variables_keeps_the_answer():
    W = np.random.default_rng(0).normal(size=(4, 4))
    objective = Quadratic(W.T @ W, W.T @ OUTSIDE, OUTSIDE @ OUTSIDE / 2)
    np.testing.assert_allclose(optimiser().changed(W).certify(objective).c, PROJECTED, atol=1e-3)


@pytest.mark.parametrize("order", [("stopped", "solved"), ("stopped", "unsure"), ("unsure", "stopped")], ids=str)
def test_after_a_wide_gap_the_next_solver_is_tried_and_the_best_answer_is_kept(order, monkeypatch):
    attempts = solvers.attempts

    def in_order(program, solver, settings, start=None):
        stopped, solved = (next(attempts(program, "interior_point", Settings(max_iter=limit))) for limit in (1, 50))
        answers = {"stopped": stopped, "solved": solved, "unsure": replace(solved, bound=0.0)}
        return (answers[name] for name in order)

    chosen = optimiser()
    monkeypatch.setattr(solvers, "attempts", in_order)
    np.testing.assert_allclose(chosen.certify(distance_to(OUTSIDE)).c, PROJECTED, atol=1e-3)


def test_an_answer_that_cannot_be_verified_is_never_returned(monkeypatch):
    monkeypatch.setattr(Certificate, "verify", lambda self: False)
    with pytest.raises(RuntimeError, match="could not be certified"):
        optimiser().certify(distance_to(OUTSIDE))
