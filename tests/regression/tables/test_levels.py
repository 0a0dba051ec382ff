"""A level is the same whichever container holds it."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sosreg import SOSRegressor
from sosreg.regression.tables.levels import read_levels

DAYS = [dt.date(2020, 1, 1), dt.date(2020, 1, 2)]
NOONS = [dt.datetime(2020, 1, day, 12, tzinfo=dt.UTC) for day in (1, 2)]
SPANS = [dt.timedelta(days=1), dt.timedelta(hours=36)]
SPELLINGS = {
    "dates": [
        pd.Series(DAYS),
        pd.Series(DAYS, dtype="datetime64[s]"),
        pd.Series(DAYS, dtype="datetime64[ns]").astype("category"),
        pd.Series(DAYS, dtype="date32[pyarrow]"),
        pd.Series(DAYS).astype("string"),
        pd.Series([str(pd.Timestamp(day)) for day in DAYS]),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime("ns")),
        np.array(DAYS, dtype="datetime64[D]"),
        np.array([np.datetime64(day, "ns") for day in DAYS], dtype=object),
    ],
    "zoned times": [
        pd.Series(NOONS),
        pd.Series(NOONS).dt.tz_convert("Asia/Tokyo"),
        pl.Series(NOONS).dt.convert_time_zone("Europe/Paris"),
        np.array(NOONS),
    ],
    "durations": [pd.Series(SPANS), pd.Series(SPANS, dtype=object), pl.Series(SPANS), np.array(SPANS, "m8[h]")],
    "whole numbers": [pd.Series([1, 2]), pd.Series([1, 2], dtype="Int8"), pl.Series([1.0, 2.0]), np.float32([1, 2])],
    "fractions": [
        pd.Series([0.1, 2.5]),
        pl.Series([0.1, 2.5], dtype=pl.Float32),
        np.float32([0.1, 2.5]).astype(float),
        pd.Series([Decimal("0.10"), Decimal("2.5")]),
    ],
    "text": [pd.Series(["a", "b"]), pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), np.array(["a", "b"])],
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_every_container_gives_the_same_levels(kind):
    (levels,) = {read_levels(column)[1] for column in SPELLINGS[kind]}
    assert len(levels) == 2


def test_two_spellings_in_one_column_are_one_level():
    codes, levels = read_levels(pd.Series([DAYS[0], None, pd.Timestamp(DAYS[0]), DAYS[1]], dtype=object))
    assert codes.tolist() == [0, -1, 0, 1]
    assert levels == ("2020-01-01", "2020-01-02")


def test_close_numbers_stay_apart():
    assert len(read_levels(np.array([2.0**24, 2.0**24 + 1, 0.1, 0.1 + 1e-12, 1e300 / 7]))[1]) == 5


def test_a_fit_to_pandas_dates_predicts_from_polars():
    columns = {"x": np.arange(6.0), "day": DAYS * 3}
    y = np.arange(6.0) + [0, 10] * 3
    model = SOSRegressor(1, fixed_effects=["day"]).fit(pd.DataFrame(columns), y)
    assert model.predict(pl.DataFrame(columns)) == pytest.approx(y)


@pytest.mark.parametrize(("labels", "message"), [([[1], [2]], "one label a row"), ([pd.NaT, DAYS[0]], "missing value")])
def test_what_is_no_level_is_named(labels, message):
    with pytest.raises(ValueError, match=f"'group'.*{message}"):
        SOSRegressor(0, fixed_effects=["group"]).fit(pd.DataFrame({"x": [1, 2], "group": labels}), [1, 2])


def test_long_identifiers_that_an_array_has_rounded_together_are_refused():
    X = pd.DataFrame({"x": np.arange(6.0), "id": [2**60, 2**60 + 1] * 3})
    y = X["x"] + [0, 10] * 3
    assert SOSRegressor(1, fixed_effects=[1]).fit(X, y).predict(X) == pytest.approx(y)
    with pytest.raises(ValueError, match="integers or text"):
        SOSRegressor(1, fixed_effects=[1]).fit(X.to_numpy(), y)


def test_an_unseen_level_is_shown_beside_the_known_ones():
    X = pd.DataFrame({"x": np.arange(6.0), "year": [1970, 1971] * 3})
    model = SOSRegressor(1, fixed_effects=["year"]).fit(X, X["x"])
    with pytest.raises(ValueError, match=r"\['1970', '1971'\].*\[1970, 1971\]"):
        model.predict(X.astype({"year": str}))
