import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import SOSRegressor
from sosreg.plotting import IsoquantDisplay, SliceDisplay, ValidationCurveDisplay

plt = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def truth(K, L):
    return 8 * K + 6 * L - K**2 - L**2 + K * L


X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (60, 2)), columns=["K", "L"])
Y = truth(X["K"], X["L"]).rename("output")


@pytest.fixture(scope="module")
def model():
    return SOSRegressor(2, shape="concave").fit(X, Y)


def test_a_slice_is_solid_on_the_box_and_dashed_beyond(model):
    axes = SliceDisplay.from_estimator(model, X, Y).axes_
    assert [ax.get_xlabel() for ax in axes] == ["K", "L"] and axes[0].get_ylabel() == "output"
    solid, below, above = axes[0].lines
    K, output = solid.get_xydata()[np.isfinite(solid.get_ydata())].T
    assert (K[0], K[-1]) == (X["K"].min(), X["K"].max())
    assert_allclose(output, truth(K, X["L"].median()), atol=1e-6)
    assert below.get_xdata()[0] < K[0] and above.get_xdata()[-1] > K[-1] and above.get_linestyle() == "--"
    (shade,) = axes[0].patches
    assert_allclose([shade.get_x(), shade.get_width()], [K[0], K[-1] - K[0]])


def test_a_row_is_drawn_at_its_residual_from_the_slice(model):
    noise = np.random.default_rng(1).normal(size=len(X))
    (ax,) = SliceDisplay.from_estimator(model, X, Y + noise, features=["L"], at={"K": 2}).axes_
    assert_allclose(ax.collections[0].get_offsets(), np.column_stack([X["L"], truth(2, X["L"]) + noise]), atol=1e-6)


def test_a_model_that_refuses_to_extrapolate_is_drawn_on_its_box():
    model = SOSRegressor(2, extrapolation="raise").fit(X.to_numpy(), Y)
    (piece,) = SliceDisplay.from_estimator(model, X.to_numpy(), Y, features=[1]).slices
    assert (piece.feature, *piece.curve[[0, -1], 0]) == ("x1", X["L"].min(), X["L"].max())
    assert IsoquantDisplay.from_estimator(model, X.to_numpy()).x.max() == X["K"].max()


def test_a_fixed_effect_is_held_at_its_median_level():
    firms = X.assign(firm=np.resize(["a", "b", "c"], len(X)))
    model = SOSRegressor(2, fixed_effects=["firm"]).fit(firms, Y + firms["firm"].map({"a": 5, "b": 90, "c": 0}))
    for at, shift in [({}, 5), ({"firm": "b"}, 90)]:
        K, output = SliceDisplay.from_estimator(model, firms, at=at, margin=0).slices[0].curve.T
        assert_allclose(output, truth(K, X["L"].median()) + shift, atol=1e-6)


def test_two_fits_share_the_axes_of_the_user(model):
    figure, ax = plt.subplots()
    for name in "first", "second":
        display = SliceDisplay.from_estimator(model, X, features="K", ax=ax, label=name)
    assert display.figure_ is figure and ax.get_legend_handles_labels()[1] == ["box", "first", "second"]


def test_a_large_table_is_sampled(model):
    many = pd.concat([X] * 100)
    assert SliceDisplay.from_estimator(model, many, pd.concat([Y] * 100)).slices[0].data.shape == (2000, 2)


def test_isoquants_are_level_curves_of_the_fit(model):
    display = IsoquantDisplay.from_estimator(model, X, features=["L", "K"], margin=0, levels=[18, 24])
    assert (display.ax_.get_xlabel(), display.ax_.get_ylabel()) == ("L", "K")
    for level, path in zip([18, 24], display.contours_.get_paths(), strict=True):
        L, K = path.vertices.T
        assert len(L) > 20
        assert_allclose(truth(K, L), level, atol=1e-2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: SliceDisplay.from_estimator(m, X, features=["land"]), "'land'"),
        (lambda m: SliceDisplay.from_estimator(m, X, Y[:5]), "one value for each"),
        (lambda m: SliceDisplay.from_estimator(m, X, margin=-1), "margin"),
        (lambda m: SliceDisplay.from_estimator(m, X, ax=plt.gca()), "needs 2 axes"),
        (lambda m: IsoquantDisplay.from_estimator(m, X, features=["K"]), "two features"),
        (lambda m: ValidationCurveDisplay.from_estimator(m), "SOSRegressorCV"),
    ],
)
def test_bad_input_names_its_cause(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_without_matplotlib_the_error_says_what_to_install(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        SliceDisplay.from_estimator(model, X)


def test_heavy_libraries_wait_for_their_first_use():
    code = "import sys, sosreg.baselines, sosreg.datasets, sosreg.plotting, sosreg.production; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cvxpy", "matplotlib", "sympy"} & set(loaded)
