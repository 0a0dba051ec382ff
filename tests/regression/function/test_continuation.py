"""Each row of the table of continuations, against closed forms and direct minimisation."""

import numpy as np
import pytest
from scipy.optimize import minimize

from sosreg import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    Supermodular,
)
from tests.measure import breach
from tests.samples import wavy

GRID = np.linspace(0, 1, 21)[:, None]


def parabola(shape, sign=1, **parameters):
    """An exact fit of sign * (x - 2)^2 on [0, 1]."""
    return SOSRegressor(2, shape, **parameters).fit(GRID, sign * (GRID[:, 0] - 2) ** 2)


@pytest.mark.parametrize(
    ("shape", "sign", "expected"),
    [
        (Convex(), 1, [8, -3]),
        (Concave(), -1, [-8, 3]),
        (Decreasing(), 1, [8, -3]),
        ([Decreasing(), Bounded(lower=0)], 1, [4, 1]),
        ([Convex(), Bounded(lower=0)], 1, [8, 0]),
        ([Concave(), Bounded(upper=0)], -1, [-8, 0]),
        (Curvature(lower=1), 1, [8.5, -1]),
        (Curvature(upper=-1), -1, [-8.5, 1]),
    ],
    ids=str,
)
def test_one_feature_has_closed_forms(shape, sign, expected):
    np.testing.assert_allclose(parabola(shape, sign).predict([[-1], [3]]), expected, atol=1e-6)


def test_rows_are_refused_only_where_no_continuation_exists():
    model = parabola([Concave(), Bounded(lower=-5)], -1)
    np.testing.assert_allclose(model.predict([[-0.1], [9]]), [-4.4, 15], atol=1e-6)
    for refusing, row in [
        (model, -1),
        (parabola(Curvature(lower=0, upper=3)), 1.1),
        (parabola([Curvature(lower=1), Decreasing()]), 1.1),
        (parabola([Slope(upper=-1), Bounded(lower=0)]), 3),
        (parabola([Convex(), Bounded(lower=0, within={0: (0.5, 9)})]), 3),
    ]:
        with pytest.raises(ValueError, match="iden `box`"):
            refusing.predict([[0.5], [row]])


def test_extrapolation_may_be_the_polynomial_or_an_error():
    assert parabola(Convex(), extrapolation="polynomial").predict([[5]]) == pytest.approx(9)
    with pytest.raises(ValueError, match="'x0' has the value 5"):
        parabola(Convex(), extrapolation="raise").predict([[5]])


@pytest.mark.parametrize("monotone", [[], [Increasing()]], ids=str)
def test_convex_and_lipschitz_is_the_least_cone_envelope(monotone):
    X, y = wavy()
    model = SOSRegressor(4, [Convex(), Lipschitz(constant=6), *monotone]).fit(X, y)
    box, p = model.box_, model.polynomial_
    for x in np.array([[4, 2], [3, 6], [-1, 5], [2.5, -2]]):

        def cone(c, x=x):
            return p([c])[0] + 6 * np.linalg.norm(np.maximum(x - c, 0) if monotone else x - c)

        best = minimize(cone, box.center, bounds=list(zip(box.lower, box.upper)), tol=1e-14)
        assert model.predict([x])[0] == pytest.approx(best.fun, rel=1e-7)


@pytest.mark.parametrize(
    "shapes",
    [
        [Convex(), Increasing()],
        [Concave(0, 2), Supermodular(), Slope(1, lower=1)],
        [Lipschitz(constant=4)],
        [Curvature(lower=1)],
        [Convex(), Bounded(lower=11)],
        [Convex(), Lipschitz(constant=5)],
        [Concave(0, 1), Lipschitz(0, 1, constant=3), Increasing(2)],
    ],
    ids=str,
)
def test_shapes_hold_far_out_and_derivatives_are_those_of_predict(shapes):
    rng = np.random.default_rng(0)
    model = SOSRegressor(3, shapes).fit(*wavy(n_features=3))
    for shape in shapes:
        assert breach(model.predict, shape, [-5] * 3, [9] * 3, rng, 300) < 1e-10
    rows, steps = rng.uniform([0.5, 0, 0], [2.5, 4, 5], (40, 3)), 1e-5 * np.eye(3)
    for lower, higher in (model.predict, model.gradient), (model.gradient, model.hessian):
        differences = np.stack([(lower(rows + h) - lower(rows - h)) / 2e-5 for h in steps], axis=-1)
        np.testing.assert_allclose(higher(rows), differences, atol=1e-4)
