"""What `summary` prints, and the same as tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from sosreg import Convex, Increasing, Slope, SOSRegressor
from tests.samples import wavy

X, Y = wavy()
FRAME = pd.DataFrame(X, columns=["capital", "labor"])


def test_summary_says_which_shapes_bind(capsys):
    SOSRegressor(3, [Convex(), Slope("labor", upper=1e3), Increasing("capital")]).fit(FRAME, Y).summary()
    status = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert status["Convex()"].endswith("binds")
    assert status["Slope('labor',"].endswith("does not bind")
    assert status["capital"].split()[1] == f"{FRAME.capital.min():.6g}"


def test_the_tables_hold_the_numbers_of_an_exact_fit():
    frame = FRAME.assign(year=np.arange(150) % 7, state=np.resize(["a", "b"], 150))
    y = FRAME.capital**2 + FRAME.labor + 3 * frame.year + np.resize([-1, 1], 150)
    model = SOSRegressor(2, "increasing", linear=["year"], fixed_effects=["state"]).fit(frame, y)
    tables = model.summary_tables()
    assert tables["fit"].loc[0, ["degree", "n_rows", "r_squared"]].tolist() == pytest.approx([2, 150, 1])
    assert tables["shapes"]["status"].tolist() == ["does not bind"] * 2
    assert tables["box"]["upper"].to_dict() == FRAME.max().to_dict()
    assert tables["linear"].at["year", "slope"] == pytest.approx(3)
    assert tables["fixed_effects"].loc["state"].tolist() == pytest.approx([2, -1, 1])


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
def test_r_squared_is_that_of_the_predictions(loss, capsys):
    weights = np.arange(150) % 3
    model = SOSRegressor(3, "convex", loss=loss).fit(FRAME, Y, weights)
    expected = r2_score(Y, model.predict(FRAME), sample_weight=weights)
    assert model.summary_tables()["fit"].at[0, "r_squared"] == pytest.approx(expected)
    model.summary()
    assert f"R^2 {expected:.4f}" in capsys.readouterr().out


def test_logarithms_are_named_and_the_box_stays_in_levels(capsys):
    model = SOSRegressor(2, "concave", log_x={"capital": 0, "labor": 1}, log_y=True).fit(FRAME, Y)
    tables = model.summary_tables()
    assert tables["box"]["enters_as"].tolist() == ["log(capital)", "log(labor + 1)"]
    assert tables["box"]["lower"].to_dict() == FRAME.min().to_dict()
    assert tables["fit"].at[0, "r_squared"] == pytest.approx(r2_score(np.log(Y), np.log(model.predict(FRAME))))
    model.summary()
    printed = capsys.readouterr().out
    assert "log(y)" in printed and "restrict" in printed

    model.set_params(log_x=True).fit(FRAME, Y).summary()
    assert "restrict" not in capsys.readouterr().out


def test_the_polynomial_of_a_fit_in_logarithms_says_so():
    model = SOSRegressor(1, log_x=["capital"], log_y=True).fit(FRAME, 2 * FRAME.capital**0.5 * np.exp(FRAME.labor))
    polynomial = model.polynomial_
    assert "for log(y) on log(capital) in" in repr(polynomial)
    slopes = {str(symbol): float(polynomial.to_sympy().diff(symbol)) for symbol in polynomial.to_sympy().free_symbols}
    assert slopes == pytest.approx({"log(capital)": 0.5, "labor": 1})
    assert np.exp(polynomial(FRAME.assign(capital=np.log(FRAME.capital)))) == pytest.approx(model.predict(FRAME))
