"""`given` takes whatever `predict` takes in a row of a sum of terms."""

from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from sosreg import Convex, SOSAdditiveRegressor, load


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(200), "age": rng.lognormal(3, 1, 200)})
    X["ward"] = rng.choice(np.array(["east", "None", None]), 200)
    X.loc[::5, "age"] = np.nan
    y = 5 * (X["dose"] - 0.4) ** 2 + np.log(X["age"]).fillna(6) + 2 * X["ward"].isna() + (X["ward"] == "east")
    return SOSAdditiveRegressor(shape=Convex("dose"), interactions=[("dose", "ward")]).fit(X, y)


@pytest.mark.parametrize("age", [20.0, np.nan, 1e6])
@pytest.mark.parametrize("ward", ["east", "None", "unseen", None, np.nan, pd.NA])
def test_missing_unseen_and_far_values_give_the_prediction(model, age, ward):
    given = {"age": age, "ward": ward}
    expected = model.predict(pd.DataFrame([{"dose": 0.7} | given]).astype({"ward": object}))[0]
    assert float(model.to_sympy(given=given).subs("dose", 0.7)) == pytest.approx(expected, rel=1e-10)
    x = cp.Variable()
    value, constraints = model.to_cvxpy(x, given)
    assert cp.Problem(cp.Minimize(value), [x == 0.7, *constraints]).solve("CLARABEL") == pytest.approx(expected)


def test_a_day_is_found_among_the_levels_of_a_version_1_file():
    old = load(Path(__file__).parents[1] / "storage/files/version-1/dates.sosreg")
    whole = old.to_sympy()
    days = [symbol for symbol in whole.free_symbols if symbol.name.startswith("day[")]
    assert days
    for day in days:
        fixed = old.to_sympy(given={"day": pd.Timestamp(day.name.removeprefix("day[").removesuffix("]"))})
        point = dict.fromkeys(fixed.free_symbols, 0.5)
        indicators = {each: int(each == day) for each in days}
        assert float(fixed.subs(point)) == pytest.approx(float(whole.subs(point | indicators)))

    with_times = replace(old._formula(), levels={2: ("2020-01-01 00:00:00", "2020-01-02 00:00:00")})
    assert with_times.read_given({"day": pd.Timestamp("2020-01-02")})[0] == {2: 1}
