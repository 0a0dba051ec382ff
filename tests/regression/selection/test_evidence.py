"""The marginal likelihood, against the textbook's formula with a covariance matrix over the rows."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from sosreg.polynomials import Basis
from sosreg.regression.selection.evidence import STEPS_A_DECADE, evidence

N_ROWS = 60
RNG = np.random.default_rng(0)
Z = RNG.uniform(-1, 1, (N_ROWS, 2))
CONTROL = 1e4 * RNG.normal(size=N_ROWS)
Y = np.exp(Z[:, 0] + Z[:, 1] / 2) + CONTROL / 1e4 + 0.2 * RNG.normal(size=N_ROWS)


def found(degree, y=Y, controls=(CONTROL,)):
    basis = Basis.full(2, degree)
    vectors = np.vstack([basis.design(Z), *controls, y])
    return evidence(vectors.T / np.sqrt(N_ROWS), basis.penalty(), N_ROWS)


def textbook(degree, alpha):
    """Harville's restricted deviance, with the noise variance profiled out."""
    basis = Basis.full(2, degree)
    design = basis.design(Z).T
    fixed, random = np.c_[design[:, :3], CONTROL], design[:, 3:]
    V = np.eye(N_ROWS) + random @ np.linalg.solve(N_ROWS * alpha * basis.penalty()[3:, 3:], random.T)
    information = fixed.T @ np.linalg.solve(V, fixed)
    residual = Y - fixed @ np.linalg.solve(information, fixed.T @ np.linalg.solve(V, Y))
    determinants = np.linalg.slogdet(V)[1] + np.linalg.slogdet(information)[1]
    return (N_ROWS - 4) * np.log(residual @ np.linalg.solve(V, residual)) + determinants


@pytest.mark.parametrize("degree", [2, 3, 6])
def test_the_penalty_is_the_most_likely_one(degree):
    best = minimize_scalar(lambda power: textbook(degree, 10**power), bounds=(-7, 1), method="bounded").x
    assert np.log10(found(degree).alpha) == pytest.approx(best, abs=1 / STEPS_A_DECADE)


def test_degrees_are_compared_on_one_scale():
    offsets = [found(degree).deviance - textbook(degree, found(degree).alpha) for degree in (2, 3, 6)]
    assert np.ptp(offsets) < 1e-6


def test_a_repeated_or_empty_control_changes_nothing():
    crowded = found(3, controls=(CONTROL, 2 * CONTROL, 0 * CONTROL))
    assert (crowded.alpha, crowded.deviance) == pytest.approx((found(3).alpha, found(3).deviance))


@pytest.mark.parametrize("y", [Z[:, 0], np.zeros(N_ROWS)])
def test_an_exact_plane_has_no_curve(y):
    assert found(4, y).alpha > found(4, y).flat
