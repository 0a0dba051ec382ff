"""Observed gradients are matched to X's columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sosreg.regression.tables.gradients import read_gradients
from sosreg.regression.tables.table import Columns

NAN = np.nan
COLUMNS = Columns(4, ("year", "a", "b", "state"), linear=(0,), fixed=(3,))
FULL = np.array([[NAN, 1, 3, NAN], [NAN, 2, NAN, 0]])


@pytest.mark.parametrize(
    "given",
    [
        FULL,
        [[None, 1, 3, None], [None, 2, None, None]],
        np.ma.array(np.nan_to_num(FULL, nan=7), mask=np.isnan(FULL)),
        {"b": [3, NAN], 1: pd.Series([1, 2])},
        pd.DataFrame({"b": [3, None], "a": [1, 2]}).convert_dtypes(),
        pl.DataFrame({"b": [3, None], "a": [1, 2]}),
        pd.DataFrame(FULL, columns=["year", "demand for a", "demand for b", "state"]),
    ],
)
def test_slopes_follow_the_polynomials_features_and_then_the_linear_columns(given):
    np.testing.assert_array_equal(read_gradients(given, COLUMNS, 2), [[1, 3, NAN], [2, NAN, NAN]])


def test_no_observed_slope_is_no_gradients():
    assert read_gradients(np.full((2, 4), NAN), COLUMNS, 2) is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (FULL[:, :3], "a column for each of X's 4"),
        (FULL[:1], "2 rows but gradients"),
        ({"c": [1, 2]}, "Unknown feature 'c'"),
        ({"a": [1, np.inf]}, "infinity"),
        ({"a": [1, 2], 1: [3, 4]}, "twice"),
        ({"a": 1}, "one number a row"),
        ({"state": [1, 2]}, "fixed_effects"),
        (pd.DataFrame(FULL, columns=["a", "b", "c", "d"]), "only some are X's"),
    ],
)
def test_bad_gradients_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        read_gradients(given, COLUMNS, 2)
