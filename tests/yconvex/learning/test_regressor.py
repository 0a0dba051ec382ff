import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import sosreg
from sosreg import Box
from sosreg.baselines import ConvexLeastSquares
from sosreg.yconvex import FiniteYConvex, Surplus, YConvexRegressor

SQUARE = Box([-1, -1], [1, 1], ["a", "b"])
POINTS, PRICES = np.array([[-0.6, -0.4], [0.1, 0.7], [0.7, -0.3]]), np.array([0.0, 0.1, 0.05])


def sample(truth, rng, n_features=2, n_rows=300, noise=0.1):
    X = rng.uniform(-1, 1, (n_rows, n_features))
    return X, truth(X) + noise * rng.normal(size=n_rows)


def error(model, truth, X):
    return np.sqrt(np.mean((model.predict(X) - truth(X)) ** 2))


def diamond(X):
    return np.abs(X).sum(axis=1)


def bowl(X):
    return (X**2).sum(axis=1)


def paraboloids():
    return FiniteYConvex(Surplus.negative_squared_distance(SQUARE, SQUARE), POINTS, PRICES)


def by_first_feature(function):
    order = np.argsort(function.points[:, 0])
    return function.points[order], function.prices[order]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    check_estimator(YConvexRegressor())


@pytest.mark.parametrize(("truth", "most"), [(diamond, 0.6), (bowl, 1.2)])
def test_the_error_beside_that_of_convex_least_squares(rng, truth, most):
    X, y = sample(truth, rng)
    fresh = rng.uniform(-1, 1, (2000, 2))
    ours, theirs = (error(model.fit(X, y), truth, fresh) for model in (YConvexRegressor(), ConvexLeastSquares()))
    assert ours <= most * theirs


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("noise", "close"), [(0.0, 1e-7), (0.05, 0.05)])
def test_a_maximum_of_paraboloids_is_recovered_with_its_count(seed, noise, close):
    truth = paraboloids()
    model = YConvexRegressor(truth.phi).fit(*sample(truth, np.random.default_rng(seed), noise=noise))
    points, prices = by_first_feature(model.function_)
    assert model.n_points_ == 3
    assert_allclose(points, POINTS, atol=close)
    assert_allclose(prices, PRICES, atol=close)


def test_points_are_found_where_the_surplus_is_not_linear_in_them(rng):
    x, y = sympy.symbols("x y")
    phi = Surplus.from_sympy(x * (y**3 - y) + x**2 * y, {x: (-1, 1)}, {y: (-1.5, 1.5)})
    truth = FiniteYConvex(phi, [-1.5, 0.2, 1.3], [0.1, 0.0, 0.9])
    model = YConvexRegressor(phi).fit(*sample(truth, rng, n_features=1, noise=0.005))
    assert_allclose(by_first_feature(model.function_)[0], truth.points, atol=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_any_surplus_gives_a_lean_function_close_to_a_y_convex_truth(build, seed):
    rng = np.random.default_rng(seed)
    phi = build.surplus(rng, 1 + seed % 2, 1 + seed // 2, 3)
    points = build.rows(rng, phi.y_box, 30)
    truth = FiniteYConvex(phi, points, phi(phi.x_box.center[None], points)[0])
    X = build.rows(rng, phi.x_box, 400)
    noise = 0.05 * truth(X).std()
    model = YConvexRegressor(phi).fit(X, truth(X) + noise * rng.normal(size=400))
    assert error(model, truth, X) < 0.5 * noise
    assert model.function_.is_lean()


def test_noise_and_a_concave_truth_get_one_plane(rng):
    assert YConvexRegressor().fit(*sample(lambda X: X[:, 0], rng)).n_points_ == 1
    assert YConvexRegressor().fit(*sample(lambda X: -bowl(X), rng)).n_points_ == 1


@pytest.mark.parametrize("k", [1, 2, 5, 12])
def test_a_given_count_comes_near_the_best_error_for_a_parabola(k):
    """On k equal intervals of width h, the best lines miss x^2 by h^2 / sqrt(180)."""
    X = (np.arange(1000)[:, None] + 0.5) / 1000
    model = YConvexRegressor(n_points=k).fit(X, bowl(X))
    assert model.n_points_ == k
    assert error(model, bowl, X) == pytest.approx(k**-2 / np.sqrt(180), rel=0.1)


def test_many_rows_are_all_used(rng):
    """Least squares with P unknowns has an error of about the noise times sqrt(P / n)."""
    X, y = sample(lambda X: X.max(axis=1), rng, n_features=5, n_rows=40_000)
    model = YConvexRegressor().fit(X, y)
    assert model.n_points_ == 5
    assert error(model, lambda X: X.max(axis=1), X) < 1.5 * 0.1 * np.sqrt(30 / 40_000)


def test_the_default_is_convex_beyond_the_rows_and_has_its_slopes(rng):
    model = YConvexRegressor().fit(*sample(bowl, rng))
    here, there = rng.uniform(-10, 10, (2, 500, 2))
    tangents = model.predict(here) + (model.gradient(here) * (there - here)).sum(axis=1)
    assert (model.predict(there) >= tangents - 1e-10).all()
    assert_allclose(model.gradient([[0.5, -0.3]]), [[1.0, -0.6]], atol=0.25)
    assert model.function_.is_lean()


def test_units_order_and_the_scale_of_weights_change_nothing(rng):
    X, y = sample(diamond, rng)
    weights, order = rng.uniform(0.5, 2, 300), rng.permutation(300)
    moved = X * [1e-6, 1e5] + [0, 1e9]
    plain = YConvexRegressor().fit(X, y, weights)
    other = YConvexRegressor().fit(moved[order], 1e8 * y[order], 1e4 * weights[order])
    assert_allclose(other.predict(moved) / 1e8, plain.predict(X), atol=1e-6)


def test_a_table_of_few_values_counts_its_repeats(rng):
    X = rng.integers(-3, 4, (5000, 1))
    model = YConvexRegressor().fit(X, rng.random(5000) < 0.1 + 0.25 * np.abs(X[:, 0]))
    assert_allclose(model.predict([[-3], [0], [2]]), [0.85, 0.1, 0.6], atol=0.04)


def test_constant_and_repeated_columns_and_constant_targets_fit(rng):
    x = rng.uniform(-1, 1, 100)
    X = np.column_stack([x, np.full(100, 0.3), 2 * x])
    assert_allclose(YConvexRegressor().fit(X, np.abs(x)).predict(X), np.abs(x), atol=1e-7)
    assert_allclose(YConvexRegressor().fit(X, np.full(100, 0.7)).predict(X + 1), 0.7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_matched_to_the_surplus_by_name(rng, frame):
    truth = paraboloids()
    X, y = sample(truth, rng, noise=0.0)
    table = frame({"b": X[:, 1], "a": X[:, 0]})
    model = YConvexRegressor(truth.phi).fit(table, y)
    assert_allclose(model.predict(table), y, atol=1e-7)
    assert_allclose(model.gradient(table), truth.gradient(X)[:, ::-1], atol=1e-6)


@pytest.mark.parametrize("surplus", [None, paraboloids().phi])
def test_a_saved_model_predicts_and_refits_as_before(rng, tmp_path, surplus):
    X, y = sample(paraboloids(), rng)
    X = pd.DataFrame(X, columns=["b", "a"])
    model = YConvexRegressor(surplus).fit(X, y)
    model.save(tmp_path / "model")
    loaded = sosreg.load(tmp_path / "model")
    rows = X if surplus else 3 * X
    assert_array_equal(loaded.predict(rows), model.predict(rows))
    assert_array_equal(clone(loaded).fit(X, y).predict(rows), model.predict(rows))


def test_bad_input_is_named(tmp_path):
    phi, X, y = paraboloids().phi, np.zeros((3, 2)), np.zeros(3)
    for call, message in [
        (lambda: YConvexRegressor("x * y").fit(X, y), "surplus must be a Surplus"),
        (lambda: YConvexRegressor(n_points=0).fit(X, y), "n_points"),
        (lambda: YConvexRegressor(phi).fit(X + 2, y), "outside the box"),
        (lambda: YConvexRegressor(phi).fit(X, y).predict(X + 2), "outside the box"),
        (lambda: YConvexRegressor(phi).fit(X[:, :1], y), r"features of x, \['a', 'b'\]"),
        (lambda: YConvexRegressor(phi).fit(pd.DataFrame(X, columns=["a", "c"]), y), r"got \['a', 'c'\]"),
        (lambda: YConvexRegressor().fit(np.zeros((3, 3000)), y), "GB of memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        YConvexRegressor().save(tmp_path / "model")


@pytest.mark.parametrize("n_features", [2, 4])
def test_a_kink_beside_a_curve_is_fitted_about_as_well_as_if_its_form_were_known(n_features):
    def truth(X):
        return np.abs(X[:, 0] - 0.1) + (X[:, 0] / 2 - X[:, -1]) ** 2

    rng = np.random.default_rng(3)
    model = YConvexRegressor().fit(*sample(truth, rng, n_features))
    unknowns = 2 * (n_features + 1) + n_features
    assert error(model, truth, rng.uniform(-1, 1, (2000, n_features))) < 1.5 * 0.1 * np.sqrt(unknowns / 300)
