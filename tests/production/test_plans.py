"""Plans are global optima: in logarithms, under increasing returns, and at the top of the hill."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import Concave, Homogeneous, SOSAdditiveRegressor, SOSRegressor
from sosreg.baselines import CobbDouglas
from sosreg.production import ProductionFunction
from sosreg.production.plans import response

LOGS = {"log_x": True, "log_y": True}
WIDE = np.array(list(product(np.geomspace(1e-3, 1e7, 6), repeat=2)))


def cobb_douglas(X, exponents):
    return 2 * np.prod(X**exponents, axis=-1)


@pytest.mark.parametrize("model", [CobbDouglas(), SOSRegressor(1, **LOGS), SOSRegressor(2, "concave", **LOGS)], ids=str)
@pytest.mark.parametrize("best", [(0.01, 0.03), (5.0, 2000.0), (3e6, 1e5)])
def test_cobb_douglas_plans_are_their_closed_form_anywhere_in_ten_decades(model, best):
    exponents = np.array([0.3, 0.5])
    firm = ProductionFunction(model.fit(WIDE, cobb_douglas(WIDE, exponents)))
    output = cobb_douglas(np.array(best), exponents)
    prices = exponents * output / best
    for plan in firm.maximize_profit(prices), firm.minimize_cost(prices, output):
        assert_allclose([*plan.inputs, plan.cost], [*best, 0.8 * output], rtol=1e-5)
        assert not plan.on_edge


@pytest.mark.parametrize(
    "model", [CobbDouglas(constrained=False), SOSRegressor(2, Concave(power=0.5), **LOGS)], ids=str
)
@pytest.mark.parametrize(("price", "corner"), [(2.0, 100.0), (7.0, 1.0)])
def test_increasing_returns_choose_the_better_of_two_local_optima(model, price, corner):
    # Along the diagonal, profit is 2 x^1.2 - 2 price x. At the price 2 it falls at x = 1, yet is greatest at x = 100.
    X = np.array(list(product(np.geomspace(1, 100, 4), repeat=2)))
    firm = ProductionFunction(model.fit(X, cobb_douglas(X, 0.6)))
    plan = firm.maximize_profit([price, price])
    assert_allclose([*plan.inputs, plan.profit], [corner, corner, 2 * corner**1.2 - 2 * price * corner], rtol=1e-5)
    assert_allclose(firm.minimize_cost([1, 4], cobb_douglas(np.array([20, 5]), 0.6)).inputs, [20, 5], rtol=1e-5)


def test_an_s_shaped_function_has_its_best_scale_inside_the_box():
    x = np.geomspace(1, 20, 30)[:, None]
    y = np.exp(1.5 * np.log(x) - 0.2 * np.log(x) ** 2).ravel()
    firm = ProductionFunction(SOSRegressor(2, Concave(power=0.5), **LOGS).fit(x, y))
    price = np.exp(1.5 * 2 - 0.2 * 4) * (1.5 - 0.4 * 2) / np.exp(2)  # the marginal product at log x = 2
    assert_allclose(firm.maximize_profit([price]).inputs, np.exp(2), rtol=1e-5)


def test_the_highest_of_several_peaks_of_profit_is_found():
    x = np.geomspace(1, 1000, 2000)[:, None]
    y = x[:, 0] * np.exp(0.04 * np.sin(3 * np.log(x[:, 0])))  # returns to scale swing around 1
    model = SOSRegressor(16, Concave(power=0.5), **LOGS).fit(x, y)
    for price in np.linspace(0.97, 1.05, 9):
        on_grid = (model.predict(x) - price * x[:, 0]).max()
        assert ProductionFunction(model).maximize_profit([price]).profit >= on_grid - 1e-6


def test_an_input_that_lowers_output_stays_at_its_least():
    X = np.array(list(product([1.0, 3, 9], repeat=2)))
    firm = ProductionFunction(CobbDouglas(constrained=False).fit(X, cobb_douglas(X, [0.5, -0.2])))
    assert_allclose(firm.maximize_profit([0.5, 0]).inputs, [4, 1])


def test_constant_returns_at_break_even_prices_earn_nothing():
    X = np.array(list(product(np.geomspace(1, 100, 4), repeat=2)))
    model = SOSRegressor(2, [Concave(power=0.5), Homogeneous()], **LOGS).fit(X, cobb_douglas(X, 0.5))
    assert ProductionFunction(model).maximize_profit([1, 1]).profit == pytest.approx(0, abs=1e-4)


SETTINGS = [
    {"shape": "concave"},
    {"shape": "concave", "log_x": True},
    {"shape": "concave", "log_y": True},
    {"shape": "concave", "log_x": {0: 2.0, 1: 0.0}, "log_y": True},
    {"shape": Concave(power=0.5), **LOGS},
    {"shape": Concave(power=0.3), "log_x": [0], "log_y": True},
    {"shape": [Concave(), Homogeneous()], **LOGS},
    {"shape": Concave(power=2), "log_x": True, "loss": "gamma"},
]


@pytest.mark.parametrize("seed", range(16))
def test_no_point_of_a_fine_grid_beats_a_plan(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(60, 2))
    y = (X @ rng.uniform(0.2, 1, 2)) ** rng.uniform(0.5, 1.6) * X[:, 0] ** 0.2 * rng.lognormal(0, 0.2, 60)
    model = SOSRegressor(2 + seed // 8 % 3, **SETTINGS[seed % 8]).fit(X, y)
    firm = ProductionFunction(model)
    nodes = np.array(list(product(*np.geomspace(model.box_.lower, model.box_.upper, 80).T)))
    outputs = model.predict(model.box_.clip(nodes))
    for prices in rng.lognormal(-0.3, 0.7, (3, 2)):
        assert firm.maximize_profit(prices).profit >= (outputs - nodes @ prices).max() - 1e-6
        goal = np.quantile(outputs, rng.random())
        plan = firm.minimize_cost(prices, goal)
        assert plan.output >= goal - 1e-8 and plan.cost <= (nodes @ prices)[outputs >= goal].min() + 1e-8


@pytest.mark.parametrize("seed", range(12))
def test_the_greatest_output_has_a_cheapest_plan(seed):
    rng = np.random.default_rng(100 + seed)
    n = 2 + seed % 3
    X = rng.uniform(1, 10, (100, n))
    y = 60 - ((X - 6) ** 2).sum(axis=1) + rng.normal(size=100)
    firm = ProductionFunction(SOSRegressor(2 + seed // 3 % 3, "concave").fit(X, y))
    top = firm.maximize_profit(np.zeros(n))
    for shortfall in 0, 1e-12, 1e-9, 1e-6:
        plan = firm.minimize_cost(np.ones(n), top.output * (1 - shortfall))
        assert plan.output == pytest.approx(top.output * (1 - shortfall), rel=1e-8)
        assert plan.cost <= top.inputs.sum() + 1e-9


def test_a_useless_input_is_not_bought_for_the_greatest_output():
    X = np.array(list(product([0.0, 1, 2, 3], repeat=2)))
    firm = ProductionFunction(SOSRegressor(2, "concave").fit(X, 4 - (X[:, 0] - 2) ** 2))
    assert_allclose(firm.minimize_cost([1, 1], firm.maximize_profit([0, 0]).output).inputs, [2, 0], atol=1e-3)


def test_the_greatest_output_allows_for_its_own_rounding():
    x = np.linspace(0, 1, 9)[:, None]
    firm = ProductionFunction(SOSRegressor(1).fit(x, 1e9 + 1e-4 * x[:, 0]))
    most = firm.maximize_profit([0]).output
    assert_allclose(firm.minimize_cost([1], np.nextafter(most, np.inf)).inputs, 1)


def test_controls_multiply_output_in_logarithms():
    X = pd.DataFrame(product(np.geomspace(1, 100, 4), [0, 1, 2], "ab"), columns=["labor", "year", "firm"])
    y = np.sqrt(X["labor"]) * np.exp(0.1 * X["year"]) * X["firm"].map({"a": 1, "b": 3})
    model = SOSRegressor(2, "concave", linear=["year"], fixed_effects=["firm"], **LOGS).fit(X, y)
    plan = ProductionFunction(model).maximize_profit([0.5], given={"year": 2, "firm": "b"})
    assert_allclose(plan.inputs, (3 * np.exp(0.2)) ** 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SOSRegressor(2, **LOGS), "not proved concave"),
        (SOSRegressor(1, log_y=True), "not proved concave"),
        (SOSAdditiveRegressor(), "one polynomial"),
    ],
)
def test_a_model_without_a_proof_gets_no_plan(model, message):
    X = np.random.default_rng(0).uniform(1, 2, (30, 2))
    with pytest.raises(ValueError, match=message):
        ProductionFunction(model.fit(X, cobb_douglas(X, 0.4))).minimize_cost([1, 1], 2.5)


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(response, "MOST_STEPS", 1)
    with pytest.raises(RuntimeError, match="short of the optimum"):
        ProductionFunction(CobbDouglas().fit(WIDE, cobb_douglas(WIDE, 0.4))).maximize_profit([1, 1])
