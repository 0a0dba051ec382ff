"""The estimator as scikit-learn users call it, with good and bad input."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from sosreg import (
    Bounded,
    Box,
    Convex,
    Curvature,
    Decreasing,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    SOSRegressorCV,
)
from sosreg.solvers import interior_point
from tests.samples import wavy

X, Y = wavy()
FRAME = pd.DataFrame(X, columns=["capital", "labor"])


@pytest.mark.filterwarnings("ignore:The rows do not determine", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [SOSRegressor, SOSRegressorCV])
@pytest.mark.parametrize("shape", [(), "convex"])
def test_scikit_learn_checks_pass(kind, shape):
    assert "failed" not in {result["status"] for result in check_estimator(kind(shape=shape))}


@pytest.mark.parametrize("parameters", [{"log_y": True}, {"loss": "poisson"}, {"loss": "gamma"}, {}], ids=str)
def test_scikit_learn_is_told_when_y_must_be_positive(parameters):
    assert get_tags(SOSRegressor(**parameters)).target_tags.positive_only == bool(parameters)


def test_pipeline_grid_search_pickle_and_clone():
    pipeline = make_pipeline(StandardScaler(), SOSRegressor(shape=Convex("capital")))
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(FRAME, Y)
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"sosregressor__degree": [1, 3]}).fit(FRAME, Y)
    expected = SOSRegressor(3, Convex(0)).fit(X, Y).predict(X)
    for model in search, pickle.loads(pickle.dumps(search)), clone(search).fit(FRAME, Y):
        np.testing.assert_allclose(model.predict(FRAME), expected, rtol=1e-7)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"group": "category", "labor": "category"}),
        lambda frame: frame.astype(object),
        lambda frame: frame.set_axis(np.arange(len(frame))[::-1]),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
        lambda frame: pl.DataFrame(frame.to_dict("list")).with_columns(pl.col("group").cast(pl.Categorical)),
    ],
)
def test_frames_of_every_kind_give_the_same_fit(convert):
    frame = FRAME.assign(labor=(10 * FRAME.labor).astype(int), group=np.resize(["a", "b", "c"], len(Y)))
    model = SOSRegressor(3, Convex("capital", "labor"), fixed_effects=["group"])
    expected = clone(model).fit(frame, Y).predict(frame)
    np.testing.assert_allclose(
        model.fit(convert(frame), pd.Series(Y, dtype="Float64")).predict(convert(frame)), expected
    )


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X), pl.DataFrame(FRAME.to_dict("list"))])
def test_reordered_or_renamed_columns_are_refused(frame):
    model = SOSRegressor().fit(frame, Y)
    for other in frame[list(frame.columns)[::-1]], pd.DataFrame(X, columns=["a", "b"]):
        with pytest.raises(ValueError, match=r"column|feature names"):
            model.predict(other)


def test_a_named_box_is_matched_by_name_and_weightless_rows_may_lie_outside():
    box = Box([0, 1], [4, 2], names=["labor", "capital"])
    frame = pd.concat([FRAME, FRAME[:1] + 100])
    model = SOSRegressor(box=box).fit(frame, np.r_[Y, 0], sample_weight=np.r_[np.ones(len(Y)), 0])
    assert model.box_ == Box([1, 0], [2, 4], names=["capital", "labor"])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"shape": "wiggly"}, "Unknown shape 'wiggly'"),
        ({"shape": Convex("land")}, "Unknown feature 'land'"),
        ({"shape": Convex(2)}, "position from 0 to 1"),
        ({"degree": 2.5}, "degree"),
        ({"alpha": -1}, "alpha"),
        ({"quantile": 0.9}, "no other loss"),
        ({"loss": "quantile"}, "needs `quantile`"),
        ({"loss": "absolute_error", "solver": "splitting"}, "'splitting' cannot handle"),
        ({"solver": "mosek"}, "solver must be"),
        ({"box": {"labor": (1.5, 9)}}, "'labor' has the value"),
        ({"box": {"labor": (9, 0)}}, "low <= high"),
        ({"linear": ["labor"], "shape": Convex("labor")}, "outside the polynomial"),
        ({"linear": ["labor"], "shape": Bounded(lower=0)}, "Bounded"),
        ({"linear": ["labor"], "fixed_effects": ["labor"]}, "twice"),
        ({"shape": Convex(within={"labor": (7, 8)})}, "no stretch"),
        ({"shape": [Convex(), Slope(0, lower=1), Decreasing()]}, r"odds: Slope\(.*\) and Decreasing\(\)\."),
        ({"shape": [Slope(lower=1), Lipschitz(constant=1.2)]}, r"Lipschitz.* and Slope"),
        ({"shape": [Convex(), Slope(lower=5), Bounded(lower=0, upper=1)]}, r"odds: Slope\(lower=5.0\) and Bounded"),
        ({"shape": Curvature(lower=1), "degree": 1}, "degree=1"),
        ({"shape": [Increasing(), Decreasing("labor")]}, r"Increasing\(\).*Decreasing"),
        ({"log_x": {"labor": -2}}, "'labor'.*offset"),
        ({"extrapolation": "tangent"}, "extrapolation must be"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        SOSRegressor(**parameters).fit(FRAME, Y)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((FRAME.assign(labor=np.nan), Y), "'labor' contains NaN"),
        ((FRAME.assign(labor=np.inf), Y), "'labor' contains infinity"),
        ((FRAME.assign(labor=pd.array([None, 1] * 75, dtype="Int64")), Y), "'labor' contains NaN"),
        ((FRAME.assign(labor="1,5"), Y), "'labor' must hold numbers"),
        ((FRAME.assign(labor=pd.Timestamp(2020, 1, 1)), Y), "'labor' must hold numbers"),
        ((FRAME, np.array([None, *Y[1:]])), "'y' contains NaN"),
        ((FRAME * 1e200, Y), "'capital' has values of size"),
        ((FRAME, Y * 1e-200), "'y' has values of size"),
        ((pl.DataFrame({"pair": X}), Y), "'pair' must have one number a row"),
        ((FRAME, Y[1:]), "150 rows but y has 149"),
        ((FRAME, Y, -np.ones(150)), "negative"),
        ((FRAME, Y, np.zeros(150)), "weight is zero"),
        ((pl.DataFrame(FRAME.to_dict("list")).lazy(), Y), "collect"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        SOSRegressor().fit(*data)


def test_an_unseen_level_is_named():
    model = SOSRegressor(fixed_effects=["state"]).fit(FRAME.assign(state="Ohio"), Y)
    with pytest.raises(ValueError, match="Utah"):
        model.predict(FRAME.assign(state="Utah"))


def test_an_interrupted_fit_changes_nothing(monkeypatch):
    fresh, fitted = SOSRegressor(4, "convex"), SOSRegressor(4, "convex").fit(FRAME, Y)
    before = fitted.predict(FRAME)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(interior_point, "solve", interrupt)
    for model in fresh, fitted:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*wavy(n_features=3))
    assert not hasattr(fresh, "n_features_in_") and not hasattr(fresh, "polynomial_")
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    np.testing.assert_array_equal(fitted.predict(FRAME), before)


@pytest.mark.parametrize(
    ("n", "parameters"),
    [
        (40, {"degree": 6}),
        (8, {"degree": 4, "order": 6}),
        (10, {"degree": 6, "solver": "clarabel"}),
        (2, {"degree": 10**6}),
    ],
)
def test_a_huge_program_is_refused_before_it_allocates(n, parameters):
    data = wavy(50, n)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"GB.*Lower `degree`"):
        SOSRegressor(shape="convex", **parameters).fit(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_an_undetermined_fit_warns_unless_penalised(recwarn):
    SOSRegressor(4, "convex", alpha=0.01).fit(X[:8], Y[:8])
    assert not recwarn.list
    with pytest.warns(UserWarning, match="do not determine"):
        SOSRegressor(4, "convex").fit(X[:8], Y[:8])


def test_the_library_is_silent_unless_verbose(capsys):
    SOSRegressor(4, "convex").fit(X, Y)
    assert capsys.readouterr() == ("", "")
    SOSRegressor(4, "convex", verbose=True).fit(X, Y)
    assert "error" in capsys.readouterr().err


def test_heavy_libraries_wait_for_their_first_use():
    code = "import sys, sosreg; print(sorted({'cvxpy', 'sympy', 'matplotlib', 'dask', 'ot'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
