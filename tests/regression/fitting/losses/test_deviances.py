"""Poisson and gamma fits, against CVXPY and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor, PoissonRegressor
from sklearn.metrics import mean_gamma_deviance, mean_poisson_deviance

from sosreg import Bounded, Concave, Increasing, SOSRegressor
from tests import oracle
from tests.samples import firms

pytestmark = pytest.mark.filterwarnings("error")
DEVIANCES = {"poisson": mean_poisson_deviance, "gamma": mean_gamma_deviance}


def sample(loss):
    X, means = firms()
    rng = np.random.default_rng(3)
    return X, rng.poisson(means).astype(float) if loss == "poisson" else means * rng.gamma(2, 0.5, len(X))


@pytest.mark.parametrize("shapes", [[], [Increasing(), Bounded(upper=12)], [Concave()]], ids=str)
@pytest.mark.parametrize("loss", DEVIANCES)
def test_the_optimum_matches_the_oracle(loss, shapes):
    X, y = sample(loss)
    w = np.random.default_rng(1).uniform(0.2, 3, len(y))
    model = SOSRegressor(3, shapes, loss=loss, log_x=True).fit(X, y, w)
    fitted = oracle.fit(X, y, 3, shapes, loss=(loss, None), weights=w, log_x=[0, 1], on_faces=True)
    ours, theirs = (DEVIANCES[loss](y, each, sample_weight=w) for each in (model.predict(X), fitted))
    assert model.certificate_.verify(exact=True)
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert model._state.model.diagnostics.training_loss == pytest.approx(ours)


@pytest.mark.parametrize(("loss", "peer"), [("poisson", PoissonRegressor), ("gamma", GammaRegressor)])
def test_a_plane_with_controls_is_a_generalised_linear_model(loss, peer):
    X, y = sample(loss)
    first, second = np.arange(len(y)) % 4, np.arange(len(y)) % 3
    dummies = np.column_stack([np.log(X), np.eye(4)[first, 1:], np.eye(3)[second, 1:]])
    expected = peer(alpha=0, solver="newton-cholesky", tol=1e-12).fit(dummies, y).predict(dummies)
    rows = np.column_stack([np.log(X), first, second])
    model = SOSRegressor(1, loss=loss, linear=[1], fixed_effects=[2, 3]).fit(rows, y)
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-5)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
@pytest.mark.parametrize("loss", DEVIANCES)
def test_a_penalty_means_the_same_in_any_units(loss, factor):
    X, y = sample(loss)
    model = SOSRegressor(4, "increasing", alpha=1e-3, loss=loss, log_x=True)
    np.testing.assert_allclose(model.fit(X, y * factor).predict(X) / factor, model.fit(X, y).predict(X), rtol=1e-3)


def test_a_level_with_no_counts_gets_a_rate_near_zero():
    X, y = sample("poisson")
    level = np.arange(len(y)) % 5
    y[level == 0] = 0
    rows = np.column_stack([X, level])
    model = SOSRegressor(2, "increasing", loss="poisson", log_x=True, fixed_effects=[2])
    rates = model.fit(rows, y).predict(rows)
    assert rates[level == 0].max() < 1e-3
    others = rows[level > 0]
    model.set_params(box=model.box_).fit(others, y[level > 0])
    np.testing.assert_allclose(rates[level > 0], model.predict(others), rtol=1e-2)


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [("poisson", [1, -2, 3], "y >= 0; got -2"), ("poisson", [0, 0, 0], "all are zero"), ("gamma", [1, 0, 3], "y > 0")],
)
def test_impossible_targets_are_named(loss, y, message):
    with pytest.raises(ValueError, match=message):
        SOSRegressor(1, loss=loss).fit([[0], [1], [2]], y)


def test_gamma_reaches_the_optimum_when_the_shape_leaves_rows_far_below_the_fit():
    X, means = firms()
    y = means**-3  # falls steeply where the fit must rise, so the best fit is close to the mean
    model = SOSRegressor(3, "increasing", loss="gamma", log_x=True).fit(X, y)
    expected = oracle.fit(X, y, 3, [Increasing()], loss=("gamma", None), log_x=[0, 1])
    assert mean_gamma_deviance(y, model.predict(X)) == pytest.approx(mean_gamma_deviance(y, expected), rel=1e-5)
