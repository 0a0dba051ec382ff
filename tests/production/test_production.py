from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from sosreg import Concave, Increasing, SOSRegressor
from sosreg.baselines import ConvexLeastSquares
from sosreg.production import ProductionFunction

SHAPE = ["concave", "increasing"]


def grid(side, **ranges):
    return pd.DataFrame(product(*(np.linspace(*ends, side) for ends in ranges.values())), columns=list(ranges))


def fitted(formula, X, degree=2, shape="concave", inputs=None, **options):
    return ProductionFunction(SOSRegressor(degree, shape=shape, **options).fit(X, formula(*X.to_numpy().T)), inputs)


def quadratic(K, L):
    return 4 * K + 3 * L - K**2 - L**2 + K * L


@pytest.fixture(scope="module")
def hill():
    return fitted(quadratic, grid(5, K=(0, 4), L=(0, 4)))


@pytest.fixture(scope="module")
def cobb_douglas():
    X = grid(8, capital=(1, 2), labor=(1, 2), land=(1, 2))
    return fitted(lambda k, n, t: 2 * k**0.2 * n**0.5 * t**0.1, X, 6, SHAPE)


INSIDE = grid(3, capital=(1.2, 1.8), labor=(1.2, 1.8), land=(1.2, 1.8))


def test_cobb_douglas_data_give_back_their_elasticities_and_returns_to_scale(cobb_douglas):
    elasticities = cobb_douglas.output_elasticities(INSIDE)
    assert list(elasticities.columns) == ["capital", "labor", "land"]
    assert_allclose(elasticities, np.tile([0.2, 0.5, 0.1], (len(INSIDE), 1)), atol=1e-4)
    assert_allclose(cobb_douglas.returns_to_scale(INSIDE), 0.8, atol=1e-4)
    rates = cobb_douglas.substitution_rates(INSIDE)
    assert_allclose(rates["labor", "capital"], 2.5 * INSIDE["capital"] / INSIDE["labor"], rtol=1e-3)


@pytest.mark.parametrize(("kind", "n_pairs"), [("direct", 3), ("allen", 3), ("morishima", 6)])
def test_cobb_douglas_data_have_unit_elasticity_of_substitution(cobb_douglas, kind, n_pairs):
    assert_allclose(cobb_douglas.substitution_elasticities(INSIDE, kind), np.ones((len(INSIDE), n_pairs)), atol=5e-3)


@pytest.mark.parametrize("kind", ["direct", "allen", "morishima"])
def test_ces_data_have_their_constant_elasticity(kind):
    f = fitted(lambda K, L: (0.4 / K + 0.6 / L) ** -0.9, grid(15, K=(1, 2), L=(1, 2)), 8, SHAPE)
    assert_allclose(f.substitution_elasticities(grid(3, K=(1.2, 1.8), L=(1.2, 1.8)), kind), 0.5, atol=1e-3)


def test_allen_and_morishima_match_the_response_of_the_cheapest_inputs_to_a_price():
    X = grid(4, a=(0, 3), b=(0, 3), c=(0, 3))
    f = fitted(lambda a, b, c: 6 * a + 5 * b + 7 * c - a**2 - b**2 - 2 * c**2 + a * b - b * c / 2, X)
    point, step = pd.DataFrame({"a": [1.0], "b": [1.5], "c": [0.8]}), 1e-3
    prices, output = f.marginal_products(point).iloc[0], f.model.predict(point)[0]
    up, down = (f.minimize_cost(prices * [np.exp(h), 1, 1], output).inputs for h in (step, -step))
    response = np.log(up / down) / (2 * step)
    share = prices["a"] * point.at[0, "a"] / (prices @ point.iloc[0])
    allen, morishima = (f.substitution_elasticities(point, kind).iloc[0] for kind in ("allen", "morishima"))
    assert_allclose(allen["a"], response[["b", "c"]] / share, rtol=1e-3)
    assert_allclose(morishima["a"], response[["b", "c"]] - response["a"], rtol=1e-3)


def test_the_profit_of_a_quadratic_is_its_closed_form(hill):
    plan = hill.maximize_profit({"L": 1, "K": 1})
    assert_allclose([*plan.inputs, plan.profit, plan.cost], [8 / 3, 7 / 3, 19 / 3, 5], atol=1e-6)
    assert_allclose(plan.table["marginal_product"], 1, atol=1e-6)
    assert not plan.on_edge and "profit 6.33333" in str(plan)


def test_an_optimum_on_the_edge_is_marked():
    plan = fitted(quadratic, grid(5, K=(0, 2), L=(0, 2))).maximize_profit([1, 1])
    assert_allclose([*plan.inputs, plan.profit], [2, 2, 6], atol=1e-6)
    assert plan.on_edge and list(plan.table["edge"]) == ["upper", "upper"]


def test_the_cheapest_inputs_of_cobb_douglas_are_its_closed_form(cobb_douglas):
    best = np.array([1.3, 1.6, 1.5])
    plan = cobb_douglas.minimize_cost([0.2, 0.5, 0.1] / best, 2 * np.prod(best ** [0.2, 0.5, 0.1]))
    assert_allclose([*plan.inputs, plan.cost], [*best, 0.8], rtol=1e-3)
    assert np.isnan(plan.profit) and not plan.on_edge


@pytest.mark.parametrize("seed", range(12))
def test_plans_match_a_convex_solver_in_any_units(seed):
    rng = np.random.default_rng(seed)
    root, b, w = rng.normal(size=(seed % 4, 3)), rng.uniform(0.5, 4, 3), rng.uniform(0.2, 2, 3)
    unit, y_unit = 10.0 ** rng.integers(-8, 9, 3), 10.0 ** rng.integers(-8, 9)
    X = grid(3, a=(0, 1), b=(0, 1), c=(0, 1)).to_numpy()
    y = X @ b - ((X @ root.T) ** 2).sum(axis=1)
    f = ProductionFunction(SOSRegressor(2, shape="concave").fit(X * unit, y * y_unit))
    x = cp.Variable(3, bounds=[0, 1])
    output = b @ x - sum(cp.square(row @ x) for row in root)
    profit = cp.Problem(cp.Maximize(2 * output - w @ x)).solve(cp.CLARABEL)
    cost = cp.Problem(cp.Minimize(w @ x), [output >= 0.7 * y.max()]).solve(cp.CLARABEL)
    assert f.maximize_profit(w / unit, 2 / y_unit).profit == pytest.approx(profit, abs=1e-5)
    assert f.minimize_cost(w / unit, 0.7 * y.max() * y_unit).cost == pytest.approx(cost, abs=1e-5)


def test_the_greatest_output_can_be_asked_for(hill):
    assert_allclose(hill.minimize_cost([1, 2], 37 / 3).inputs, [11 / 3, 10 / 3], atol=1e-3)


def test_an_input_can_be_fixed_in_the_short_run(hill):
    plan = ProductionFunction(hill.model, inputs=["L"]).maximize_profit({"L": 1}, given={"K": 1})
    assert_allclose([*plan.inputs, plan.profit], [1.5, quadratic(1, 1.5) - 1.5], atol=1e-6)


def test_fixed_effects_and_linear_columns_shift_output_but_are_not_inputs():
    X = pd.concat([grid(4, year=(0, 3), K=(0, 4), L=(0, 4)).assign(firm=name) for name in "ab"], ignore_index=True)
    X = X[["firm", "K", "year", "L"]].set_axis(X.index + 100)
    y = quadratic(X["K"], X["L"]) + 0.5 * X["year"] + 10 * (X["firm"] == "b")
    f = ProductionFunction(SOSRegressor(2, shape=Concave(), linear=["year"], fixed_effects=["firm"]).fit(X, y))
    products = f.marginal_products(X)
    assert list(products.columns) == ["K", "L"] and products.index.equals(X.index)
    assert_allclose(products["K"], 4 - 2 * X["K"] + X["L"], atol=1e-6)
    plan = f.maximize_profit([1, 1], given={"firm": "b", "year": 2})
    assert_allclose([*plan.inputs, plan.profit], [8 / 3, 7 / 3, 19 / 3 + 11], atol=1e-6)
    assert_allclose(f.minimize_cost([1, 1], plan.output, given=X.iloc[-1].replace({3: 2})).cost, 5, atol=1e-6)


@pytest.mark.parametrize("form", ["array", "list", "polars"])
def test_any_table_will_do(form):
    X = grid(5, K=(1, 2), L=(1, 2))
    rows = pytest.importorskip("polars").DataFrame(X.to_dict("list")) if form == "polars" else X.to_numpy()
    rows = rows.tolist() if form == "list" else rows
    y = quadratic(X["K"], X["L"])
    f = ProductionFunction(SOSRegressor(2, shape="concave").fit(rows, y.to_numpy()))
    assert_allclose(f.output_elasticities(rows).iloc[:, 0], X["K"] * (4 - 2 * X["K"] + X["L"]) / y, atol=1e-6)
    assert_allclose(f.maximize_profit([1, 1]).inputs, [2, 2])


def test_undefined_quantities_are_nan(hill):
    # Output is negative in the first row, and the marginal product of L is zero in the second.
    X = pd.DataFrame({"K": [0.0, 1, 1], "L": [4.0, 2, 1]})
    assert list(hill.output_elasticities(X).isna().all(axis=1)) == [True, False, False]
    assert list(hill.returns_to_scale(X).isna()) == [True, False, False]
    assert_allclose(hill.substitution_rates(X).iloc[1:], [[np.nan, 0], [1.5, 2 / 3]], atol=1e-6)
    assert_allclose(hill.substitution_elasticities(X)["K", "L"], [np.nan, np.nan, 30 / 38], atol=1e-6)


def test_a_slope_that_the_shape_holds_at_zero_is_zero():
    X = grid(6, K=(1, 2), L=(1, 2))
    f = fitted(lambda K, L: np.sqrt(K) - L, X, shape=SHAPE)
    assert (f.marginal_products(X)["L"] == 0).all() and f.substitution_rates(X)["K", "L"].isna().all()


def test_perfect_substitutes_have_infinite_elasticity():
    X = grid(3, a=(1, 2), b=(1, 2), c=(1, 2))
    f = fitted(lambda a, b, c: a + 2 * b + 3 * c, X, degree=1, shape=())
    assert np.isposinf(f.substitution_elasticities(X)).all(axis=None)
    assert f.substitution_elasticities(X, "allen").isna().all(axis=None)
    assert_allclose(f.minimize_cost([1, 1, 1], 10).inputs, [1, 1.5, 2], atol=1e-8)


def test_efficiency_is_output_over_the_frontier():
    X = pd.concat([grid(5, K=(1, 2), L=(1, 2))] * 3, ignore_index=True)
    efficiency = np.repeat([1.0, 0.8, 0.5], 25)
    y = efficiency * quadratic(X["K"], X["L"])
    frontier = SOSRegressor(2, shape="concave", loss="quantile", quantile=0.9).fit(X, y)
    assert_allclose(ProductionFunction(frontier).efficiency(X, y), efficiency, atol=1e-5)
    with pytest.raises(ValueError, match="one output for each"):
        ProductionFunction(frontier).efficiency(X, y[:3])


@pytest.mark.parametrize("shape", [Increasing("K"), Concave("K"), Concave(within={"K": (0, 1)})])
def test_an_optimum_needs_a_proof_of_concavity(shape):
    f = fitted(lambda K, L: K + K * L, grid(5, K=(0, 2), L=(0, 2)), shape=shape)
    with pytest.raises(ValueError, match=r"Concave\('K', 'L'\)"):
        f.maximize_profit([1, 1])


POINT = pd.DataFrame({"K": [1.0], "L": [1.0]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.maximize_profit({"K": 1}), "each of the inputs"),
        (lambda f: f.maximize_profit([1, -1]), "0 or more"),
        (lambda f: f.maximize_profit({"K": 1, "land": 1}), "'land'"),
        (lambda f: f.maximize_profit([1, 1], output_price=0), "output_price"),
        (lambda f: f.minimize_cost([1, 1], np.nan), "finite number"),
        (lambda f: f.minimize_cost([1, 1], 13), "the most is 12.3333"),
        (lambda f: f.efficiency(POINT, [1]), "loss='quantile'"),
        (lambda f: f.substitution_elasticities(POINT, "hicks"), "Unknown kind"),
        (lambda f: f.marginal_products(POINT.assign(L=np.nan)), "'L'"),
        (lambda f: ProductionFunction(f.model, ["K", "K"]), "distinct"),
        (lambda f: ProductionFunction(f.model, ["L"]).substitution_rates(POINT), "two inputs"),
        (lambda f: ProductionFunction(f.model, ["L"]).maximize_profit([1]), r"\['K'\] are not inputs"),
        (lambda f: ProductionFunction(f.model, ["L"]).maximize_profit([1], given={"K": 5}), "outside the box"),
        (lambda f: ProductionFunction(ConvexLeastSquares()), "got ConvexLeastSquares"),
    ],
)
def test_bad_input_names_its_cause(hill, call, message):
    with pytest.raises(ValueError, match=message):
        call(hill)


def test_the_model_must_be_fitted():
    with pytest.raises(NotFittedError):
        ProductionFunction(SOSRegressor())
