"""Fits through partial_fit and through Dask equal the fit in memory."""

import pickle
from functools import partial
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.metrics import r2_score

from sosreg import Box, SOSRegressor, SOSRegressorCV
from tests.samples import wavy

X, Y = wavy(400)
W = np.random.default_rng(0).integers(0, 3, 400).astype(float)
FRAME = pd.DataFrame(
    {"a": X[:, 0], "b": X[:, 1], "t": 1e6 + np.arange(400) % 7, "g": np.arange(400) // 30, "h": np.arange(400) % 3}
)
PANEL = {"linear": ["t"], "fixed_effects": ["g", "h"], "box": {"a": (1, 2), "b": (1, 3)}}
CUTS = [0, 0, 1, 150, 150, 400]


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        yield client


def test_partial_fit_exists_only_with_a_box_and_the_squared_error():
    box = Box([1, 1], [2, 3])
    assert hasattr(SOSRegressor(box=box), "partial_fit")
    assert not hasattr(SOSRegressor(), "partial_fit")
    assert not hasattr(SOSRegressor(box=box, loss="absolute_error"), "partial_fit")
    with pytest.raises(ValueError, match="'x1'"):
        SOSRegressor(box={0: (1, 2)}).partial_fit(X, Y)


def test_chunks_add_up_and_a_bad_one_loses_nothing():
    model = SOSRegressor(4, "convex", **PANEL)
    for start, stop in pairwise(CUTS):
        model = pickle.loads(pickle.dumps(model.partial_fit(FRAME[start:stop], Y[start:stop], W[start:stop])))
        for bad in FRAME.assign(a=np.nan), FRAME.assign(b=9), FRAME[["b", "a", "t", "g", "h"]], FRAME[:5]:
            with pytest.raises(ValueError):
                model.partial_fit(bad, Y)
    expected = SOSRegressor(4, "convex", **PANEL).fit(FRAME, Y, W).predict(FRAME)
    np.testing.assert_allclose(model.predict(FRAME), expected, rtol=1e-7)


def test_partial_fit_goes_on_after_fit_and_after_a_result():
    model, whole = (SOSRegressor(3, "convex", box=Box([1, 1], [2, 3])) for _ in range(2))
    model.fit(X[:100], Y[:100]).partial_fit(X[100:200], Y[100:200]).predict(X)
    np.testing.assert_allclose(model.partial_fit(X[200:], Y[200:]).predict(X), whole.fit(X, Y).predict(X), rtol=1e-7)
    with pytest.raises(ValueError, match="changed"):
        model.set_params(degree=2).partial_fit(X, Y)


def test_chunks_add_up_in_logarithms_and_with_gradients():
    slopes = np.where(np.arange(400)[:, None] % 3, np.nan, X)
    parameters = {"shape": ["concave"], "box": Box([1, 1], [2, 3]), "log_x": True, "log_y": True}
    model = SOSRegressor(**parameters)
    for start, stop in pairwise(CUTS):
        model.partial_fit(X[start:stop], Y[start:stop], gradients=slopes[start:stop])
    expected = SOSRegressor(**parameters).fit(X, Y, gradients=slopes).predict(X)
    np.testing.assert_allclose(model.predict(X), expected, rtol=1e-6)
    assert np.abs(SOSRegressor(**parameters).fit(X, Y).predict(X) - expected).max() > 0.1
    with pytest.raises(ValueError, match="`log_y` has changed"):
        model.set_params(log_y=False).partial_fit(X, Y)


def test_dask_arrays_with_empty_and_uneven_chunks(cluster):
    lazy = da.from_array(X, chunks=(tuple(np.diff(CUTS)), 1))
    model = SOSRegressor(4, "convex").fit(lazy, da.from_array(Y, chunks=77), W)
    expected = SOSRegressor(4, "convex").fit(X, Y, W)
    assert isinstance(model.predict(lazy), da.Array)
    np.testing.assert_allclose(model.predict(lazy).compute(), expected.predict(X), rtol=1e-7)
    np.testing.assert_allclose(model.hessian(lazy).compute(), expected.hessian(X), atol=1e-5)


def test_dask_frames_with_an_empty_partition(cluster):
    frame = FRAME.assign(y=Y, g=FRAME.g.astype(str))
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = (each[(each.a > 1.1) & ~each.g.isin(["2", "3", "4", "5"])] for each in (lazy, frame))
    model = SOSRegressor(4, "convex", **PANEL).fit(lazy.drop(columns="y"), lazy.y)
    expected = SOSRegressor(4, "convex", **PANEL).fit(frame.drop(columns="y"), frame.y).predict(frame.drop(columns="y"))
    np.testing.assert_allclose(model.predict(lazy.drop(columns="y")).compute(), expected, rtol=1e-7)


def test_a_bad_partition_is_named(cluster):
    with pytest.raises(ValueError, match="'b' contains NaN"):
        SOSRegressor().fit(dd.from_pandas(FRAME.assign(b=FRAME.b.where(FRAME.g < 9)), npartitions=3), Y)


def test_selection_runs_on_the_dask_back_end(cluster):
    with joblib.parallel_config(backend="dask"):
        parallel = SOSRegressorCV([1, 3], shape="convex", n_jobs=2).fit(X, Y)
    serial = SOSRegressorCV([1, 3], shape="convex").fit(X, Y)
    np.testing.assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])


@pytest.mark.parametrize("columns", [["a", "b"], ["a", "b", "t", "g", "h"]])
def test_dask_frames_from_parquet_fit_as_in_memory(columns, tmp_path):
    frame = FRAME.assign(y=Y, w=W, unused=0.0)
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    expected = SOSRegressor(2, "convex").fit(frame[columns], Y, W)
    with dask.config.set(scheduler="synchronous"):
        model = SOSRegressor(2, "convex").fit(lazy[columns], lazy["y"], lazy["w"])
        predicted = model.predict(lazy[columns]).compute()
        score = model.score(lazy[columns], lazy["y"], lazy["w"])
    np.testing.assert_allclose(predicted, expected.predict(frame[columns]), rtol=1e-6)
    assert score == pytest.approx(r2_score(Y, predicted, sample_weight=W))


def test_a_dask_series_or_vector_is_no_table():
    model = SOSRegressor().fit(X[:, :1], Y)
    for lazy in dd.from_pandas(FRAME["a"], npartitions=2), da.from_array(X[:, 0]):
        for call in partial(SOSRegressor().fit, y=Y), model.predict:
            with pytest.raises(ValueError, match="to_frame"):
                call(lazy)


def test_what_needs_the_rows_in_memory_says_so():
    lazy = da.from_array(X)
    with pytest.raises(ValueError, match=r"loss='absolute_error' needs all rows in memory"):
        SOSRegressor(loss="absolute_error").fit(lazy, Y)
    with pytest.raises(ValueError, match=r"`gradients` needs all rows in memory"):
        SOSRegressor().fit(lazy, Y, gradients=X)


def test_y_may_be_a_parquet_frame_of_one_column(tmp_path):
    x = np.arange(90.0)
    pd.DataFrame({"x": x, "y": 2 * x, "other": x}).to_parquet(tmp_path / "rows.parquet", row_group_size=10)
    frame = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    with dask.config.set(scheduler="synchronous"):
        model = SOSRegressor(1).fit(frame[["x"]], frame[["y"]])
        with pytest.raises(ValueError, match="one number a row"):
            SOSRegressor(1).fit(frame[["x"]], frame[["y", "other"]])
    assert model.predict(pd.DataFrame({"x": x})) == pytest.approx(2 * x)


def test_dates_that_dask_turns_into_text_are_the_same_levels():
    X = pd.DataFrame({"x": np.arange(6.0), "day": np.tile(pd.date_range("2020", periods=2).date, 3)})
    y = X["x"] + [0, 10] * 3
    model = SOSRegressor(1, fixed_effects=["day"]).fit(X, y)
    assert model.predict(dd.from_pandas(X, 2)).compute(scheduler="synchronous") == pytest.approx(y)
