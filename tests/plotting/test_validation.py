import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import sem

from sosreg import SOSRegressorCV
from sosreg.plotting import ValidationCurveDisplay
from tests.samples import bowl

X, Y = bowl(120, 2)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_curves_show_each_mean_loss_with_its_standard_error():
    search = SOSRegressorCV(degrees=(1, 2, 3), alphas=(1, 0, 0.01), shape="convex", cv=4).fit(X, Y)
    ax = ValidationCurveDisplay.from_estimator(search).ax_
    cubics = pd.DataFrame(search.cv_results_).query("param_degree == 3").sort_values("param_alpha")
    losses = -cubics.filter(like="split").to_numpy()
    assert [line.get_label() for line in ax.lines] == ["degree 1", "degree 2", "degree 3"]
    assert_allclose(ax.lines[2].get_xydata(), np.c_[[0, 0.01, 1], losses.mean(axis=1)])
    ends = np.array(ax.collections[-2].get_segments())[:, :, 1]
    assert_allclose(ends, losses.mean(axis=1, keepdims=True) + np.outer(sem(losses, axis=1), [-1, 1]))


@pytest.mark.parametrize("candidates", [{}, {"degrees": [1]}, {"alphas": [0]}, {"alphas": [0, 0.3]}])
def test_the_choice_is_ringed_inside_the_axes(candidates):
    search = SOSRegressorCV(shape="convex", **candidates).fit(X, Y + 3 * X[:, 0] ** 2)
    ax = ValidationCurveDisplay.from_estimator(search).ax_
    ((alpha, loss),) = ax.collections[-1].get_offsets()
    assert (alpha, loss) == pytest.approx((search.alpha_, -search.cv_results_["mean_test_score"].max()))
    assert ax.get_xlim()[0] < alpha < ax.get_xlim()[1] and ax.get_ylim()[0] < loss < ax.get_ylim()[1]
