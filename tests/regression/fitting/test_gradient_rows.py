"""Observed gradients are more rows of least squares, each equation weighed by its own residual variance."""

import cvxpy as cp
import numpy as np
import pytest

from sosreg import Box, SOSRegressor
from tests.samples import firms

pytestmark = pytest.mark.filterwarnings("error")


def quadratic_terms(X):
    """The monomials of a quadratic in two features, and their derivatives along each."""
    a, b = X.T
    one, zero = np.ones(len(X)), np.zeros(len(X))
    rows = [one, a, b, a * a, a * b, b * b], [zero, one, zero, 2 * a, b, zero], [zero, zero, one, zero, a, 2 * b]
    return np.array(rows).transpose(0, 2, 1)


def saddle(n_rows=400, noise=(1.0, 0.05, 0.3), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform([0, 0], [1, 5], (n_rows, 2))
    observed = quadratic_terms(X) @ [1, 2, -1, 3, 1, -0.1] + np.array(noise)[:, None] * rng.normal(size=(3, n_rows))
    return X, observed[0], observed[1:].T


@pytest.mark.parametrize("shape", [(), "convex"])
def test_the_fit_is_weighted_least_squares_at_the_residual_variances(shape):
    X, y, gradients = saddle()
    gradients[::3, 1] = np.nan
    free = SOSRegressor(2).fit(X, y, gradients=gradients)
    observed = np.vstack([y, gradients.T])
    variances = np.nanmean((observed - np.vstack([free.predict(X), free.gradient(X).T])) ** 2, axis=1)

    theta, objective = cp.Variable(6), 0
    for A, target, variance in zip(quadratic_terms(X), observed, variances):
        seen = ~np.isnan(target)
        objective += cp.sum_squares(A[seen] @ theta - target[seen]) / variance
    hessian = cp.bmat([[2 * theta[3], theta[4]], [theta[4], 2 * theta[5]]])
    cp.Problem(cp.Minimize(objective), [hessian >> 0] if shape else []).solve(solver="CLARABEL")

    model = SOSRegressor(2, shape).fit(X, y, gradients=gradients)
    assert model.certificate_.verify(exact=True)
    np.testing.assert_allclose(model.predict(X), quadratic_terms(X)[0] @ theta.value, atol=2e-3)


def test_exact_slopes_determine_what_three_values_cannot():
    X, y, gradients = saddle(3, noise=(0, 0, 0))
    fresh, truth, _ = saddle(noise=(0, 0, 0), seed=1)
    model = SOSRegressor(2, box=Box([0, 0], [1, 5])).fit(X, y, gradients=gradients)
    np.testing.assert_allclose(model.predict(fresh), truth, atol=1e-6)


def test_slopes_in_the_users_units_enter_as_elasticities():
    X, _ = firms()
    rng = np.random.default_rng(1)
    trend = rng.uniform(0, 10, len(X))
    y = 2 * X[:, 0] ** 0.3 * (X[:, 1] + 1) ** 0.6 * np.exp(0.02 * trend + 0.5 * rng.normal(size=len(X)))
    gradients = y[:, None] * np.column_stack([0.3 / X[:, 0], 0.6 / (X[:, 1] + 1), np.full(len(X), 0.02)])
    rows = np.column_stack([X, trend])
    model = SOSRegressor(2, log_x={0: 0, 1: 1}, log_y=True, linear=[2]).fit(rows, y, gradients=gradients)
    np.testing.assert_allclose(model.gradient(rows) / model.predict(rows)[:, None], gradients / y[:, None], rtol=1e-5)


@pytest.mark.parametrize("all_zero", [False, True])
def test_units_do_not_change_the_weights(all_zero):
    X, y, gradients = saddle()
    if all_zero:
        gradients[:, 0] = 0
    units = np.array([1e6, 1e-4])
    plain = SOSRegressor(3).fit(X, y, gradients=gradients).predict(X)
    scaled = SOSRegressor(3).fit(X * units, y * 1e3, gradients=gradients * 1e3 / units).predict(X * units)
    np.testing.assert_allclose(scaled / 1e3, plain, atol=1e-5)


def test_gradients_stream_and_may_be_missing_from_a_chunk():
    X, y, gradients = saddle()
    gradients[:100] = np.nan
    gradients[100:200, 0] = np.nan
    w = np.random.default_rng(2).uniform(0.5, 2, len(y))
    whole, streamed = (SOSRegressor(3, "convex", box=Box([0, 0], [1, 5])) for _ in range(2))
    whole.fit(X, y, w, gradients=gradients)
    for part in np.split(np.arange(len(y)), 4):
        streamed.partial_fit(X[part], y[part], w[part], gradients=gradients[part])
    np.testing.assert_allclose(streamed.predict(X), whole.predict(X), atol=1e-6)


def test_other_losses_refuse_gradients_by_name():
    X, y, gradients = saddle()
    with pytest.raises(ValueError, match=r"gradients.*'huber'"):
        SOSRegressor(loss="huber").fit(X, y, gradients=gradients)
