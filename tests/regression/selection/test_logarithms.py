"""Economists' questions, answered by a default search in logarithms."""

import numpy as np
import pytest

from sosreg import Concave, Homogeneous, Increasing, SOSRegressorCV


def substitution(model, X):
    """Hicks's elasticity of substitution between two inputs, at each row."""
    (f1, f2), H, (x1, x2) = model.gradient(X).T, model.hessian(X), X.T
    bend = H[:, 0, 0] * f2**2 - 2 * H[:, 0, 1] * f1 * f2 + H[:, 1, 1] * f1**2
    return -f1 * f2 * (x1 * f1 + x2 * f2) / (x1 * x2 * bend)


@pytest.mark.parametrize(("elasticity", "tolerance"), [(1, 0.15), (0.5, 0.3), (2, 0.3)])
def test_the_elasticity_of_substitution_is_recovered(elasticity, tolerance):
    rng = np.random.default_rng(20)
    X, shares, rho = rng.lognormal(size=(1000, 2)), np.array([0.35, 0.65]), 1 - 1 / elasticity
    output = (X**rho @ shares) ** (1 / rho) if rho else (X**shares).prod(axis=1)
    model = SOSRegressorCV(shape=["concave", "increasing"], log_x=True, log_y=True)
    model.fit(X, output * rng.lognormal(0, 0.1, 1000))
    assert np.median(substitution(model, X)) == pytest.approx(elasticity, rel=tolerance)


def test_generalised_leontief_shares_are_recovered_from_costs_and_demands():
    rng = np.random.default_rng(20)
    prices = rng.lognormal(0, 0.4, (1000, 3))
    demands = np.sqrt(prices) @ [[0.3, 0.2, 0.1], [0.2, 0.5, 0.15], [0.1, 0.15, 0.4]] / np.sqrt(prices)
    observed = demands * rng.lognormal(0, 0.1, demands.shape)
    model = SOSRegressorCV(shape=[Concave(), Homogeneous(), Increasing()], log_x=True, log_y=True)
    model.fit(prices, (observed * prices).sum(axis=1), gradients=observed)
    shares = model.gradient(prices) * prices / model.predict(prices)[:, None]
    assert np.abs(shares - demands * prices / (demands * prices).sum(axis=1, keepdims=True)).mean() < 0.005
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-9)


def test_a_costly_degree_is_tried_where_the_shapes_cramp_the_lower_ones():
    rng = np.random.default_rng(21)
    prices, output = rng.lognormal(0, 0.4, (1000, 3)), rng.lognormal(0, 1, (1000, 1))
    demands = output * (np.sqrt(prices) @ [[0.3, 0.2, 0.1], [0.2, 0.5, 0.15], [0.1, 0.15, 0.4]]) / np.sqrt(prices)
    observed = demands * rng.lognormal(0, 0.1, demands.shape)
    X = np.hstack([prices, output])
    model = SOSRegressorCV(shape=[Concave(0, 1, 2), Homogeneous(0, 1, 2), Increasing()], log_x=True, log_y=True)
    model.fit(X, (observed * prices).sum(axis=1), gradients=np.hstack([observed, np.nan * output]))
    shares = model.gradient(X)[:, :3] * prices / model.predict(X)[:, None]
    assert np.abs(shares - demands * prices / (demands * prices).sum(axis=1, keepdims=True)).mean() < 0.005
