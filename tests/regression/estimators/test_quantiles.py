"""Quantile curves keep their order and their shapes wherever they answer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.utils.estimator_checks import check_estimator

import sosreg
from sosreg import Bounded, Concave, Convex, Lipschitz, SOSRegressor, SOSRegressorCV, Value
from sosreg.datasets import load_engel
from sosreg.regression.estimators.quantile_order import spread_of
from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
from tests.samples import wavy

INCOME, FOOD = load_engel(return_X_y=True)
DECILES = np.arange(1, 10) / 10
X, Y = wavy(60)


def assert_proved_in_order(model, slack=1e-12):
    """Without the help of `predict`, which sorts."""
    assert all(each.certificate_.verify(exact=True) for each in model.estimators_)
    box = model.box_
    inside = np.random.default_rng(0).uniform(box.lower, box.upper, (2000, box.n_features))
    curves = np.column_stack([each.predict(inside) for each in model.estimators_])
    assert np.diff(curves).min() >= -slack * np.ptp(curves)


def test_engels_deciles_cross_alone_and_not_together():
    template = SOSRegressor(4, ["concave", "increasing"])
    grid = np.linspace(INCOME.min(), INCOME.max(), 500)[:, None]
    alone = [clone(template).set_params(loss="quantile", quantile=q).fit(INCOME, FOOD) for q in DECILES]
    assert np.diff([each.predict(grid) for each in alone], axis=0).min() < -1

    model = NonCrossingQuantiles(template, DECILES).fit(INCOME, FOOD)
    assert_proved_in_order(model)
    shares_below = (FOOD[:, None] <= model.predict(INCOME)).mean(axis=0)
    assert shares_below == pytest.approx(DECILES, abs=0.03)


def test_an_outer_line_is_the_best_that_clears_the_inner_one():
    """A line lies above another on an interval if it does at both ends, which is a linear program."""
    x = np.random.default_rng(3).uniform(0, 1, 40)
    y = x * np.random.default_rng(4).normal(size=40)
    model = NonCrossingQuantiles(SOSRegressor(1, box={0: (-1, 1)}), [0.5, 0.8]).fit(x[:, None], y)
    median = QuantileRegressor(quantile=0.5, alpha=0).fit(x[:, None], y)
    rows = np.c_[np.ones(40), x, np.eye(40), -np.eye(40)]
    ends = np.c_[[[1, -1], [1, 1]], np.zeros((2, 80))]
    costs = np.r_[0, 0, np.full(40, 0.8), np.full(40, 0.2)] / 40
    bounds = [(None, None)] * 2 + [(0, None)] * 80
    best = linprog(costs, -ends, -median.predict([[-1], [1]]), rows, y, bounds).fun
    assert best > 1.02 * linprog(costs, None, None, rows, y, bounds).fun  # so the order binds
    assert mean_pinball_loss(y, model.predict(x[:, None])[:, 1], alpha=0.8) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize(
    ("parameters", "bend", "rises"),
    [
        ({"shape": ["concave", "increasing"]}, -1, True),
        ({"shape": ["convex", Lipschitz(constant=9)]}, 1, False),
        ({"shape": ["convex", Bounded(lower=14)]}, 1, False),
        ({"shape": ["increasing", Bounded(lower=13, upper=18)]}, 0, True),
        ({"shape": ["concave", "increasing"], "log_x": True, "log_y": True}, -1, True),
        ({"shape": ["convex", "increasing"], "log_x": True}, 1, True),
    ],
    ids=str,
)
def test_order_and_shapes_hold_far_outside_the_box(parameters, bend, rises):
    model = NonCrossingQuantiles(SOSRegressor(3, **parameters), [0.2, 0.4, 0.5, 0.6, 0.8]).fit(X, Y)
    assert_proved_in_order(model)
    rng = np.random.default_rng(1)
    a, b = 2 * 10 ** (rng.uniform(-1, 1, (2, 300, 2)) * rng.choice([0.3, 2], (300, 1)))
    f = model.predict
    rounding = 1e-8 * np.abs(f(a)).max()
    assert (np.diff(f(a)) >= 0).all()
    assert (bend * (f(a) + f(b) - 2 * f((a + b) / 2)) >= -rounding).all()
    assert not rises or (f(np.maximum(a, b)) >= f(a) - rounding).all()


def test_an_outlier_does_not_push_the_curves_off_a_bound():
    x = np.linspace(0, 1, 101)[:, None]
    y = np.r_[x[:50, 0], 1e4, x[51:, 0]]
    model = NonCrossingQuantiles(SOSRegressor(1, Bounded(lower=0))).fit(x, y)
    assert model.predict(x) == pytest.approx(np.tile(x, 3), abs=1e-3)


def test_all_quantiles_can_pass_through_one_point():
    template = SOSRegressor(3, ["concave", "increasing", Value(at={0: 0}, equals=0)])
    model = NonCrossingQuantiles(template, DECILES).fit(INCOME, FOOD)
    assert_proved_in_order(model, slack=3e-4)
    assert (np.diff(model.predict(np.linspace(0, 1e4, 999)[:, None])) >= 0).all()
    assert model.predict([[0]]) == pytest.approx(np.zeros((1, 9)), abs=1e-6)
    assert (FOOD[:, None] <= model.predict(INCOME)).mean(axis=0) == pytest.approx(DECILES, abs=0.06)


@pytest.mark.parametrize("shape", [[Convex(0), Concave(1)], "supermodular"], ids=str)
def test_shapes_that_no_sorting_keeps_are_refused_outside_the_box_only(shape):
    model = NonCrossingQuantiles(SOSRegressor(3, shape)).fit(X, Y)
    assert (np.diff(model.predict(X)) >= 0).all()
    with pytest.raises(ValueError, match=r"quantiles' order.*widen `box`"):
        model.predict(X + 1)


def test_a_search_gives_each_quantile_a_degree_that_can_follow_the_last():
    model = NonCrossingQuantiles(SOSRegressorCV(shape=["concave", "increasing"])).fit(INCOME, FOOD)
    assert_proved_in_order(model)
    low, middle, high = (each.degree for each in model.estimators_)
    assert low >= middle <= high
    assert 0.5 < model.score(INCOME, FOOD) < 1


def test_columns_follow_the_quantiles_as_given_through_a_file_and_pickle(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = NonCrossingQuantiles(SOSRegressor(2, Convex("a")), [0.9, 0.1, 0.3]).fit(frame, Y)
    model.save(tmp_path / "model")
    expected = model.predict(3 * frame - 3)
    assert (expected[:, 1] <= expected[:, 2]).all() and (expected[:, 2] <= expected[:, 0]).all()
    for copy in sosreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict(3 * frame - 3), expected)
        assert repr(copy) == repr(model) and list(copy.feature_names_in_) == ["a", "b"]


@pytest.mark.parametrize(
    ("estimator", "quantiles", "message"),
    [
        (SOSRegressor(linear=[1]), [0.5], "neither `linear` nor `fixed_effects`"),
        (SOSRegressorCV(fixed_effects=1), [0.5], "neither `linear` nor `fixed_effects`"),
        (SOSRegressor(3, [Convex(0), Concave(1), Value({0: 1, 1: 1}, 10)]), [0.5, 0.9], "through one Value"),
        (QuantileRegressor(), [0.5], "must be an SOSRegressor"),
        *[(SOSRegressor(), bad, "quantiles must be") for bad in ([], [0.5, 0.5], [10, 90], [np.nan], "deciles", None)],
    ],
)
def test_bad_parameters_are_named_and_leave_it_unfitted(estimator, quantiles, message):
    model = NonCrossingQuantiles(estimator, quantiles)
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_extrapolation_may_be_set_after_the_fit():
    model = NonCrossingQuantiles(SOSRegressor(2, "concave")).fit(INCOME, FOOD)
    with pytest.raises(ValueError, match="extrapolation='shape'"):
        model.set_params(estimator__extrapolation="raise").predict(2 * INCOME)


def test_weights_equal_repeated_rows():
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 2)), rng.random(60)
    weights = np.where(abs(y - 0.5) < 0.2, 9, rng.integers(0, 2, 60))
    assert spread_of(y, weights) == pytest.approx(spread_of(y.repeat(weights), None))
    model = NonCrossingQuantiles(SOSRegressor(2))
    weighted = clone(model).fit(X, y, weights)
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.predict(X) == pytest.approx(repeated.predict(X), abs=2e-6)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass_where_the_optimum_is_unique():
    undetermined = {"check_sample_weight_equivalence_on_dense_data": "15 rows in 30 features leave many optima"}
    results = check_estimator(NonCrossingQuantiles(SOSRegressor(1)), expected_failed_checks=undetermined)
    assert "failed" not in {result["status"] for result in results}


def test_many_quantiles_at_many_rows_obey_the_memory_limit(monkeypatch):
    model = NonCrossingQuantiles(SOSRegressor(1), np.arange(1, 10) / 10).fit([[0], [1], [2]], [0, 2, 1])
    monkeypatch.setenv("SOSREG_MEMORY_GB", "0.01")
    with pytest.raises(ValueError, match="9 quantiles at 100,000 rows"):
        model.predict(np.ones((100_000, 1)))
