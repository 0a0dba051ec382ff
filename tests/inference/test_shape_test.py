"""The size and power of the test, for each kind of shape."""

import numpy as np
import pandas as pd
import pytest

from sosreg import (
    Bounded,
    Concave,
    Curvature,
    Decreasing,
    Homogeneous,
    Increasing,
    Inference,
    Lipschitz,
    Slope,
    SOSAdditiveRegressor,
    SOSRegressor,
    Submodular,
    Supermodular,
    Value,
)

pytestmark = pytest.mark.filterwarnings("ignore:The model leaves")


def infer(X, y, **parameters):
    return Inference(SOSRegressor(1, **parameters).fit(X, y), X, y)


def test_a_truth_on_the_boundary_of_its_shapes_is_seldom_rejected():
    p_values = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        X = rng.beta(1.2, 4, (100, 1))
        inference = infer(X, (1 + 4 * X[:, 0]) * rng.normal(size=100))
        p_values += [inference.test(shape).p_value for shape in ("increasing", "decreasing", "convex", "concave")]
    assert 0 < np.mean(np.array(p_values) <= 0.05) <= 0.07


def test_it_finds_where_the_breach_is():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(100, 200, 500)})
    y = X.dose - 30 * np.exp(-(((X.dose - 170) / 8) ** 2)) + 5 * rng.normal(size=500)
    inference = Inference(SOSRegressor(8, "increasing").fit(X, y), X, y)
    result = inference.test()
    assert result.p_value < 1e-3 and result.shape == "Increasing()" and 157 < result.where["dose"] < 170
    assert inference.test(Increasing(within={"dose": (100, 150)})).p_value > 0.2


@pytest.fixture(scope="module")
def saddle():
    """x y + x + y on the unit square: eigenvalues -1 and 1, slopes from 1 to 2, values from 0 to 3."""
    rng = np.random.default_rng(0)
    X = np.vstack([[0, 0], [1, 1], rng.random((600, 2))])
    return infer(X, X.prod(axis=1) + X.sum(axis=1) + 0.02 * rng.normal(size=len(X)))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (Increasing(), Decreasing(1)),
        (Concave(0), Concave()),
        (Curvature(lower=-1, upper=1), Curvature(upper=0.7)),
        (Supermodular(), Submodular()),
        (Slope(0, lower=1, upper=2), Slope(0, lower=1.3)),
        (Lipschitz(constant=8**0.5), Lipschitz(constant=2.1)),  # no single slope reaches 2.1
        (Bounded(lower=0, upper=3), Bounded(upper=2.3)),
        (Value(at={0: 0.5, 1: 0.5}, equals=1.25), Value(at={0: 0.5, 1: 0.5}, equals=1.28)),
    ],
    ids=repr,
)
def test_each_kind_of_shape_passes_when_true_and_fails_when_false(saddle, true, false):
    assert saddle.test(true).p_value > 0.05
    assert saddle.test(false).p_value < 0.01


@pytest.mark.parametrize("log_y", [True, False])
@pytest.mark.parametrize("returns", [1.0, 1.15])
def test_concavity_in_logarithms_is_tested_in_levels(returns, log_y):
    """Any two of the three inputs have decreasing returns, so only a ray shows the breach."""
    rng = np.random.default_rng(0)
    X = np.exp(rng.uniform(0, 1, (500, 3)) * [1, 2, 0.5])
    y = X.prod(axis=1) ** (returns / 3) * np.exp(0.003 * rng.normal(size=500))
    inference = infer(X, y, log_x=True, log_y=log_y)
    assert (inference.test("concave").p_value < 0.01) == (returns > 1)
    if log_y:
        assert inference.test(Concave(power=0.8)).p_value > 0.05
        assert (inference.test(Homogeneous()).p_value < 0.01) == (returns > 1)


def test_concavity_in_both_logarithms_means_on_the_whole_orthant_unless_it_has_a_region():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (300, 1))
    y = (5 - (X[:, 0] - 2) ** 2) * np.exp(0.01 * rng.normal(size=300))
    inference = infer(X, y, log_x=True, log_y=True)
    assert inference.test(Concave(within={0: (1, 3)})).p_value > 0.05 > 0.001 > inference.test("concave").p_value


def test_a_sum_is_tested_at_every_level_and_in_the_order_of_its_levels():
    rng = np.random.default_rng(0)
    grade = pd.Categorical(rng.choice(list("ABCD"), 800), ordered=True)
    X = pd.DataFrame({"a": rng.random(800), "b": rng.random(800), "kind": rng.choice(list("pqr"), 800), "grade": grade})
    y = X.a + np.where(X.kind == "q", -0.5, 1) * X.b + np.array([0, 1, 0.7, 2])[grade.codes]
    y += 0.2 * rng.normal(size=800)
    inference = Inference(SOSAdditiveRegressor(Increasing("grade"), interactions=[("b", "kind")]).fit(X, y), X, y)
    assert inference.test(Increasing("a")).p_value > 0.05
    assert inference.test(Increasing("b")).p_value < 0.01
    result = inference.test()
    assert result.p_value < 0.01 and result.where == {"grade": ("B", "C")}
