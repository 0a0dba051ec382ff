"""Coverage on small seeded simulations, and what intervals promise in every sample."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from scipy.special import expit

from sosreg import Bounded, Increasing, Inference, Slope, SOSAdditiveClassifier, SOSAdditiveRegressor, SOSRegressor

IN_DOUBT = "ignore:The model leaves"


def covered(ends, truth):
    return (ends[0] <= truth) & (truth <= ends[1])


def curve(seed, n_rows=200):
    """A concave curve whose noise grows fourfold."""
    rng = np.random.default_rng(seed)
    x = rng.random(n_rows)
    return x[:, None], np.sqrt(0.1 + x) + 0.03 * (1 + 3 * x) * rng.normal(size=n_rows)


@pytest.mark.filterwarnings(IN_DOUBT)
def test_values_slopes_bands_and_new_rows_are_covered_under_unequal_noise():
    found = []
    for seed in range(30):
        X, y = curve(seed)
        x, truth = X[:, 0], np.sqrt(0.1 + X[:, 0])
        inference = Inference(SOSRegressor(4, "concave").fit(X, y), X, y)
        new_y = truth + 0.03 * (1 + 3 * x) * np.random.default_rng([seed, 1]).normal(size=(20, len(x)))
        new = covered(inference.prediction_interval(X), new_y)
        lower, upper = inference.interval(X)
        found.append(
            {
                "values": covered((lower, upper), truth).mean(),
                "width": np.mean(upper - lower),
                "slopes": covered(inference.gradient_interval(X), 0.5 / truth[:, None]).mean(),
                "band": covered(inference.interval(X, simultaneous=True), truth).all(),
                "new": new.mean(),
                "noisiest": new[:, x > 0.8].mean(),
            }
        )
    means = pd.DataFrame(found).mean()
    assert means["values"] >= 0.92 and means["slopes"] >= 0.9 and means["band"] >= 0.9
    assert 0.93 <= means["new"] <= 0.97 and means["noisiest"] >= 0.9
    assert means["width"] < 2 * 1.96 * 0.08 * np.sqrt(7 / 200)  # that of seven coefficients, at the mean noise


@pytest.mark.filterwarnings(IN_DOUBT)
def test_a_logarithm_of_a_long_tailed_feature_is_covered():
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(size=(2000, 1))
        y = np.log(X[:, 0]) + 0.3 * rng.normal(size=2000)
        found.append(covered(Inference(SOSRegressor(1).fit(X, y), X, y).gradient_interval(X), 1 / X).mean())
    assert np.mean(found) >= 0.9


@pytest.mark.filterwarnings(IN_DOUBT)
def test_shared_shocks_are_covered_only_with_groups():
    groups, found = np.arange(600) % 30, []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        x = (rng.random(30)[groups] + 0.2 * rng.random(600))[:, None]
        y = x[:, 0] + 0.2 * rng.normal(size=30)[groups] + 0.1 * rng.normal(size=600)
        model = SOSRegressor(1).fit(x, y)
        found.append([covered(Inference(model, x, y, groups=g).interval(x), x[:, 0]).mean() for g in (None, groups)])
    without, clustered = np.mean(found, axis=0)
    assert without < 0.8 and clustered >= 0.92


@pytest.mark.filterwarnings(IN_DOUBT)
def test_intervals_with_fixed_effects_include_the_error_of_the_intercept():
    rng = np.random.default_rng(0)
    firms = np.arange(1200) // 4
    X = np.column_stack([rng.random(1200), firms])
    truth = X[:, 0] + rng.normal(size=300)[firms]
    y = truth + 0.5 * rng.normal(size=1200)
    inference = Inference(SOSRegressor(1, fixed_effects=1).fit(X, y), X, y)
    lower, upper = inference.interval(X)
    assert np.mean(upper - lower) == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(4), rel=0.08)
    assert 0.92 <= covered((lower, upper), truth).mean() <= 0.98
    assert 0.93 <= covered(inference.prediction_interval(X), truth + 0.5 * rng.normal(size=(9, 1200))).mean() <= 0.97
    # The band is set by 300 nearly independent intercepts, as in Sidak's rule.
    band = inference.interval(X, simultaneous=True)
    sidak = stats.norm.ppf((1 + 0.95 ** (1 / 300)) / 2)
    assert np.mean(band[1] - band[0]) / np.mean(upper - lower) == pytest.approx(sidak / 1.96, rel=0.1)


@pytest.mark.filterwarnings(IN_DOUBT)
def test_an_intercept_within_a_cluster_allows_for_noise_that_persists():
    rng = np.random.default_rng(0)
    firms = np.arange(3000) // 20
    X = np.column_stack([rng.random(3000), firms])
    y = X[:, 0] + signal.lfilter([1], [1, -0.6], rng.normal(size=3000))
    model = SOSRegressor(1, fixed_effects=1).fit(X, y)
    without, clustered = (covered(Inference(model, X, y, groups=g).interval(X), X[:, 0]).mean() for g in (None, firms))
    assert without < 0.8 and clustered > 0.9


@pytest.mark.filterwarnings(IN_DOUBT)
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_sum_and_its_terms_are_covered(loss):
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"a": rng.random(800), "b": rng.random(800), "kind": rng.choice(["p", "q", "r"], 800)})
        term = np.tanh(4 * X.a - 2)
        eta = (term + (X.b - 0.5) ** 2 + 0.5 * (X.kind == "q")).to_numpy()
        if loss == "logistic":
            truth, model = expit(eta), SOSAdditiveClassifier(Increasing("a"), interactions=0)
            y = np.where(rng.random(800) < truth, "yes", "no")
        else:
            truth, model = np.exp(eta), SOSAdditiveRegressor(Increasing("a"), interactions=0, loss=loss)
            y = rng.poisson(truth)
        inference = Inference(model.fit(X, y), X, y)
        ends = inference.term_interval("a", X)
        assert covered(ends, model.contributions(X)["a"]).all()
        found.append([covered(inference.interval(X), truth).mean(), covered(ends, term - term.mean()).mean()])
        assert np.median(ends[1] - ends[0]) < 0.8
    assert (np.mean(found, axis=0) >= 0.92).all()


@pytest.mark.filterwarnings(IN_DOUBT)
def test_a_flag_without_events_does_not_get_a_confident_zero():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(400), np.arange(400) < 12])
    y = (rng.random(400) < 0.3) & (X[:, 1] == 0)
    upper = Inference(SOSAdditiveClassifier().fit(X, y), X, y).interval(X[:12])[1]
    assert upper.min() > 1 - 0.025 ** (1 / 12)  # Clopper and Pearson's bound for no event in 12


def test_gaps_and_far_outliers_of_an_additive_model_have_intervals_and_no_slope():
    X, y = curve(0, 400)
    X[:20], X[20] = np.nan, -999
    model = SOSAdditiveRegressor().fit(X, y)
    inference = Inference(model, X, y)
    assert np.isfinite(inference.interval(X)).all()
    lower, upper = inference.gradient_interval(X)
    assert not lower[:21].any() and not upper[:21].any() and (lower[21:] < upper[21:]).all()


@pytest.mark.filterwarnings(IN_DOUBT)
def test_intervals_keep_to_stated_bounds_and_hold_the_model():
    X, y = curve(1, 60)
    shapes = [Bounded(upper=0.95), Slope(lower=0.0), Slope(upper=0.6, within={0: (0.5, 1)})]
    model = SOSRegressor(3, shapes).fit(X, y)
    inference = Inference(model, X, y)
    values, slopes = inference.interval(X), inference.gradient_interval(X, simultaneous=True)
    assert covered(values, model.predict(X)).all() and covered(slopes, model.gradient(X)).all()
    assert values[1].max() == 0.95 and slopes[0].min() == 0
    assert slopes[1][X > 0.5].max() == 0.6 < slopes[1][X < 0.5].max()
    assert (slopes[1] > model.gradient(X))[X < 0.5].all()


def test_a_slope_that_the_fixed_effects_absorb_has_no_bounds():
    X, y = curve(0)
    firms = np.arange(200) // 5
    X = np.column_stack([X, firms**2, firms])
    with pytest.warns(UserWarning):
        model = SOSRegressor(3, linear=1, fixed_effects=2).fit(X, y)
    inference = Inference(model, X, y)
    lower, upper = inference.gradient_interval(X)
    assert np.isfinite(upper[:, 0]).all() and np.isinf(upper[:, 1]).all() and np.isinf(lower[:, 1]).all()
    assert np.isfinite(inference.interval(X)).all()
    assert inference.effects("coefficient")["upper"].tolist() == [np.inf]


def test_it_warns_if_the_model_leaves_the_band(recwarn):
    X, y = curve(0, 1000)
    Inference(SOSRegressor(5, "concave").fit(X, y), X, y)
    Inference(SOSRegressor(2, "convex").fit(X, X[:, 0] ** 2), X, X[:, 0] ** 2)  # without noise
    assert not recwarn
    for model in SOSRegressor(5, "convex"), SOSRegressor(1):
        with pytest.warns(UserWarning, match="shapes or its degree are in doubt") as caught:
            Inference(model.fit(X, y), X, y)
        assert caught[0].filename == __file__


def test_units_containers_and_rows_without_weight_change_nothing():
    X, y = curve(0)
    weights, groups = np.resize([1.0, 2.0, 0.0], 200), np.arange(200) // 10
    kept = weights > 0
    model = SOSRegressor(4).fit(X[kept], y[kept], weights[kept])
    expected = Inference(model, X[kept], y[kept], weights[kept], groups[kept]).interval(X[kept], simultaneous=True)

    frame, scaled = pl.DataFrame({"x": 1e6 * X[:, 0] + 3e6}), 1e-9 * (y + 50)
    model = SOSRegressor(4).fit(frame, scaled, weights)
    inference = Inference(model, frame, pl.Series(scaled), 1000 * weights, [f"firm {each}" for each in groups])
    assert_allclose(1e9 * np.array(inference.interval(frame.filter(kept), simultaneous=True)) - 50, expected, atol=1e-5)


def test_results_repeat_for_one_random_state_whatever_was_called_before():
    X, y = curve(0)
    model = SOSRegressor(4, "concave").fit(X, y)
    first, second, other = (Inference(model, X, y, random_state=seed) for seed in (1, 1, 2))
    p_value = second.test("convex").p_value
    assert_array_equal(first.interval(X, simultaneous=True), second.interval(X, simultaneous=True))
    assert first.test("convex").p_value == p_value
    assert not np.array_equal(first.interval(X, simultaneous=True), other.interval(X, simultaneous=True))


def test_prediction_intervals_follow_the_weights_of_new_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.random((2000, 1)), rng.lognormal(size=2000)
    y = X[:, 0] + rng.normal(size=2000) / np.sqrt(weights)
    inference = Inference(SOSRegressor(1).fit(X, y, weights), X, y, weights)
    lower, upper = inference.prediction_interval([[0.5], [0.5]], sample_weight=[0.25, 4])
    assert_allclose(upper - lower, 2 * 1.96 * np.array([2, 0.5]), rtol=0.15)


def test_the_design_of_many_rows_is_never_held_whole():
    X, y = curve(0, 300_000)
    model = SOSRegressor(12).fit(X, y)
    tracemalloc.start()
    inference = Inference(model, X, y)
    inference.effects()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) * inference._subject.size
