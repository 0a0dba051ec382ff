"""Fits in logarithms, and Cobb-Douglas, give their economics in the user's units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import NonCrossingQuantiles, SOSAdditiveRegressor, SOSRegressor
from sosreg.baselines import CobbDouglas
from sosreg.production import ProductionFunction

LOGS = {"log_x": True, "log_y": True}
X = pd.DataFrame(np.random.default_rng(0).lognormal(0, 4, (200, 3)), columns=["K", "L", "M"])
NOISE = np.random.default_rng(1).lognormal(0, 0.1, 200)


@pytest.mark.parametrize("model", [CobbDouglas(), SOSRegressor(1, "concave", **LOGS), SOSRegressor(2, **LOGS)], ids=str)
def test_firms_of_every_size_have_the_exponents_as_elasticities(model):
    exponents = [0.2, 0.5, 0.1]
    y = 1e-9 * (X**exponents).prod(axis=1)
    firm = ProductionFunction(model.fit(X, y))
    assert_allclose(firm.output_elasticities(X), np.tile(exponents, (200, 1)), atol=1e-6)
    assert_allclose(firm.marginal_products(X)["L"], 0.5 * y / X["L"], rtol=1e-5)
    assert_allclose(firm.returns_to_scale(X), 0.8, atol=1e-6)
    for kind in "direct", "allen", "morishima":
        assert_allclose(firm.substitution_elasticities(X, kind), 1, atol=1e-5)


@pytest.mark.parametrize("exponents", [(0.2, 0.5, 0.1), (0.5, 0.6, 0.3), (0.9, -0.2, 0.4), (-0.1, -0.2, 0.3)])
def test_degree_one_concave_in_logarithms_is_the_constrained_cobb_douglas(exponents):
    y = (X ** list(exponents)).prod(axis=1) * NOISE
    weights = np.random.default_rng(2).uniform(0.5, 2, 200)
    ours = SOSRegressor(1, "concave", tol=1e-9, **LOGS).fit(X, y, sample_weight=weights)
    theirs = CobbDouglas(constrained=True).fit(X, y, sample_weight=weights)
    for rows in X, 1e-3 * X, 1e3 * X:
        assert_allclose(ours.predict(rows), theirs.predict(rows), rtol=1e-4)
    assert_allclose(ProductionFunction(ours).output_elasticities(X).iloc[0], theirs.coef_, atol=1e-5)


def test_an_elasticity_that_the_shape_holds_at_zero_is_zero_for_every_firm():
    model = SOSRegressor(1, "concave", **LOGS).fit(X, X["K"] ** 0.5 / X["L"] ** 0.2 * NOISE)
    products = ProductionFunction(model).marginal_products(X)
    assert (products["L"] == 0).all() and (products["K"] > 0).all()


def test_an_offset_leaves_elasticities_in_the_input_itself():
    x = np.arange(10.0)[:, None]
    model = SOSRegressor(1, log_x={0: 3}, log_y=True).fit(x, np.sqrt(x[:, 0] + 3))
    assert_allclose(ProductionFunction(model).output_elasticities(x), 0.5 * x / (x + 3), atol=1e-9)


def test_an_additive_model_has_first_derivatives_only():
    firm = ProductionFunction(SOSAdditiveRegressor(loss="gamma").fit(X, X["K"] ** 0.3 * X["L"] ** 0.6 * NOISE))
    assert_allclose(firm.output_elasticities(X).median(), [0.3, 0.6, 0], atol=0.05)
    with pytest.raises(ValueError, match="second derivatives"):
        firm.substitution_elasticities(X)


def test_several_quantiles_are_not_one_function():
    with pytest.raises(ValueError, match="estimators_"):
        ProductionFunction(NonCrossingQuantiles(SOSRegressor(1, **LOGS)).fit(X, NOISE))


def test_slopes_of_a_high_degree_are_not_taken_for_zero():
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(rng.uniform(1, 2, (1500, 2)), columns=["K", "L"])
    y = np.floor(5 * rows["K"]) + rows["L"] + 0.05 * rng.normal(size=1500)
    firm = ProductionFunction(SOSAdditiveRegressor(degree=36).fit(rows, y))
    assert firm.marginal_products(rows)["L"].median() == pytest.approx(1, abs=0.2)
