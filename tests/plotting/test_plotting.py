import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sosreg import Inference, NonCrossingQuantiles, SOSAdditiveRegressor, SOSRegressor
from sosreg.baselines import CobbDouglas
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


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def colors_of(ax):
    return [line.get_color() for line in ax.lines if not line.get_label().startswith("_")]


SKEWED = pd.DataFrame(np.random.default_rng(2).lognormal(0, 1.5, (200, 2)), columns=["K", "L"])
NOISE = np.random.default_rng(3).lognormal(0, 0.1, 200)
OUTPUT = (SKEWED["K"] ** 0.3 * SKEWED["L"] ** 0.6).rename("output")


@pytest.mark.parametrize(
    ("model", "scales"),
    [
        (CobbDouglas(), ["log", "log", "log"]),
        (SOSRegressor(1, log_x=["L"]), ["linear", "log", "linear"]),
        (SOSRegressor(1, log_x={"K": 1}, log_y=True), ["symlog", "linear", "log"]),
    ],
)
def test_logged_columns_get_logarithmic_axes(model, scales):
    K, L = SliceDisplay.from_estimator(model.fit(SKEWED, OUTPUT), SKEWED, OUTPUT).axes_
    assert [K.get_xscale(), L.get_xscale(), L.get_yscale()] == scales
    ax = IsoquantDisplay.from_estimator(model, SKEWED).ax_
    assert [ax.get_xscale(), ax.get_yscale()] == scales[:2]


def test_residuals_in_logarithms_are_ratios():
    model = SOSRegressor(1, log_x=True, log_y=True).fit(SKEWED, OUTPUT)
    piece = SliceDisplay.from_estimator(model, SKEWED, OUTPUT * NOISE, at={"L": 1}).slices[0]
    assert_allclose(piece.data[:, 1], SKEWED["K"] ** 0.3 * NOISE)
    assert np.diff(np.log(piece.curve[:, 0])).max() < 0.1  # as fine among small firms as among large ones


def test_counts_of_zero_keep_a_linear_axis():
    counts = np.random.default_rng(0).poisson(1.0, len(X))
    display = SliceDisplay.from_estimator(SOSRegressor(1, loss="poisson").fit(X, counts), X, counts)
    assert display.axes_[0].get_yscale() == "linear"


def test_overlaid_fits_get_their_own_colours_and_one_entry_each(model):
    axes = SliceDisplay.from_estimator(model, X, Y, c="C1").axes_
    for _ in range(2):
        SliceDisplay.from_estimator(model, X, Y, ax=axes)
    assert legend_of(axes[0]) == ["box", "data", "fit", "fit 2", "fit 3"]
    assert colors_of(axes[0]) == colors_of(axes[1]) == ["C1", "C0", "C2"]
    assert len(axes[0].collections) == 1
    SliceDisplay.from_estimator(model, X, Y + 1, ax=axes)
    assert_allclose(axes[0].collections[1].get_facecolor()[0, :3], plt.matplotlib.colors.to_rgb("C3"))

    ax = IsoquantDisplay.from_estimator(model, X).ax_
    second = IsoquantDisplay.from_estimator(model, X, ax=ax, label="other")
    assert legend_of(ax) == ["box", "data", "fit", "other"]
    assert_allclose(second.contours_.get_edgecolor()[0], plt.matplotlib.colors.to_rgba("C1"))


def test_quantiles_get_a_curve_each():
    model = NonCrossingQuantiles(SOSRegressor(1, log_x=True, log_y=True)).fit(SKEWED[["K"]], OUTPUT)
    display = SliceDisplay.from_estimator(model, SKEWED[["K"]], OUTPUT)
    (ax,), (piece,) = display.axes_, display.slices
    assert legend_of(ax) == ["box", "data", "quantile 0.1", "quantile 0.5", "quantile 0.9"]
    assert colors_of(ax) == ["C0", "C1", "C2"]
    assert_allclose(piece.curve[:, 1:], model.predict(pd.DataFrame({"K": piece.curve[:, 0]})))
    assert_allclose(piece.data[:, 1], OUTPUT)


def test_an_additive_model_is_held_at_its_most_frequent_label():
    table = X.assign(kind=np.resize(["a", "b", "b"], len(X)))
    table.loc[0, "L"] = np.nan
    model = SOSAdditiveRegressor().fit(table, 2 * X["K"] + 10 * (table["kind"] == "b"))
    K, output = SliceDisplay.from_estimator(model, table, Y, margin=0).slices[0].curve.T
    assert_allclose(output, 2 * K + 10, atol=0.05)


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_band_is_the_interval_along_the_slice(simultaneous):
    model = SOSRegressor(2, "concave", log_x=True, log_y=True).fit(SKEWED, OUTPUT * NOISE)
    inference = Inference(model, SKEWED, OUTPUT * NOISE)
    display = SliceDisplay.from_estimator(
        model, SKEWED, at={"L": 2}, inference=inference, level=0.9, simultaneous=simultaneous
    )
    K, *ends = display.slices[0].band.T
    assert (K[0], K[-1]) == (SKEWED["K"].min(), SKEWED["K"].max())
    assert_allclose(ends, inference.interval(pd.DataFrame({"K": K, "L": 2}), 0.9, simultaneous))
    assert legend_of(display.axes_[0])[-1] == ("90% simultaneous band" if simultaneous else "90% band")
    with pytest.raises(ValueError, match="another model"):
        SliceDisplay.from_estimator(CobbDouglas().fit(SKEWED, OUTPUT), SKEWED, inference=inference)


def test_default_isoquants_have_rows_between_them():
    levels = IsoquantDisplay.from_estimator(CobbDouglas().fit(SKEWED, OUTPUT), SKEWED).contours_.levels
    assert len(levels) == 7 and np.histogram(OUTPUT, [0, *levels, np.inf])[0].min() >= 5


def test_a_dollar_sign_in_a_name_is_no_mathematics():
    table, y = X.set_axis(["cost_$_a_b_$", "US$ per $"], axis=1), Y.rename("$^$")
    model = SOSRegressor(2).fit(table, y)
    for display in SliceDisplay.from_estimator(model, table, y), IsoquantDisplay.from_estimator(model, table):
        display.figure_.canvas.draw()
        assert display.figure_.axes[0].get_xlabel() == r"cost_\$_a_b_\$"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: SliceDisplay.from_estimator(m, X, features=["land"]), "'land'"),
        (lambda m: SliceDisplay.from_estimator(m, X, Y[:5]), "one value for each"),
        (lambda m: SliceDisplay.from_estimator(m, X[["L", "K"]]), "in that order"),
        (lambda m: SliceDisplay.from_estimator(m, np.ones((3, 5))), "5 columns"),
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
