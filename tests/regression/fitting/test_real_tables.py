"""Published figures and real cases."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from sosreg import Bounded, Concave, Convex, Increasing, Slope, SOSRegressor
from tests import oracle
from tests.measure import breach


@pytest.mark.parametrize("name", ["filip", "pontius", "wampler1", "wampler2", "wampler3", "wampler4", "wampler5"])
def test_nist_fitted_values_agree_with_the_certified_coefficients(data_folder, name):
    table = pd.read_csv(data_folder / f"nist_{name}.csv")
    certified = pd.read_csv(data_folder / "nist_certified_coefficients.csv", dtype={"estimate": str})
    terms = certified[certified.dataset == name]
    expected = [
        float(sum(Fraction(c) * Fraction(x) ** k for k, c in zip(terms.power, terms.estimate))) for x in table.x
    ]
    fitted = SOSRegressor(degree=int(terms.power.max())).fit(table[["x"]], table.y).predict(table[["x"]])
    assert np.abs(fitted - expected).max() < (1e-7 if name == "filip" else 1e-9) * np.ptp(table.y)


@pytest.mark.parametrize("degree", [4, 8, 12])
def test_call_prices_are_free_of_arbitrage_at_every_strike(data_folder, degree):
    table = pd.read_csv(data_folder / "sp500_options_2013_04_19.csv").dropna(subset="call_mid")
    X, y = table[["strike"]].to_numpy(float), table.call_mid.to_numpy()
    shapes = [Convex(), Slope(lower=-1, upper=0), Bounded(lower=0)]
    model = SOSRegressor(degree, shapes).fit(X, y)
    assert model.certificate_.verify(exact=True)
    assert np.mean((model.predict(X) - y) ** 2) <= np.mean((oracle.fit(X, y, degree, shapes) - y) ** 2) * (1 + 1e-3)
    for shape in shapes:
        assert breach(model.predict, shape, [-1e4], [2e4], np.random.default_rng(0), 2000) < 1e-10


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_wage_quantiles_split_the_rows_and_keep_their_shapes(data_folder, quantile):
    table = pd.read_csv(data_folder / "wages_ex1029.csv")
    X, y, shapes = table[["education", "experience"]].to_numpy(), table.wage.to_numpy(), [Concave(1), Increasing(0)]
    model = SOSRegressor(4, shapes, loss="quantile", quantile=quantile).fit(X, y)
    assert len(y) == 25_631 and model.certificate_.verify(exact=True)
    assert np.mean(y < model.predict(X) - 1e-3) <= quantile <= np.mean(y <= model.predict(X) + 1e-3)
    for shape in shapes:
        assert breach(model.predict, shape, [-20, -50], [40, 120], np.random.default_rng(0), 2000) < 1e-10
