"""What inference cannot serve gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from sosreg import Bounded, Increasing, Inference, SOSAdditiveClassifier, SOSRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.uniform(-1, 1, 30), "b": rng.uniform(1, 2, 30), "firm": np.arange(30) % 3})
y = X.a + 0.1 * rng.normal(size=30)


@pytest.fixture(scope="module")
def model():
    return SOSRegressor(1, fixed_effects="firm", box={"a": (-2, 2)}).fit(X, y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": LinearRegression()}, "got a LinearRegression"),
        ({"X": X.assign(b=X.b + 1)}, "'b' has the value .* only inside the model's box"),
        ({"X": X.assign(a=np.nan)}, "'a' contains NaN"),
        ({"X": X[:5], "y": y[:5]}, "5 rows are too few"),
        ({"y": y[:20]}, "y has 20"),
        ({"sample_weight": np.zeros(30)}, "weight is zero"),
        ({"groups": X.firm}, "at least 5 groups; got 3"),
        ({"groups": range(29)}, "groups has 29"),
        ({"groups": [None, *range(29)]}, "missing value"),
        ({"groups": X[["a", "b"]]}, "one label a row"),
    ],
)
def test_bad_data(model, changes, message):
    with pytest.raises(ValueError, match=message):
        Inference(**{"model": model, "X": X, "y": y} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.interval(X, level=95), "strictly between 0 and 1"),
        (lambda it: it.interval(X, level=0.9999, simultaneous=True), "level <= 0.999"),
        (lambda it: it.gradient_interval(X.assign(a=3.0)), "only inside the model's box"),
        (lambda it: it.interval(X.assign(firm=7)), r"'firm' has levels .* \[7\]"),
        (lambda it: it.term_interval("a", X), "Only an additive model"),
        (lambda it: it.prediction_interval(X), "39 rows; it has 30. Lower `level` to 0.935"),
        (lambda it: it.prediction_interval(X, 0.9, sample_weight=np.ones(30)), "given weights too"),
        (lambda it: it.effects("mean"), "kind must be one of"),
        (lambda it: it.effects("coefficient"), "needs a `linear` column"),
        (lambda it: it.effects(features=["firm"]), r"\['firm'\] are not"),
        (lambda it: it.effects("elasticity"), "needs a positive function"),
        (lambda it: it.test(), "no shape to test"),
        (lambda it: it.test(Increasing("firm")), "outside the polynomial"),
        (lambda it: it.test(Bounded(lower=0)), "no meaning"),
        (lambda it: it.test(Increasing("a", within={"a": (1.5, 2)})), "beyond the rows"),
    ],
)
def test_bad_calls(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(Inference(model, X, y))


def test_quantile_fits_and_unfitted_models():
    with pytest.raises(ValueError, match=r"0\.9-quantile loss has none"):
        Inference(SOSRegressor(1, loss="quantile", quantile=0.9).fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        Inference(SOSRegressor(), X, y)


def test_a_negative_feature_has_no_elasticity():
    inference = Inference(SOSRegressor(1).fit(X, y + 5), X, y + 5)
    with pytest.raises(ValueError, match="'a' falls to"):
        inference.effects("elasticity")
    assert inference.effects("elasticity", features=["b"]).index.tolist() == ["b", "total"]


def test_a_classifier_needs_its_own_classes_and_has_no_prediction_interval():
    labels = np.resize(["no", "yes"], 30)
    model = SOSAdditiveClassifier().fit(X, labels)
    with pytest.raises(ValueError, match="y holds 0, but the model's classes are"):
        Inference(model, X, np.arange(30) % 2)
    with pytest.raises(ValueError, match="no prediction interval"):
        Inference(model, X, labels).prediction_interval(X)


def test_float32_rows_on_the_edge_of_the_box_are_inside():
    rows = np.linspace(0.1, 0.3, 30)[:, None]
    inference = Inference(SOSRegressor(1).fit(rows, y), rows.astype(np.float32), y)
    assert np.isfinite(inference.interval(rows.astype(np.float32))).all()
