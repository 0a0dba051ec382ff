"""Models in logarithms: the chain rule, and the continuation in levels."""

import numpy as np
import pytest

from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.shapes import Bounded, Concave, Convex, Decreasing, Homogeneous, Increasing, Supermodular
from tests.measure import breach

LOGS = {"log_x": True, "log_y": True}
FAR = np.array([[0.01, 0.02, 3], [500, 2, 2], [0.1, 900, 1.5], [300, 400, 500], [0.01, 0.01, 0.02]])


def firms(seed=0, noise=0.05):
    """A CES technology with returns to scale of 0.9."""
    rng = np.random.default_rng(seed)
    X = np.exp(rng.uniform(0, 1.5, (200, 3)))
    return X, (X**-0.5 @ [0.5, 0.3, 0.2]) ** -1.8 * np.exp(noise * rng.normal(size=200))


@pytest.mark.parametrize("shape", [(), Concave(), [Concave(power=0.5), Homogeneous(degree=0.9)]], ids=str)
def test_a_cobb_douglas_fit_is_itself_everywhere(shape):
    X, _ = firms()
    exponents = [0.2, 0.3, 0.4]
    model = SOSRegressor(1, shape, **LOGS).fit(X, 5 * (X**exponents).prod(axis=1))
    np.testing.assert_allclose(model.predict(FAR), 5 * (FAR**exponents).prod(axis=1), rtol=1e-4)


@pytest.mark.parametrize("shape", [(), Concave(), Increasing()], ids=str)
def test_a_logarithm_goes_on_as_one(shape):
    X, _ = firms()
    model = SOSRegressor(2, shape, log_x=True).fit(X, np.log(X) @ [1, 2, 3])
    np.testing.assert_allclose(model.predict(FAR), np.log(FAR) @ [1, 2, 3], atol=1e-3)


def test_a_rising_convex_fit_goes_on_straight_in_levels():
    x = np.linspace(1, 2, 40)[:, None]
    model = SOSRegressor(8, Convex(), log_x=True).fit(x, x[:, 0] ** 2)
    np.testing.assert_allclose(model.predict([[0.5], [10]]), [1 - 2 * 0.5, 4 + 4 * 8], atol=1e-2)


@pytest.mark.parametrize("power", [1, 0.5])
def test_below_the_box_the_face_formula_has_the_greatest_returns_to_scale(power):
    model = SOSRegressor(2, Concave(power=power), extrapolation="faces", **LOGS).fit(*firms())
    on_face = model.box_.lower * [1, 2, 3]
    assert model.predict([on_face / 10]) == pytest.approx(model.predict([on_face]) / 10 ** (1 / power), rel=1e-12)


def test_a_concave_translog_keeps_rising_above_the_box():
    X, _ = firms()
    exponents = [0.2, 0.3, 0.4]
    model = SOSRegressor(2, Concave(), **LOGS).fit(X, (X**exponents).prod(axis=1))
    above = FAR[[1, 3]]
    np.testing.assert_allclose(model.predict(above), (above**exponents).prod(axis=1), rtol=1e-3)


@pytest.mark.parametrize(("n", "degree", "seed"), [(2, 2, 18), (3, 4, 5)])
def test_the_rise_above_the_box_is_lowered_until_it_is_concave(n, degree, seed):
    """On these fits, each face's least elasticity would be too much."""
    rng = np.random.default_rng(seed)
    U, A = rng.uniform(-0.5, 0.5, (200, n)), 0.04 * rng.normal(size=(n, n))
    y = np.exp(0.9 * U.mean(axis=1) + ((U @ A) * U).sum(axis=1) + 0.002 * rng.normal(size=200))
    model = SOSRegressor(degree, Concave(), **LOGS).fit(np.exp(U), y)
    assert (model.gradient([[3.0] * n]) > 0).any()
    assert np.linalg.eigvalsh(model.hessian(np.exp(rng.uniform(-1, 1.2, (4000, n))))).max() < 1e-12
    assert breach(model.predict, Concave(), [0.3] * n, [4] * n, rng, 3000) < 1e-12


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize(
    ("shapes", "logarithms"),
    [
        ([Concave(), Increasing()], LOGS),
        ([Concave(power=0.5), Bounded(upper=3)], LOGS),
        ([Concave(), Homogeneous()], LOGS),
        ([Concave(0, 1), Homogeneous(0, 1, degree=0.7), Increasing()], LOGS),
        ([Concave(0), Concave(1, 2)], LOGS),
        ([Homogeneous(0, 2, degree=-1), Decreasing(1)], LOGS),
        ([Homogeneous(degree=2), Increasing()], LOGS),
        ([Concave(0, 1), Increasing(2)], {"log_x": {0: 2.0, 1: 0.0}, "log_y": True}),
        ([Concave(), Supermodular()], {"log_x": [0, 2]}),
        ([Convex()], {"log_x": True}),
    ],
    ids=str,
)
def test_shapes_hold_at_every_scale_and_derivatives_are_those_of_predict(shapes, logarithms, degree):
    model, rng = SOSRegressor(degree, shapes, **logarithms).fit(*firms()), np.random.default_rng(1)
    for shape in shapes:
        for reach in 2, 100:
            low, high = model.box_.lower / reach, model.box_.upper * reach
            assert breach(model.predict, shape, low, high, rng, 500, logged=range(3)) < 1e-10
    rows, steps = np.exp(rng.uniform(-1, 2.5, (40, 3))), 1e-6 * np.eye(3)
    for lower, higher in (model.predict, model.gradient), (model.gradient, model.hessian):
        differences = np.stack([(lower(rows + h) - lower(rows - h)) / 2e-6 for h in steps], axis=-1)
        np.testing.assert_allclose(higher(rows), differences, atol=1e-6, rtol=1e-5)


def test_controls_multiply_a_prediction_in_logarithms():
    X, _ = firms()
    X[:, 2] = np.arange(len(X)) % 2
    y = np.exp(0.3 * X[:, 0] + X[:, 2]) * X[:, 1] ** 0.5
    model = SOSRegressor(1, log_x=[1], log_y=True, linear=[0], fixed_effects=[2]).fit(X, y)
    f = np.exp(0.6 + 1) * 2
    np.testing.assert_allclose(model.gradient([[2, 4, 1]])[0], [0.3 * f, f / 8, 0], rtol=1e-6)
    expected = [[0.09 * f, 0.3 * f / 8, 0], [0.3 * f / 8, -f / 64, 0], [0, 0, 0]]
    np.testing.assert_allclose(model.hessian([[2, 4, 1]])[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("shapes", "log_x"),
    [
        ([Concave()], [0, 1]),
        ([Concave(0, 1), Concave(1, 2)], True),
        ([Concave(), Homogeneous(0, 1, degree=0.5)], True),
        ([Homogeneous(), Increasing(0)], True),
        ([Homogeneous(), Decreasing(0)], True),
    ],
    ids=str,
)
def test_rows_are_refused_where_scaling_would_break_a_shape(shapes, log_x):
    X, y = firms()
    model = SOSRegressor(2, shapes, log_x=log_x, log_y=True).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    with pytest.raises(ValueError, match=r"'x1' has the value 50, .* widen `box`") as refusal:
        model.predict([[2, 50, 2]])
    assert all(repr(shape) in str(refusal.value) for shape in shapes)


@pytest.mark.parametrize("extrapolation", ["shape", "polynomial"])
def test_a_value_without_a_logarithm_names_its_column_and_the_offset(extrapolation):
    model = SOSRegressor(2, extrapolation=extrapolation, **LOGS).fit(*firms())
    with pytest.raises(ValueError, match=r"'x1' has the value -3.*log_x=\{1: offset\}.* above 3"):
        model.predict([[2, 2, 2], [2, -3, 2]])


def test_a_prediction_that_overflows_is_refused():
    model = SOSRegressor(1, log_y=True).fit(*firms())
    with pytest.raises(ValueError, match="overflows"):
        model.predict([[1e6, 2, 2]])


@pytest.mark.parametrize("exponents", [[0.2, 0.3, 0.1], [0.6, 0.5, 0.2], [0.7]], ids=str)
def test_below_the_box_a_translog_keeps_the_returns_to_scale_of_its_rows(exponents):
    X = firms()[0][:, : len(exponents)]
    model = SOSRegressor(2, Concave(power=0.5), **LOGS).fit(X, (X**exponents).prod(axis=1))
    on_ray = model.box_.lower / 50
    assert model.predict([on_ray]) == pytest.approx((on_ray**exponents).prod(), rel=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_the_least_returns_to_scale_keep_concavity_at_every_point_below_the_box(seed):
    rng = np.random.default_rng(seed)
    X, y = firms(seed, noise=0.3)
    model = SOSRegressor(2 + seed % 2, Concave(power=0.5), alpha=10.0 ** -(seed % 4), **LOGS).fit(X[:40], y[:40])
    rows = model.box_.lower * np.exp(rng.uniform(0, 2, (2000, 3)) * rng.integers(2, size=(2000, 3)) - 0.3)
    f, g, H = model.predict(rows)[:, None, None], model.gradient(rows), model.hessian(rows)
    of_root = H / f - 0.5 * g[:, :, None] * g[:, None, :] / f**2  # a positive multiple of the Hessian of sqrt(f)
    assert np.linalg.eigvalsh(of_root).max() < 1e-9
    assert breach(model.predict, Concave(power=0.5), model.box_.lower / 3, model.box_.upper, rng, 400, range(3)) < 1e-11
