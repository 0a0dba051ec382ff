"""The optimum on a box far wider than the rows, or beside an extreme row; and what is said where it is out of reach."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from sosreg import Lipschitz, Slope, SOSRegressor
from tests.samples import mse

pytestmark = pytest.mark.filterwarnings("error")


def curve(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((200, 1))
    return X, np.log(0.1 + X[:, 0]) + 0.05 * rng.normal(size=200)


def polynomial_error(X, y, degree):
    return np.mean((np.polyval(np.polyfit(X[:, 0], y, degree), X[:, 0]) - y) ** 2)


@pytest.mark.parametrize(
    ("degree", "shape", "top"),
    [
        (2, "concave", 100),
        (2, "concave", 1e5),
        (4, "concave", 100),
        (3, "increasing", 1000),
        (3, (), 1000),
        (6, (), 30),
    ],
)
def test_a_wide_box_does_not_cost_the_optimum(degree, shape, top):
    X, y = curve()  # in each case the least squares polynomial has the shape on the whole half line
    model = SOSRegressor(degree, shape, box={0: (0, top)}).fit(X, y)
    assert model.certificate_.verify(exact=True)
    assert mse(model, X, y) == pytest.approx(polynomial_error(X, y, degree), rel=1e-4)


@pytest.mark.parametrize("shape", [(), "concave"])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "gamma"])
def test_nor_does_it_with_another_loss(loss, shape):
    X, y = curve()
    if loss == "gamma":
        y, shape = np.exp(y), ()
    wide, narrow = (SOSRegressor(2, shape, loss=loss, box={0: (0, top)}).fit(X, y) for top in (100, 1))
    np.testing.assert_allclose(wide.predict(X), narrow.predict(X), atol=2e-3)


def test_nor_with_controls_in_a_stream():
    X, y = curve()
    rng = np.random.default_rng(1)
    level, trend = rng.integers(0, 7, len(y)), rng.normal(2000, 5, len(y))
    y = y + level + 0.1 * trend
    A = np.column_stack([X ** [1, 2, 3], trend - 2000, np.eye(7)[level]])
    rows = np.column_stack([X, trend, level])
    model = SOSRegressor(3, box={0: (0, 1000)}, linear=[1], fixed_effects=[2])
    for part in np.array_split(np.arange(len(y)), 5):
        model.partial_fit(rows[part], y[part])
    np.testing.assert_allclose(model.predict(rows), A @ np.linalg.lstsq(A, y)[0], atol=1e-3)


@pytest.mark.parametrize("shape", [(), "concave", "increasing"])
def test_beside_a_mistyped_row_each_degree_fits_better_than_the_last(shape):
    rng = np.random.default_rng(0)
    X = rng.random((200, 2))
    y = np.log(0.1 + X[:, 0]) + np.sqrt(X[:, 1]) + 0.05 * rng.normal(size=200)
    X[0, 0] = 1000
    errors = [mse(SOSRegressor(degree, shape).fit(X, y), X, y) for degree in (2, 3, 4)]
    assert errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("shape", [(), "concave"])
def test_out_of_reach_the_cause_is_named_and_no_lower_degree_is_better(shape):
    X, y = curve()
    frame = pd.DataFrame({"dose": X[:, 0]})
    with pytest.warns(ConvergenceWarning, match="Floating point.*'dose'"):
        model = SOSRegressor(4, shape, box={0: (0, 1e5)}).fit(frame, y)
    error = mse(model, frame, y)
    assert model.certificate_.verify(exact=True)
    assert error < 1.001 * polynomial_error(X, y, 2)
    assert model._state.model.diagnostics.gap >= 1 - polynomial_error(X, y, 4) / error


def test_columns_that_agree_to_rounding_get_tame_slopes_and_an_honest_gap():
    X, y = curve()
    X = np.column_stack([X, X + 1e-9 * np.random.default_rng(1).normal(size=X.shape)])
    with pytest.warns(UserWarning, match="collinear"):
        model = SOSRegressor(1).fit(X, y)
    A = np.column_stack([np.ones(len(y)), X[:, 0], 1e9 * (X[:, 1] - X[:, 0])])
    least = np.mean((A @ np.linalg.lstsq(A, y)[0] - y) ** 2)
    assert np.abs(model.gradient(X)).max() < 2
    assert model._state.model.diagnostics.gap == pytest.approx(1 - least / mse(model, X, y), rel=1e-2)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
def test_too_few_rows_warn_without_a_shape(loss):
    X, y = curve()
    with pytest.warns(UserWarning, match="do not determine all 7"):
        SOSRegressor(6, loss=loss).fit(X[:3], y[:3])


def test_few_distinct_values_are_not_blamed_on_floating_point():
    _, y = curve()
    X = np.array([0.0, 1, 2, 500])[np.arange(len(y)) % 4, None]
    with pytest.warns(UserWarning, match="Set `alpha` above 0"):
        SOSRegressor(4).fit(X, y)


def test_a_slope_between_close_bounds_is_not_called_undetermined():
    X, y = curve()
    model = SOSRegressor(3, Slope(lower=1, upper=1 + 1e-7)).fit(X, y)
    assert mse(model, X, y) == pytest.approx(np.var(y - X[:, 0]), rel=1e-5)


@pytest.mark.parametrize("alpha", [0, 0.01])
@pytest.mark.parametrize("linear", [[], ["size"]], ids=str)
@pytest.mark.parametrize("fixed", [["firm"], ["year", "firm"]], ids=str)
def test_a_column_that_the_levels_absorb_is_named(fixed, linear, alpha):
    rng, firm = np.random.default_rng(0), np.arange(200) % 10
    frame = pd.DataFrame({"x": rng.random(200), "size": rng.random(10)[firm], "firm": firm})
    if "year" in fixed:
        frame["year"] = rng.integers(0, 30, 200)
    model = SOSRegressor(2, "increasing", alpha=alpha, linear=linear, fixed_effects=fixed)
    with pytest.warns(UserWarning, match=r"absorb the columns \['size'\]"):
        model.fit(frame, frame["x"] + 3 * frame["size"])


def test_curvature_beyond_the_rows_weighs_ten_thousand_times():
    x = np.linspace(0, 1, 50)
    y, z, alpha = np.exp(x), x - 1, 1e-7  # the rows cover the lower half of the box
    A = np.vander(z, 4)  # the second derivative is 6 a z + 2 b
    below, above = np.array([[12, -6], [-6, 4]]) / 2, np.array([[12, 6], [6, 4]]) / 2
    penalty = np.pad(below + 1e4 * above, (0, 2))
    expected = A @ np.linalg.solve(A.T @ A / 50 + alpha * penalty, A.T @ y / 50)
    model = SOSRegressor(3, alpha=alpha, box={0: (0, 2)})
    np.testing.assert_allclose(model.fit(x[:, None], y).predict(x[:, None]), expected)
    model.fit(x[:20, None], y[:20]).partial_fit(x[20:, None], y[20:])
    np.testing.assert_allclose(model.predict(x[:, None]), expected)


def test_an_end_of_the_box_rounded_to_float32_is_inside_it():
    X = np.linspace(0, 0.1, 80, dtype="float32")[:, None]
    model = SOSRegressor(box={0: (0, 0.1)})
    assert model.fit(X, X[:, 0]).predict(X) == pytest.approx(X[:, 0], abs=1e-8)
    with pytest.raises(ValueError, match="outside the box"):
        model.fit(np.nextafter(X, np.float32(1)), X[:, 0])


def test_close_bounds_are_not_stretched_along_with_nearly_collinear_columns():
    X, y = curve()
    noise = np.random.default_rng(1).normal(size=X.shape)
    X = np.column_stack([X, X + 1e-5 * noise, 1e-10 * noise**2])
    with pytest.warns(UserWarning, match="do not determine") as caught:
        model = SOSRegressor(2, Lipschitz(constant=1)).fit(X, y)
    assert len(caught) == 1
    assert mse(model, X, y) <= np.var(y - np.sqrt(2) * X[:, 0]) * (1 + 1e-4)
