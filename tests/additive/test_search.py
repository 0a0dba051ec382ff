"""The choice of logarithms, penalties and interactions."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from sosreg import SOSAdditiveRegressor
from sosreg.additive import design
from sosreg.additive.search import evidence, rounds
from tests.additive.tables import SIGNS, estimator, mixed_table, sum_of_terms, targets


def test_a_few_curves_and_one_interaction_are_found_among_a_hundred_features():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 100))
    truth = np.sin(3 * X[:, 3]) + np.exp(X[:, 40]) + X[:, 77] ** 2 + X[:, 10] * X[:, 55]
    model = SOSAdditiveRegressor({40: 1}).fit(X, truth + 0.5 * rng.normal(size=len(X)))
    assert {name for name, size in model.importances_.items() if size > 0.05} == {"x3", "x40", "x77", "x10:x55"}
    assert model.interactions_ == [(10, 55)]
    assert np.std(model.predict(X) - truth) < 0.08


def test_noise_that_grows_in_a_corner_is_no_interaction():
    found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (500, 4))
        y = X[:, 0] + rng.normal(size=500) * np.exp(2 * X[:, 0] + 2 * X[:, 1]) / 10
        found += len(SOSAdditiveRegressor().fit(X, y).interactions_)
    assert found <= 2


def test_an_outlier_alone_in_its_level_is_not_learnt():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(1000), rng.integers(0, 4, 1000), rng.integers(0, 3, 1000)])
    y = 0.3 * X[:, 0] + 0.1 * rng.normal(size=1000)
    X[0, 1], y[0] = 4, -2.0
    model = SOSAdditiveRegressor(categorical=[1, 2]).fit(X, y)
    assert model.predict(X[:1]) > -0.5
    assert not model.interactions_


def test_a_rare_level_with_a_real_effect_is_learnt():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(1000), rng.integers(0, 4, 1000)])
    X[:4, 1] = 4
    y = 0.3 * X[:, 0] + (X[:, 1] == 4) + 0.1 * rng.normal(size=1000)
    assert SOSAdditiveRegressor(categorical=[1]).fit(X, y).predict([[0, 4]]) == pytest.approx(1, abs=0.15)


def test_a_number_caps_the_interactions_and_the_strongest_come_first():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (600, 6))
    y = X[:, 0] * X[:, 1] + 3 * X[:, 2] * X[:, 5] ** 2 + 0.3 * X[:, 3] * X[:, 4] + 0.1 * rng.normal(size=600)
    assert set(SOSAdditiveRegressor(interactions=2).fit(X, y).interactions_) == {(0, 1), (2, 5)}
    assert set(SOSAdditiveRegressor().fit(X, y).interactions_) == {(0, 1), (2, 5), (3, 4)}


def test_the_updates_reach_the_greatest_marginal_likelihood(monkeypatch):
    monkeypatch.setattr(evidence, "POOLING", 1e-9)
    monkeypatch.setattr(evidence, "LEAST_VOTE", 1.0)
    monkeypatch.setattr(rounds, "FIRST_UPDATES", 60)
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 8, (80, 2))
    y = rng.normal(size=8)[groups[:, 0]] + 0.5 * rng.normal(size=8)[groups[:, 1]] + 0.5 * rng.normal(size=80)
    model = SOSAdditiveRegressor(categorical=[0, 1], interactions=0).fit(groups, y)

    def surprise(logs):
        noise, *variances = np.exp(logs)
        shared = sum(variance * np.equal.outer(column, column) for variance, column in zip(variances, groups.T))
        return -multivariate_normal.logpdf(y, cov=noise * np.eye(80) + shared + 1e4)  # a vague prior on the mean

    noise, *variances = np.exp(minimize(surprise, np.zeros(3), method="Nelder-Mead").x)
    assert list(model.alphas_.values()) == pytest.approx(noise / (80 * np.array(variances)), rel=0.01)


def test_only_skewed_columns_get_logarithms():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(0, 2, 2000) - 5, rng.normal(size=2000), rng.random(2000) < 0.1])
    truth = np.log(X[:, 0] + 5.1)
    model = SOSAdditiveRegressor().fit(X, truth + 0.1 * rng.normal(size=2000))
    assert model.logarithms_.offsets == {0: pytest.approx(5, abs=0.2)}
    assert np.std(model.predict(X) - truth) < 0.02
    assert model.predict([[-1e9, 0, 0]]) == model.predict([[X[:, 0].min(), 0, 0]])


@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_a_long_table_is_searched_on_a_sample_and_fitted_in_chunks(loss, monkeypatch):
    X, truth = mixed_table(3000)
    y = targets(truth, loss)
    expected = sum_of_terms(estimator(loss, shape=SIGNS).fit(X, y), X)
    monkeypatch.setattr(design, "KEPT_ENTRIES", 0)
    monkeypatch.setattr(design, "CHUNK_ENTRIES", 0)
    assert sum_of_terms(estimator(loss, shape=SIGNS).fit(X, y), X) == pytest.approx(expected, abs=1e-4)
    monkeypatch.setattr(rounds, "SEARCH_ROWS", 2000)
    assert np.std(sum_of_terms(estimator(loss, shape=SIGNS).fit(X, y), X) - expected) < 0.1 * expected.std()
