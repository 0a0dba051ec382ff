"""Exported expressions evaluate to the model's own values, in Python and as C text."""

import math

import numpy as np
import pandas as pd
import pytest
import sympy

from sosreg import Box, Polynomial, SOSAdditiveRegressor, SOSRegressor

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "year": 2000 + 20 * RNG.random(300),
        "size": RNG.lognormal(8, 1, 300),
        "stamp": 1.7e9 + 100 * RNG.random(300),
        "kind": RNG.choice(["old", "new", "odd"], 300),
    }
)
Y = FRAME["size"] ** 0.3 * (2 + np.sin(FRAME["year"] / 3)) + (FRAME["kind"] == "old") * (FRAME["year"] - 1999)
Y += RNG.random(300)
VALUES = {name: FRAME[name].to_numpy() for name in ("year", "size", "stamp")}
VALUES |= {f"kind[{level}]": 1.0 * (FRAME["kind"] == level).to_numpy() for level in ("old", "new", "odd")}


def evaluated(expr):
    symbols = list(expr.free_symbols)
    return sympy.lambdify(symbols, expr)(*(VALUES[symbol.name] for symbol in symbols))


@pytest.mark.parametrize(
    "model",
    [
        SOSRegressor(6, alpha=1e-4, fixed_effects=["kind"]),
        SOSRegressor(4, log_x={"size": 10, "year": 0}, log_y=True, linear=["stamp"], fixed_effects=["kind"]),
        SOSRegressor(3, loss="gamma", fixed_effects=["kind"]),
        SOSAdditiveRegressor(shape={"size": 1}, interactions=[("year", "size"), ("year", "kind")]),
    ],
)
def test_the_expression_is_the_whole_model(model):
    predictions = model.fit(FRAME, Y).predict(FRAME)
    np.testing.assert_allclose(evaluated(model.to_sympy()), predictions, rtol=1e-9)
    row = FRAME.iloc[0]
    fixed = model.to_sympy(sympy.symbols("a b"), given={"kind": row["kind"], "stamp": row["stamp"]})
    names = {"a": row["year"], "b": row["size"], "pow": pow, "log": math.log, "exp": math.exp}
    assert eval(sympy.ccode(fixed), names) == pytest.approx(predictions[0], rel=1e-9)


@pytest.mark.parametrize("degree", [1, 3, 12, 44])
@pytest.mark.parametrize("ends", [(-1, 1), (2009, 2011), (1e9, 1e9 + 1), (0, 1e-30), (1e20, 1e21)])
def test_a_polynomial_keeps_its_digits_at_any_degree_and_place(ends, degree):
    p, x = Polynomial(RNG.normal(size=degree + 1), Box(*ends)), sympy.Symbol("x")
    points = np.linspace(*ends, 50)
    np.testing.assert_allclose(sympy.lambdify(x, p.to_sympy([x]))(points), p(points), atol=1e-10)


def test_the_symbols_must_match_the_columns():
    with pytest.raises(ValueError, match="year"):
        SOSRegressor(1, fixed_effects=["kind"]).fit(FRAME, Y).to_sympy(sympy.symbols("a b"))
