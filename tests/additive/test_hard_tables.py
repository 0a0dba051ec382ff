"""Tables at the edge give a sensible model or a clear error."""

import numpy as np
import pandas as pd
import pytest

from sosreg import Convex, Increasing, Slope, SOSAdditiveClassifier, SOSAdditiveRegressor
from tests.additive.tables import LOSSES, SIGNS, estimator, mixed_table, targets

pytestmark = pytest.mark.filterwarnings("error")
X, TRUTH = mixed_table(300)
Y = targets(TRUTH, "squared_error")


def test_separable_classes_get_finite_odds_on_the_right_side():
    y = (X.area > 1).to_numpy()
    model = SOSAdditiveClassifier(Increasing("area")).fit(X, y)
    fresh, _ = mixed_table(1000, seed=1)
    assert np.isfinite(model.decision_function(fresh)).all()
    assert model.score(fresh, fresh.area > 1) > 0.97


def test_a_class_of_three_rows_stays_rare():
    model = SOSAdditiveClassifier(SIGNS).fit(X, np.arange(len(X)) < 3)
    chances = model.predict_proba(mixed_table(1000, seed=1)[0])[:, 1]
    assert chances.mean() == pytest.approx(0.01, rel=0.5)
    assert chances.max() < 0.5


def test_a_level_whose_counts_are_all_zero_gets_a_small_rate():
    counts = targets(TRUTH, "poisson") * (X.region != "east").to_numpy()
    rates = SOSAdditiveRegressor(SIGNS, loss="poisson").fit(X, counts).predict(X)
    assert 0 < rates[X.region == "east"].mean() < 0.1 * counts.mean()


@pytest.mark.parametrize("useless", [np.nan, None, 7.0, "same", pd.NA, [f"id {i}" for i in range(len(X))]], ids=type)
def test_a_column_without_information_changes_little(useless):
    expected = SOSAdditiveRegressor(SIGNS).fit(X, Y)
    fresh = mixed_table(len(X), seed=1)[0]
    model = SOSAdditiveRegressor(SIGNS).fit(X.assign(useless=useless), Y)
    unseen = "new" if isinstance(useless, str | list) else 1.0
    assert np.std(model.predict(fresh.assign(useless=unseen)) - expected.predict(fresh)) < 0.05


@pytest.mark.parametrize("shape", [Increasing(), Convex(), Slope("empty", lower=1)], ids=repr)
def test_an_empty_column_takes_a_shape(shape):
    table = X[["area"]].assign(empty=np.nan)
    model = SOSAdditiveRegressor(shape).fit(table, Y)
    assert model.certificate_.verify(exact=True)
    low, high = model.predict(pd.DataFrame({"area": 1.0, "empty": [0.0, 2.0]}))
    assert high - low == pytest.approx(2 * getattr(shape, "lower", 0), abs=1e-4)


def test_a_table_of_labels_alone_gives_shrunken_means():
    table = X[["region", "grade"]]
    model = SOSAdditiveRegressor({"grade": 1}).fit(table, Y)
    means = pd.Series(Y).groupby(X.region).mean()
    assert pd.Series(model.predict(table)).groupby(X.region).mean().to_dict() == pytest.approx(dict(means), abs=0.1)
    assert model.certificate_.verify(exact=True)
    assert not model.gradient(table).any()


def test_among_many_levels_those_of_one_row_count_as_unseen():
    codes = np.concatenate([np.arange(2000), np.arange(2000) % 4])
    table = pd.DataFrame({"shop": codes.astype(str)})
    model = SOSAdditiveRegressor().fit(table, codes == 2)
    assert list(model.summary_tables()["levels"].level) == ["0", "1", "2", "3"]
    assert model.predict(table)[2] > 0.7


@pytest.mark.parametrize("loss", LOSSES[:-1])
@pytest.mark.parametrize("n_rows", [1, 2, 40])
def test_a_constant_target_is_predicted(loss, n_rows):
    model = estimator(loss, shape=SIGNS).fit(X[:n_rows], np.full(n_rows, 3.0))
    assert model.predict(X) == pytest.approx(3, abs=1e-2)


def test_exact_data_are_fitted_closely():
    points = np.random.default_rng(0).random((300, 3))
    y = points[:, 0] ** 2 + points[:, 0] * points[:, 1] + points[:, 1]
    model = SOSAdditiveRegressor(Increasing(0, 1)).fit(points, y)
    assert model.predict(points) == pytest.approx(y, abs=2e-3)


@pytest.mark.parametrize(
    "model, table, y, words",
    [
        (SOSAdditiveRegressor(loss="poisson"), X, 0 * Y, "all are zero"),
        (SOSAdditiveRegressor(loss="gamma"), X, Y, "y > 0"),
        (SOSAdditiveRegressor(loss="absolute_error"), X, Y, "absolute_error.*huber"),
        (SOSAdditiveClassifier(), X, Y > -99, "one class"),
        (SOSAdditiveClassifier(), X, np.arange(len(X)) % 3, "3 classes"),
        (SOSAdditiveClassifier(), X, X.region, "missing value"),
        (SOSAdditiveRegressor(), X.assign(age=-np.inf), Y, "'age' contains infinity"),
        (SOSAdditiveRegressor(), X.assign(day=pd.Timestamp("2020-01-01")), Y, "'day'"),
        (SOSAdditiveRegressor(), np.ones((len(Y), 501)), Y, "501 columns.*500"),
        (SOSAdditiveRegressor(degree=44), np.tile(Y, (200, 1)).T, Y, "8,800 coefficients.*memory"),
        (SOSAdditiveRegressor(categorical=[0]), np.arange(20_000)[:, None] // 2, np.ones(20_000), "10,000.*'x0'"),
        (SOSAdditiveRegressor(), X.assign(age=X.age.map(str).replace("nan", "?")), Y, "'age'.*to_numeric"),
        (SOSAdditiveRegressor(interactions=("area", "age")), X, Y, "interactions must be"),
        (SOSAdditiveRegressor(interactions=[("area", "area")]), X, Y, "two distinct"),
        (SOSAdditiveRegressor(interactions=[("area", "age", "region")]), X, Y, "three numeric"),
        (SOSAdditiveRegressor(alpha={"aera": 1}), X, Y, "aera"),
        (SOSAdditiveRegressor(log_x=["region"]), X, Y, "'region' holds labels"),
        (SOSAdditiveRegressor(log_x=["noise"]), X, Y, "noise"),
        (SOSAdditiveRegressor(box={"age": (2, 3)}), X, Y, "'age'.*box"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(model, table, y, words):
    with pytest.raises(ValueError, match=words):
        model.fit(table, y)


@pytest.mark.parametrize("code, share", [(-999, 0.1), (1e9, 0.002)])
def test_a_far_code_or_slip_does_not_cost_the_curve(code, share):
    rng = np.random.default_rng(0)
    x, is_code = rng.uniform(0, 6, 500), np.arange(500) < 500 * share
    model = SOSAdditiveRegressor().fit(np.where(is_code, code, x)[:, None], np.sin(x) + 0.1 * rng.normal(size=500))
    assert np.std(model.predict(x[:, None]) - np.sin(x)) < 0.1


def test_copies_of_the_rows_are_no_further_evidence():
    twice = np.tile(np.arange(len(X)), 2)
    expected = SOSAdditiveRegressor().fit(X, Y).predict(X)
    assert SOSAdditiveRegressor().fit(X.iloc[twice], Y[twice]).predict(X) == pytest.approx(expected)


def test_a_monotone_curve_passes_through_a_few_uneven_values():
    x = np.repeat([4.0, 6.0, 8.0], 50)[:, None]
    y = np.repeat([0.0, 0.1, 5.0], 50) + 0.05 * np.random.default_rng(0).normal(size=150)
    assert SOSAdditiveRegressor("increasing").fit(x, y).predict(x[::50]) == pytest.approx([0, 0.1, 5], abs=0.1)


def test_new_rows_must_have_the_fitted_columns():
    model = SOSAdditiveRegressor().fit(X, Y)
    with pytest.raises(ValueError, match="'age' holds text"):
        model.predict(X.assign(age="old"))
    with pytest.raises(ValueError, match="order"):
        model.predict(X[X.columns[::-1]])


def test_a_power_law_over_many_decades_gets_the_plain_logarithm():
    rng = np.random.default_rng(0)
    size = rng.lognormal(0, 4, (400, 1))
    truth = 0.5 * np.log(size[:, 0])
    model = SOSAdditiveRegressor(Increasing()).fit(size, truth + 0.1 * rng.normal(size=400))
    assert np.std(model.predict(size) - truth) < 0.03
