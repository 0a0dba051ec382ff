"""Fits in logarithms, and those with equalities, reach the optimum of an independent model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss, r2_score

from sosreg import Bounded, Concave, Convex, Increasing, SOSRegressor, Supermodular
from sosreg.baselines import CobbDouglas
from sosreg.shapes import Homogeneous, Value
from tests import oracle
from tests.samples import firms, mse, wavy

# Clarabel doubts its last digits where the oracle has no interior, as under Homogeneous with Concave.
pytestmark = pytest.mark.filterwarnings("error", "ignore:Solution may be inaccurate")
LOGS = {"log_x": True, "log_y": True}


def log_error(y, fitted):
    return np.mean(np.log(fitted / y) ** 2)


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize(
    ("shapes", "log_x"),
    [
        ([Concave()], [0, 1]),
        ([Concave(power=0.5)], [0, 1]),
        ([Concave(0), Increasing()], [0, 1]),
        ([Concave()], [0]),
        ([Concave(0)], []),
        ([Increasing(), Bounded(lower=1, upper=10)], [0, 1]),
        ([Homogeneous()], [0, 1]),
        ([Homogeneous(0, degree=0.5), Increasing()], [0, 1]),
        ([Homogeneous(), Concave(), Increasing()], [0, 1]),
        ([Value(at={0: 1, 1: 2}, equals=5), Concave()], [0, 1]),
    ],
    ids=str,
)
def test_shapes_under_log_y_match_the_oracle(shapes, log_x, degree):
    X, y = firms()
    model = SOSRegressor(degree, shapes, log_x=log_x, log_y=True).fit(X, y)
    expected = oracle.fit(X, y, degree, shapes, log_x=log_x, log_y=True, on_faces=True)
    assert model.certificate_.verify(exact=True)
    assert log_error(y, model.predict(X)) == pytest.approx(log_error(y, expected), rel=2e-5)


@pytest.mark.parametrize(
    ("shapes", "log_x"),
    [
        ([Concave()], [0, 1]),
        ([Convex(), Increasing()], [1]),
        ([Supermodular(), Increasing()], [0, 1]),
        ([Value(at={0: 1.5, 1: 2}, equals=20), Increasing()], []),
        ([Value(at={0: 1.5}, equals=14)], []),
        ([Convex(0, within={0: (1, 1.5)}), Concave(0, within={0: (1.5, 2)})], []),
    ],
    ids=str,
)
def test_shapes_with_y_in_levels_match_the_oracle(shapes, log_x):
    X, y = wavy()
    model = SOSRegressor(3, shapes, log_x=log_x).fit(X, y)
    expected = oracle.fit(X, y, 3, shapes, log_x=log_x, on_faces=True)
    assert model.certificate_.verify(exact=True)
    assert mse(model, X, y) == pytest.approx(np.mean((expected - y) ** 2), rel=2e-5)


def test_a_quantile_in_logarithms_matches_the_oracle():
    X, y = firms()
    fitted = SOSRegressor(2, "concave", loss="quantile", quantile=0.8, **LOGS).fit(X, y).predict(X)
    expected = oracle.fit(X, y, 2, [Concave()], quantile=0.8, log_x=[0, 1], log_y=True, on_faces=True)
    ours, theirs = (mean_pinball_loss(np.log(y), np.log(each), alpha=0.8) for each in (fitted, expected))
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_concave_plane_is_the_constrained_cobb_douglas():
    X, y = firms()
    ours = SOSRegressor(1, "concave", **LOGS).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), CobbDouglas().fit(X, y).predict(X), rtol=1e-4)


def test_a_free_quadratic_with_controls_is_the_least_squares_translog():
    X, y = firms()
    trend, region = np.linspace(1990, 2000, len(y)), np.arange(len(y)) % 3
    k, m = np.log(X[:, 0]), np.log(X[:, 1] + 2)
    A = np.column_stack([k, m, k * k, k * m, m * m, trend - 1995, np.eye(3)[region]])
    expected = A @ np.linalg.lstsq(A, np.log(y))[0]

    rows = np.column_stack([trend, X[:, 0], region, X[:, 1]])
    model = SOSRegressor(2, log_x={1: 0, 3: 2}, log_y=True, linear=[0], fixed_effects=[2]).fit(rows, y)
    np.testing.assert_allclose(model.predict(rows), np.exp(expected))
    assert model._state.model.diagnostics.r_squared == pytest.approx(r2_score(np.log(y), expected))


def test_streaming_in_logarithms_equals_one_fit():
    X, y = firms()
    model = SOSRegressor(2, "concave", box={0: (0.01, 100), 1: (0.01, 100)}, alpha=1e-6, **LOGS)
    whole = model.fit(X, y).predict(X)
    model.fit(X[:4], y[:4]).partial_fit(X[4:80], y[4:80]).partial_fit(X[80:], y[80:])
    np.testing.assert_allclose(model.predict(X), whole, rtol=1e-6)
    with pytest.raises(ValueError, match="`log_x` or `log_y` has changed"):
        model.set_params(log_y=False).partial_fit(X, y)


def test_the_default_box_grows_to_hold_a_value():
    X, y = wavy()
    model = SOSRegressor(3, ["concave", Value(at={0: 0, 1: 0}, equals=0)]).fit(X, y)
    assert model.box_.lower.tolist() == [0, 0]
    assert model.predict([[0, 0]]) == pytest.approx(0, abs=1e-10)


def test_the_offset_that_an_error_suggests_works():
    frame, y = pd.DataFrame({"area": np.arange(1.0, 31), "age": np.arange(30.0) ** 2 % 41 - 3}), np.arange(1.0, 31)
    with pytest.raises(ValueError, match=r"'age' reaches -3.*log_x=\{'age': 4\}"):
        SOSRegressor(1, log_x=True).fit(frame, y)
    assert SOSRegressor(1, log_x={"area": 0, "age": 4}, log_y=True).fit(frame, y).predict(frame) == pytest.approx(y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"log_y": True}, "every y above 0; got 0"),
        ({"log_y": "yes"}, "True or False"),
        ({"log_x": 1.5}, "list of features"),
        ({"log_x": [True, False]}, "list of features"),
        ({"log_x": {0: np.nan}}, "finite number"),
        ({"log_x": [0, 0]}, "twice"),
        ({"log_x": [1], "linear": [1]}, "outside the polynomial"),
        ({"log_x": True, "box": {0: (0, 100)}}, "'x0' reaches 0"),
        ({"shape": Value(at={0: 1}, equals=1), "linear": [1]}, "Value cannot hold"),
    ],
    ids=str,
)
def test_bad_requests_are_named(parameters, message):
    X, y = firms()
    y[7] = 0
    with pytest.raises(ValueError, match=message):
        SOSRegressor(**parameters).fit(X, y)
