"""The additive estimators as a user meets them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import sosreg
from sosreg import Concave, Slope, SOSAdditiveClassifier, SOSAdditiveRegressor
from tests.additive.tables import GRADES, LOSSES, SIGNS, estimator, mixed_table, shaped_function, sum_of_terms, targets

X, TRUTH = mixed_table()
Y = targets(TRUTH, "squared_error")
EVERY_KIND = [("area", "region"), ("area", "age", "noise"), ("region", "grade"), ("age", "garden")]


@parametrize_with_checks([SOSAdditiveRegressor(), SOSAdditiveClassifier()])
def test_scikit_learns_checks_pass(estimator, check):
    is_binary = isinstance(estimator, SOSAdditiveClassifier)
    if is_binary and sklearn.__version__.startswith("1.6.") and "sample_weight_equivalence" in repr(check):
        pytest.skip("In scikit-learn 1.6, this check gives its two fits different binary labels.")
    check(estimator)


def beyond_the_box(table):
    return table.assign(area=table.area * 3 - 1, age=table.age * 1.5 - 2, region=table.region.replace("east", "new"))


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_recovers_the_truth(loss):
    table, truth = mixed_table(2000, seed=3, gaps=False)
    model = estimator(loss, shape=SIGNS).fit(table, targets(truth, loss))
    error = sum_of_terms(model, table) / (2 if loss == "logistic" else 1) - truth
    assert error.std() < 0.2 * truth.std()
    assert ("area", "region") in model.interactions_


@pytest.mark.parametrize(
    "loss, shape", [("poisson", {"area": 1}), ("logistic", [Concave("area"), Slope("noise", lower=0.1)])]
)
def test_contributions_add_up_and_gradients_match_differences(loss, shape):
    model = estimator(loss, shape=shape, interactions=EVERY_KIND, alpha=1e-3).fit(X, targets(TRUTH, loss))
    own = model.contributions(X)
    assert own.mean().to_numpy() == pytest.approx(0, abs=1e-9)
    assert own.std(ddof=0).to_dict() == pytest.approx(model.importances_, abs=1e-7)

    rows, function, step = beyond_the_box(X).assign(noise=2 * X.noise), shaped_function(model), 1e-6
    total = model.contributions(rows).sum(axis=1) + model.intercept_
    assert total.to_numpy() == pytest.approx(sum_of_terms(model, rows), abs=1e-9)
    gradient = model.gradient(rows)
    for i, name in enumerate(["area", "age", "noise"]):
        above, below = (function(rows.assign(**{name: rows[name] + d})) for d in (step, -step))
        assert gradient[:, i] == pytest.approx((above - below) / (2 * step), abs=1e-5)
    assert not gradient[:, 3:5].any()


def test_a_term_depends_only_on_its_own_columns():
    model = SOSAdditiveRegressor([Concave("area"), {"area": 1}], interactions=EVERY_KIND).fit(X, Y)
    rows = beyond_the_box(X)
    before = model.contributions(rows)
    for name in X:
        after = model.contributions(rows.assign(**{name: rows[name].to_numpy()[::-1]}))
        unmoved = [term.name for term in model.terms_ if name not in term.features]
        assert after[unmoved].to_numpy() == pytest.approx(before[unmoved].to_numpy(), abs=1e-9)


def test_an_unseen_level_adds_nothing_and_a_gap_has_its_own_intercept():
    model = SOSAdditiveRegressor(interactions=0).fit(X, Y + 3 * X.age.isna())
    assert model.contributions(X.assign(region="new"))["region"].to_numpy() == pytest.approx(0, abs=1e-12)
    missing, median = (model.predict(X.assign(age=value)) for value in (np.nan, X.age.median()))
    assert missing - median == pytest.approx(3, abs=0.3)


def test_containers_and_spellings_give_one_model():
    expected = SOSAdditiveRegressor(SIGNS).fit(X, Y)
    polars = pl.from_pandas(X.astype({"grade": object})).with_columns(pl.col("grade").cast(pl.Enum(GRADES)))
    nullable = X.astype({"age": "Float64", "garden": "boolean", "region": "category"})
    for table in polars, polars.with_columns(pl.col("region").cast(pl.Categorical)), nullable:
        assert SOSAdditiveRegressor(SIGNS).fit(table, Y).predict(X) == pytest.approx(expected.predict(X))
        assert expected.predict(table) == pytest.approx(expected.predict(X))

    plain = SOSAdditiveRegressor({"area": 1}).fit(X, Y).predict(X)
    assert SOSAdditiveRegressor({0: 1}).fit(X.to_numpy(), Y).predict(X.to_numpy()) == pytest.approx(plain, abs=1e-3)
    coded = X.assign(region=X.region.map({"east": 1, "north": 2, "south": 3, "west": 4}))
    declared = SOSAdditiveRegressor({"area": 1}, categorical=["region"]).fit(coded, Y)
    assert declared.predict(coded) == pytest.approx(plain)


def test_units_do_not_matter():
    moved = X.assign(area=1e6 * X.area, age=1e7 + X.age)
    model = SOSAdditiveRegressor(SIGNS).fit(moved, 1e-5 * Y + 1)
    expected = SOSAdditiveRegressor(SIGNS).fit(X, Y).predict(X)
    assert (model.predict(moved) - 1) * 1e5 == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_the_scale_of_relative_weights_does_not_matter(loss):
    y, weights = targets(TRUTH, loss), np.random.default_rng(0).integers(500, 3000, len(X))
    large, small = (sum_of_terms(estimator(loss).fit(X, y, each), X) for each in (weights, weights / weights.sum()))
    assert large == pytest.approx(small, abs=1e-6)


def test_counts_by_class_equal_the_rows_that_they_count():
    cells = pd.DataFrame({"deck": list("aabbcc") * 2, "adult": [0, 1] * 6})
    survived, counts = np.repeat([0, 1], 6), np.array([10, 120, 20, 170, 50, 480, 30, 200, 24, 90, 27, 150])
    rows = np.repeat(np.arange(12), counts)
    expected = SOSAdditiveClassifier().fit(cells.iloc[rows], survived[rows]).predict_proba(cells)
    assert SOSAdditiveClassifier().fit(cells, survived, counts).predict_proba(cells) == pytest.approx(expected)


def test_the_fitted_terms_and_penalties_give_the_fit_again():
    model = SOSAdditiveRegressor(SIGNS).fit(X, Y)
    again = SOSAdditiveRegressor(SIGNS, interactions=model.interactions_, alpha=model.alphas_).fit(X, Y)
    assert model.interactions_
    assert again.predict(X) == pytest.approx(model.predict(X), abs=1e-6)


def test_a_rare_level_does_not_break_cross_validation():
    table = X.assign(region=["rare", *X.region[1:]])
    assert cross_val_score(SOSAdditiveRegressor(SIGNS), table, Y, cv=3, error_score="raise").min() > 0.7


@pytest.mark.parametrize("loss", ["huber", "gamma", "logistic"])
def test_a_saved_model_predicts_the_same(loss, tmp_path):
    y = targets(TRUTH, loss)
    model = estimator(loss, shape={"area": 1}, interactions=EVERY_KIND)
    model.fit(X, np.array(["good", "bad"])[y] if loss == "logistic" else y).save(tmp_path / "model")
    rows = beyond_the_box(X)
    for copy in sosreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(rows), model.predict(rows))
        assert copy.contributions(rows).equals(model.contributions(rows))
        assert copy.certificate_.verify(exact=True)
        assert copy.get_params() == model.get_params()
        assert copy.summary_tables()["terms"].equals(model.summary_tables()["terms"])


def test_the_summary_ranks_the_terms_and_only_verbose_shows_progress(capsys):
    model = SOSAdditiveRegressor(SIGNS).fit(X, Y + 5 * X.garden)
    assert capsys.readouterr() == ("", "")
    model.summary()
    text = capsys.readouterr().out
    assert text.index("garden") < text.index("log(area") < text.index("noise")
    assert "grade is increasing" in text
    model.set_params(verbose=True).fit(X, Y)
    assert "shapes" in capsys.readouterr().err


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = SOSAdditiveClassifier().fit(X, Y > 0)
    before = model.predict(X)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(X.assign(age=np.inf), np.where(Y > 0, "up", "down"))
    assert np.array_equal(model.predict(X), before)
