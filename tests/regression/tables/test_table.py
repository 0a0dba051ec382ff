"""Which column is meant, and what may be read as a number."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sosreg import Decreasing, SOSRegressor, SOSRegressorCV
from sosreg.baselines import CobbDouglas

Y = np.arange(1.0, 9)
DAYS = pd.date_range("2020", periods=8)
TIMES = {
    "pandas": pd.DataFrame({"t": DAYS}),
    "zoned": pd.DataFrame({"t": DAYS.tz_localize("UTC")}),
    "categories": pd.DataFrame({"t": pd.Categorical(DAYS.tz_localize("UTC"))}),
    "arrow": pd.DataFrame({"t": pd.Series(DAYS - DAYS[0], dtype="duration[us][pyarrow]")}),
    "polars dates": pl.DataFrame({"t": DAYS.date.tolist()}),
    "polars durations": pl.DataFrame({"t": [dt.timedelta(days=k) for k in range(8)]}),
    "array": DAYS.to_numpy()[:, None],
    "array of durations": np.arange(8).astype("m8[D]")[:, None],
    "array of objects": np.array([[day] for day in DAYS.to_numpy().astype("M8[ns]")], dtype=object),
    "lists": [[day] for day in DAYS.to_numpy()],
}


@pytest.mark.parametrize("model", [SOSRegressor(1), SOSRegressorCV(), CobbDouglas()], ids=lambda m: type(m).__name__)
@pytest.mark.parametrize("container", TIMES)
def test_dates_and_durations_are_not_features(model, container):
    with pytest.raises(ValueError, match="not dates or durations"):
        model.fit(TIMES[container], Y)


@pytest.mark.parametrize("container", TIMES)
def test_dates_are_not_rows_to_predict(container):
    X = TIMES[container]
    model = SOSRegressor(1).fit(pd.DataFrame({"t": Y}) if hasattr(X, "columns") else Y[:, None], Y)
    with pytest.raises(ValueError, match="not dates or durations"):
        model.predict(X)


@pytest.mark.parametrize("times", [DAYS.to_numpy(), pd.Series(DAYS.tz_localize("UTC")), list(DAYS - DAYS[0])])
def test_dates_are_neither_targets_nor_weights(times):
    for arguments in (times, None), (Y, times):
        with pytest.raises(ValueError, match="not dates or durations"):
            SOSRegressor(1).fit(Y[:, None], *arguments)


def test_labels_of_mixed_types_are_refused():
    with pytest.raises(ValueError, match=r"rename\(columns=str\)"):
        SOSRegressor(1).fit(pd.DataFrame({"a": Y, 1: Y**2}), Y)


@pytest.mark.parametrize("labels", [[1, 0], [1, 2], [1.0, 2.0]], ids=str)
@pytest.mark.parametrize(
    "parameters",
    [{"shape": Decreasing(1)}, {"box": {1: (0, 99)}}, {"linear": [1]}, {"fixed_effects": [1]}, {"log_x": [1]}],
    ids=lambda parameters: next(iter(parameters)),
)
def test_an_integer_that_is_both_a_label_and_another_position_is_refused(labels, parameters):
    with pytest.raises(ValueError, match="could be a position, or the label"):
        SOSRegressor(1, **parameters).fit(pd.DataFrame(np.c_[Y, Y**2], columns=labels), Y)


@pytest.mark.parametrize("labels", [[0, 1], [2019, 2020]], ids=str)
def test_an_integer_with_one_meaning_is_a_position(labels):
    model = SOSRegressor(1, linear=[1]).fit(pd.DataFrame(np.c_[Y, Y**2], columns=labels), Y + 3 * Y**2)
    assert model.linear_coef_ == pytest.approx([3])


@pytest.mark.parametrize("kind", [SOSRegressor, SOSRegressorCV])
def test_an_integer_that_can_be_no_position_is_a_label(kind):
    X = pd.DataFrame({2019: Y, 2020: np.sin(Y)})
    model = kind(shape=Decreasing(2019), linear=[2020], box={2019: (0, 9)}).fit(X, 3 * np.sin(Y) - Y)
    assert model.linear_coef_ == pytest.approx([3], rel=1e-2)
    assert model.box_.upper.tolist() == [9]


@pytest.mark.parametrize("X", [{"a": Y}, pd.DataFrame({"a": Y, "b": Y**2}).to_records()], ids=["dict", "records"])
def test_named_fields_are_asked_for_as_a_frame(X):
    with pytest.raises(ValueError, match=r"pd.DataFrame\(X\)"):
        SOSRegressor(1).fit(X, Y)


def test_dates_are_not_scored_as_counts():
    with pytest.raises(ValueError, match="not dates or durations"):
        SOSRegressor(1).fit(Y[:, None], Y).score(Y[:, None], DAYS.to_numpy())
