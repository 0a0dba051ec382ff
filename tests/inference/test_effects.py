"""Average slopes, elasticities and coefficients."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sosreg import Inference, SOSAdditiveClassifier, SOSRegressor
from sosreg.production import ProductionFunction

pytestmark = pytest.mark.filterwarnings("ignore:The model leaves")


def firms(seed, n_rows=150):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"z": rng.normal(size=n_rows), "K": rng.uniform(1, 3, n_rows), "L": rng.uniform(1, 3, n_rows)})
    return X, X.K**0.3 * X.L**0.6 * np.exp(0.05 * X.z + 0.05 * rng.normal(size=n_rows))


@pytest.mark.parametrize("logs", [False, True])
def test_estimates_are_the_models_own_weighted_means(logs):
    X, y = firms(0)
    weights = np.linspace(1, 3, len(y))
    model = SOSRegressor(2, "increasing", log_x=logs, log_y=logs, linear="z").fit(X, y, weights)
    inference = Inference(model, X, y, weights)
    slopes, elasticities = inference.effects(), inference.effects("elasticity")
    assert slopes.index.tolist() == ["z", "K", "L"] and slopes.columns.tolist() == ["estimate", "lower", "upper"]
    assert_allclose(slopes["estimate"], np.average(model.gradient(X), axis=0, weights=weights))
    expected = np.average(ProductionFunction(model).output_elasticities(X), axis=0, weights=weights)
    assert elasticities.index.tolist() == ["K", "L", "total"]
    assert_allclose(elasticities["estimate"], [*expected, expected.sum()])
    assert_allclose(inference.effects("coefficient")["estimate"], model.linear_coef_)
    assert_allclose(inference.effects(features="L", X=X[:1])["estimate"], model.gradient(X[:1])[:, 2])


@pytest.mark.parametrize("logs", [False, True])
def test_elasticities_are_covered_by_intervals_as_wide_as_their_errors_need(logs):
    tables = []
    for seed in range(25):
        X, y = firms(seed)
        model = SOSRegressor(2, log_x=logs, log_y=logs, linear="z").fit(X, y)
        tables.append(Inference(model, X, y).effects("elasticity").to_numpy())
    _, lower, upper = np.array(tables).transpose(2, 0, 1)
    truth = np.array([0.3, 0.6, 0.9])
    assert ((lower <= truth) & (truth <= upper)).mean() >= 0.91
    errors = np.sqrt((((lower + upper) / 2 - truth) ** 2).mean(axis=0))
    assert ((upper - lower).mean(axis=0) < 1.7 * 2 * 1.96 * errors).all()


def test_a_coefficients_interval_is_that_of_least_squares():
    X, y = firms(0, 2000)
    table = Inference(SOSRegressor(1, log_x=True, log_y=True, linear="z").fit(X, y), X, y).effects("coefficient", 0.9)
    assert table.loc["z", "upper"] - table.loc["z", "lower"] == pytest.approx(2 * 1.645 * 0.05 / 2000**0.5, rel=0.08)


def test_a_classifiers_slope_is_that_of_its_probability():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1))
    chances = expit(X[:, 0] - 1)
    y = rng.random(3000) < chances
    _, lower, upper = Inference(SOSAdditiveClassifier().fit(X, y), X, y).effects().loc["x0"]
    assert lower < np.mean(chances * (1 - chances)) < upper < lower + 0.05


def test_a_sign_that_the_rows_contradict_leaves_an_interval_with_width():
    X, y = firms(0)
    free, signed = (Inference(SOSRegressor(1, shape).fit(X, y), X, y) for shape in ((), {"K": -1}))
    _, lower, upper = free.effects().loc["K"]
    assert lower > 0
    assert_allclose(signed.effects().loc["K", ["lower", "upper"]], [(lower - upper) / 2, 0], atol=1e-6)
    assert (signed.gradient_interval(X)[0][:, 1] < -0.01).all()
