"""Newton's method on a design of the caller's own."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sosreg.regression.fitting import newton
from sosreg.regression.fitting.losses import Logistic


def descend(A, y, start, ridge):
    def solve(model):
        x = np.linalg.solve(A.T * model.weights @ A + ridge * np.eye(A.shape[1]), A.T * model.weights @ model.target)
        return newton.Iterate(x, A @ x)

    return newton.descend(Logistic(), y, None, newton.Iterate(start, A @ start), solve, lambda x: ridge * x @ x)


def classes():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(300, 3))
    return A, (rng.random(300) < expit(A @ [2, -1, 0])).astype(float)


def test_a_start_from_which_full_steps_diverge_reaches_scikit_learns_optimum():
    A, y = classes()
    found = descend(A, y, np.array([-10.0, 10, 10]), ridge=1e-4)
    expected = LogisticRegression(C=1 / (1e-4 * len(y)), fit_intercept=False, tol=1e-10).fit(A, y).coef_[0]
    assert found.converged and found.n_steps < 15
    np.testing.assert_allclose(found.point.x, expected, atol=3e-3)


def test_separable_classes_end_with_a_finite_fit():
    A, _ = classes()
    found = descend(A, (A[:, 0] > 0).astype(float), np.zeros(3), ridge=0.0)
    assert found.converged and np.isfinite(found.point.x).all()
    assert ((found.point.eta > 0) == (A[:, 0] > 0)).all()


def test_running_out_of_steps_is_reported_with_a_wide_gap(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 2)
    A, y = classes()
    found = descend(A, y, np.zeros(3), ridge=0.0)
    best = LogisticRegression(C=1e12, fit_intercept=False).fit(A, y).decision_function(A)
    reached, least = (Logistic().values(y, eta).mean() for eta in (found.point.eta, best))
    assert not found.converged
    assert found.least <= least < reached
    assert found.gap(reached) == pytest.approx(reached / least - 1, rel=1)
