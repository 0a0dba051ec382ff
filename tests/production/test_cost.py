import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import Concave, Homogeneous, Increasing, SOSRegressor, SOSRegressorCV
from sosreg.baselines import CobbDouglas
from sosreg.production import CostFunction

PRICES = ["labor", "capital", "fuel"]
REGULAR = {"shape": [Concave(*PRICES), Homogeneous(*PRICES), Increasing()], "log_x": True, "log_y": True}
SHARES = np.array([0.2, 0.3, 0.5])


def firms(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(0, 0.4, (n, 3)), columns=PRICES, index=np.arange(n) + 100)
    X.insert(0, "output", rng.lognormal(0, 1, n))
    return X


X = firms(50, 0)
COST = X["output"] ** 0.8 * (X[PRICES] ** SHARES).prod(axis=1)


@pytest.mark.parametrize("model", [CobbDouglas(constrained=False), SOSRegressor(2, **REGULAR)], ids=["plain", "proved"])
def test_a_cobb_douglas_cost_gives_its_closed_forms(model):
    cost = CostFunction(model.fit(X, COST), prices=PRICES)
    shares = cost.shares(X)
    assert list(shares.columns) == PRICES and shares.index.equals(X.index)
    assert_allclose(shares, np.tile(SHARES, (50, 1)), atol=1e-6)
    assert_allclose(cost.demands(X)["fuel"], 0.5 * COST / X["fuel"], rtol=1e-6)
    assert_allclose(cost.returns_to_scale(X), 1.25, rtol=1e-6)
    assert_allclose(cost.price_elasticities(X)["labor"], np.tile([-0.8, 0.3, 0.5], (50, 1)), atol=1e-6)
    for kind, n_pairs in ("allen", 3), ("morishima", 6):
        assert_allclose(cost.substitution_elasticities(X, kind), np.ones((50, n_pairs)), atol=1e-5)


def test_a_translog_has_the_textbook_elasticities():
    gamma = np.array([[0.05, -0.01, -0.04], [-0.01, 0.04, -0.03], [-0.04, -0.03, 0.07]])
    u = np.log(X[PRICES].to_numpy())
    model = SOSRegressor(2, log_x=True, log_y=True).fit(X, COST * np.exp(((u @ gamma) * u).sum(axis=1) / 2))
    cost, s = CostFunction(model, PRICES), (SHARES + u @ gamma).T
    assert_allclose(cost.price_elasticities(X)["labor", "fuel"], s[2] - 0.04 / s[0])
    assert_allclose(cost.substitution_elasticities(X)["labor", "fuel"], 1 - 0.04 / (s[0] * s[2]))
    morishima = cost.substitution_elasticities(X, "morishima")["labor", "fuel"]
    assert_allclose(morishima, 1 - 0.04 / s[2] - 0.05 / s[0])


# Costs alone with 10% noise fix a share only to about 0.01.
@pytest.mark.parametrize(("noise", "sees_demands"), [(0.1, True), (0.02, False)])
def test_shares_of_a_generalised_leontief_cost_are_recovered(noise, sees_demands):
    X, rng = firms(1000, 1), np.random.default_rng(2)
    roots = np.sqrt(X[PRICES].to_numpy())
    demands = X[["output"]].to_numpy() * (roots @ [[0.3, 0.1, 0.2], [0.1, 0.2, 0.15], [0.2, 0.15, 0.5]]) / roots
    spending = demands * roots**2
    y = spending.sum(axis=1) * rng.lognormal(0, noise, 1000)
    seen = np.column_stack([np.full(1000, np.nan), demands * rng.lognormal(0, 0.1, (1000, 3))])
    model = SOSRegressorCV(**REGULAR).fit(X, y, gradients=seen if sees_demands else None)
    cost = CostFunction(model, PRICES)
    assert np.abs(cost.shares(X).to_numpy() - spending / spending.sum(axis=1, keepdims=True)).mean() < 0.005
    for rows in X, X * [1, 50, 0.02, 1]:
        assert_allclose(cost.shares(rows).sum(axis=1), 1, atol=1e-9)
        assert (cost.price_elasticities(rows)["fuel", "fuel"].dropna() <= 1e-9).all()


def test_returns_to_scale_do_not_guess_which_columns_are_outputs():
    wider = X.assign(heat=X["output"].to_numpy()[::-1])
    model = CobbDouglas(constrained=False).fit(wider, COST * wider["heat"] ** 0.2)
    assert_allclose(CostFunction(model, PRICES, outputs=["output", "heat"]).returns_to_scale(wider), 1)
    assert_allclose(CostFunction(model, PRICES, outputs="output").returns_to_scale(wider), 1.25)
    with pytest.raises(ValueError, match=r"Which of \['output', 'heat'\]"):
        CostFunction(model, PRICES).returns_to_scale(wider)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: CostFunction(m, ["coal"]), "'coal'"),
        (lambda m: CostFunction(m, []), "distinct features"),
        (lambda m: CostFunction(m, PRICES, outputs=["fuel"]), "both as prices and as outputs"),
        (lambda m: CostFunction(m, X.columns).returns_to_scale(X), "need an output"),
        (lambda m: CostFunction(m, PRICES).substitution_elasticities(X, "direct"), "kind"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(CobbDouglas().fit(X, COST))
