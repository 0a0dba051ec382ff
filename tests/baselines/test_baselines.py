import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from sosreg.baselines import CobbDouglas, ConvexLeastSquares
from sosreg.datasets import load_munnell
from sosreg.shapes import Bounded, Convex, Increasing, Lipschitz, Slope


def production(exponents, seed=0, noise=0.0, rows=40):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 3, (rows, len(exponents)))
    return X, 2.5 * np.prod(X**exponents, axis=1) * np.exp(noise * rng.standard_normal(rows))


@pytest.mark.parametrize(
    ("exponents", "constrained"), [([0.3, 0.5], True), ([0.4, 0.6], True), ([0, 0.2], True), ([-0.5, 2.0], False)]
)
def test_cobb_douglas_recovers_its_own_function(exponents, constrained):
    model = CobbDouglas(constrained).fit(*production(exponents))
    X, y = production(exponents, seed=1)
    np.testing.assert_allclose(model.coef_, exponents, atol=1e-10)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-10)


def test_cobb_douglas_is_a_linear_regression_in_logarithms():
    X, y = load_munnell(return_X_y=True)
    model = CobbDouglas(constrained=False).fit(X, y)
    expected = LinearRegression().fit(np.log(X), np.log(y))
    np.testing.assert_allclose([model.intercept_, *model.coef_], [expected.intercept_, *expected.coef_], rtol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_constrained_cobb_douglas_solves_its_quadratic_program(seed):
    rng = np.random.default_rng(seed)
    X, y = production(rng.uniform(-0.4, 0.9, 3), seed, noise=0.2)
    weights = rng.uniform(0.1, 3, len(y))
    a, b = cp.Variable(), cp.Variable(3, nonneg=True)
    loss = weights @ cp.square(a + np.log(X) @ b - np.log(y))
    cp.Problem(cp.Minimize(loss), [cp.sum(b) <= 1]).solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    model = CobbDouglas().fit(X, y, weights)
    np.testing.assert_allclose([model.intercept_, *model.coef_], [a.value, *b.value], atol=1e-6)


@pytest.mark.parametrize("constrained", [True, False])
def test_a_constant_input_takes_no_exponent(constrained):
    X, y = production([0.3, 0.5])
    model = CobbDouglas(constrained).fit(np.column_stack([X, np.full(len(y), 7.3)]), y)
    np.testing.assert_allclose(model.coef_, [0.3, 0.5, 0], atol=1e-10)


def all_pairs_optimum(X, y, sign, limit):
    """The fitted values of the textbook program, with every pair of rows at once."""
    t, s = cp.Variable(len(y)), cp.Variable(X.shape)
    pairs = [sign * (t - t[i] - (X - X[i]) @ s[i]) >= 0 for i in range(len(y))]
    cp.Problem(cp.Minimize(cp.sum_squares(t - y)), pairs + limit(s)).solve(cp.CLARABEL)
    return t.value


def bowl(seed, features=2, rows=40):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, features)) * np.arange(1, features + 1)
    return X, (X**2).sum(axis=1) + X[:, 0] + 0.3 * rng.standard_normal(rows)


@pytest.mark.parametrize("features", [1, 2, 3])
@pytest.mark.parametrize(
    ("shape", "sign", "limit"),
    [
        ("convex", 1, lambda s: []),
        (["convex", "increasing"], 1, lambda s: [s >= 0]),
        (["concave", Increasing(0)], -1, lambda s: [s[:, 0] >= 0]),
        (["concave", Slope(lower=0.5, upper=2)], -1, lambda s: [s >= 0.5, s <= 2]),
        (["convex", Lipschitz(constant=1.5)], 1, lambda s: [cp.norm(s, axis=1) <= 1.5]),
        (["concave", Lipschitz(constant=1.5, norm=1)], -1, lambda s: [cp.abs(s) <= 1.5]),
    ],
)
def test_convex_least_squares_solves_the_program_over_all_pairs(shape, sign, limit, features):
    X, y = bowl(features, features)
    model = ConvexLeastSquares(shape).fit(X, sign * y)
    np.testing.assert_allclose(model.predict(X), all_pairs_optimum(X, sign * y, sign, limit), atol=2e-4 * y.std())
    assert all(np.max(constraint.violation()) < 1e-12 for constraint in limit(cp.Constant(model.slopes_)))


def test_the_shape_holds_far_from_the_data():
    model = ConvexLeastSquares(["convex", "increasing", Lipschitz(constant=2)]).fit(*bowl(0))
    a, b = np.random.default_rng(1).uniform(-20, 20, (2, 2000, 2))
    f = model.predict
    assert (f((a + b) / 2) <= (f(a) + f(b)) / 2 + 1e-12).all()
    assert (f(np.maximum(a, b)) >= f(a) - 1e-12).all()
    assert (np.abs(f(a) - f(b)) <= 2 * np.linalg.norm(a - b, axis=1) + 1e-12).all()


def test_free_slopes_are_the_least_that_the_data_allow():
    model = ConvexLeastSquares().fit([[-2], [-1], [0], [1], [2]], [4, 1, 0, 1, 4])
    np.testing.assert_allclose(model.slopes_.ravel(), [-3, -1, 0, 1, 3], atol=1e-4)
    np.testing.assert_allclose(model.predict([[1.5], [4]]), [2.5, 10], atol=1e-4)


@pytest.mark.parametrize(("x_unit", "y_unit", "shift"), [(1e-8, 1e8, 0), (1e8, 1e-8, 0), (1, 1, 1e6)])
def test_convex_least_squares_ignores_units(x_unit, y_unit, shift):
    (X, y), (new, _) = bowl(0), bowl(1)
    expected = ConvexLeastSquares().fit(X, y).predict(new)
    model = ConvexLeastSquares().fit(X * [x_unit, 1] + shift, y * y_unit + shift)
    predicted = (model.predict(new * [x_unit, 1] + shift) - shift) / y_unit
    np.testing.assert_allclose(predicted, expected, atol=1e-5 * np.ptp(y))


def test_cobb_douglas_ignores_units():
    X, y = production([0.7, 0.6], noise=0.1)
    model = CobbDouglas().fit(X * [1e-8, 1e8], 1e8 * y, np.full(len(y), 1e-8))
    np.testing.assert_allclose(model.predict(X * [1e-8, 1e8]), 1e8 * CobbDouglas().fit(X, y).predict(X), rtol=1e-10)


@pytest.mark.parametrize("model", [CobbDouglas(), CobbDouglas(constrained=False), ConvexLeastSquares("concave")])
def test_a_weight_counts_as_repeated_rows(model):
    X, y = production([0.7, 0.6], noise=0.1)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    np.testing.assert_allclose(model.fit(X, y, counts).predict(X), repeated, rtol=1e-6)


@parametrize_with_checks([ConvexLeastSquares()], legacy=False)
def test_convex_least_squares_follows_the_interface_of_scikit_learn(estimator, check):
    check(estimator)


GOOD = pd.DataFrame({"capital": [1.0, 2, 3, 4], "labor": [2.0, 1, 4, 3]})


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (CobbDouglas(), {"X": GOOD.assign(labor=[2, 0, 4, 3])}, "'labor' has the value 0"),
        (CobbDouglas(), {"y": [1, -2, 3, 4]}, "'y' has the value -2"),
        (CobbDouglas(), {"X": GOOD.assign(capital=[1, np.nan, 3, 4])}, "'capital' contains NaN"),
        (CobbDouglas(), {"y": [1, None, 3, 4]}, "NaN"),
        (CobbDouglas(), {"y": [1, 2, 3]}, "inconsistent numbers"),
        (CobbDouglas(), {"sample_weight": [1, -1, 1, 1]}, "weight"),
        (CobbDouglas("no"), {}, "True or False"),
        (ConvexLeastSquares("increasing"), {}, "exactly one of"),
        (ConvexLeastSquares(["convex", "concave"]), {}, "exactly one of"),
        (ConvexLeastSquares(Convex("capital")), {}, "in all features"),
        (ConvexLeastSquares(["convex", Bounded(lower=0)]), {}, "cannot keep Bounded"),
        (ConvexLeastSquares(Convex(within={"labor": (1, 2)})), {}, "remove `within`"),
        (ConvexLeastSquares(["convex", Increasing("land")]), {}, "'land'"),
        (ConvexLeastSquares(["convex", "decreasing", Slope(lower=1)]), {}, "No function"),
        (ConvexLeastSquares(["convex", Slope(lower=1), Lipschitz(constant=1.2)]), {}, "No function"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_model(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": GOOD, "y": [1, 2, 3, 4]} | change)
    with pytest.raises(NotFittedError):
        model.predict(GOOD)


def test_too_many_rows_are_refused_before_memory_is_spent():
    with pytest.raises(ValueError, match=r"100,000 distinct rows.*GB"):
        ConvexLeastSquares().fit(*bowl(0, rows=100_000))
