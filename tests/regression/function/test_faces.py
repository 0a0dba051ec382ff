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
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    Supermodular,
    Value,
)
from sosreg.polynomials import Basis, Box, Logarithms, Polynomial
from sosreg.regression.function.continuation import Continuation, continues_everywhere
from sosreg.shapes import inequalities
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
    model = SOSRegressor(4, [Convex(), Lipschitz(constant=6), *monotone], extrapolation="faces").fit(X, y)
    box, p = model.box_, model.polynomial_
    for x in np.array([[4, 2], [3, 6], [-1, 5], [2.5, -2]]):

        def cone(c, x=x):
            return p([c])[0] + 6 * np.linalg.norm(np.maximum(x - c, 0) if monotone else x - c)

        best = minimize(cone, box.center, bounds=list(zip(box.lower, box.upper)), tol=1e-14)
        assert model.predict([x])[0] == pytest.approx(best.fun, rel=1e-7)


@pytest.mark.parametrize("extrapolation", ["shape", "faces"])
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
def test_shapes_hold_far_out_and_derivatives_are_those_of_predict(shapes, extrapolation):
    rng = np.random.default_rng(0)
    model = SOSRegressor(3, shapes, extrapolation=extrapolation).fit(*wavy(n_features=3))
    for shape in shapes:
        assert breach(model.predict, shape, [-5] * 3, [9] * 3, rng, 300) < 1e-10
    rows, steps = rng.uniform([0.5, 0, 0], [2.5, 4, 5], (40, 3)), 1e-5 * np.eye(3)
    for lower, higher in (model.predict, model.gradient), (model.gradient, model.hessian):
        differences = np.stack([(lower(rows + h) - lower(rows - h)) / 2e-5 for h in steps], axis=-1)
        np.testing.assert_allclose(higher(rows), differences, atol=1e-4)


def test_a_convex_feature_takes_the_steepest_slope_on_its_face():
    X = np.stack(np.meshgrid(GRID, GRID), axis=-1).reshape(-1, 2)
    model = SOSRegressor(2, Convex(), extrapolation="faces").fit(X, (X[:, 0] + X[:, 1]) ** 2)
    np.testing.assert_allclose(model.predict([[2, 0], [-1, 1]]), [1 + 4, 1 - 0], atol=1e-3)


def test_a_sum_of_terms_adds_the_bounds_of_its_terms():
    """(x0 + x1)^2 + (x0 - x2)^2 + x3 has slopes in x0 of 4 x0 + 2 x1 - 2 x2."""
    box, rng = Box(np.zeros(4), np.ones(4)), np.random.default_rng(0)
    basis = Basis.of_terms(4, [((0, 1), 2), ((0, 2), 2), ((3,), 3)])
    X = rng.random((50, 4))
    y = (X[:, 0] + X[:, 1]) ** 2 + (X[:, 0] - X[:, 2]) ** 2 + X[:, 3]
    p = Polynomial(np.linalg.lstsq(basis.design(box.to_unit(X)).T, y)[0], box, basis)
    stated = inequalities([Convex(0, 1, 2), Increasing(3)], box)
    rows = np.array([[2, 0, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 3]], dtype=float)
    np.testing.assert_allclose(Continuation(p, stated).evaluate(rows), [2 + 6, 2, 3], atol=1e-9)
    np.testing.assert_allclose(Continuation(p, stated, flat=True).evaluate(rows), [2 + 6, 2, 1], atol=1e-9)


def test_a_value_that_is_fixed_along_a_feature_holds_outside_the_box_or_is_refused():
    X = np.stack(np.meshgrid(GRID, GRID), axis=-1).reshape(-1, 2)
    y = X[:, 0] * (1 + X[:, 1] ** 2)
    model = SOSRegressor(3, [Increasing(0), Value({0: 0}, equals=0)]).fit(X, y)
    np.testing.assert_allclose(model.predict([[0, -4], [0, 5]]), 0, atol=1e-12)
    curved = SOSRegressor(3, [Convex(1), Value({0: 0}, equals=0)]).fit(X, y)
    assert curved.predict([[1, 2]]) == pytest.approx(4, abs=1e-2)
    with pytest.raises(ValueError, match=r"Value.*Widen `box`"):
        curved.predict([[0, 2]])


@pytest.mark.parametrize(
    ("shapes", "logarithms", "expected"),
    [
        ([Concave(), Increasing()], Logarithms(), True),
        ([Convex(), Bounded(lower=0)], Logarithms(), True),
        ([Increasing(), Bounded(lower=0, upper=1)], Logarithms(), True),
        ([Concave(), Bounded(lower=0)], Logarithms(), False),
        ([Curvature(lower=0, upper=1)], Logarithms(), False),
        ([Concave(), Homogeneous()], Logarithms({0: 0, 1: 0}, log_y=True), True),
        ([Concave()], Logarithms({0: 0}, log_y=True), False),
    ],
    ids=str,
)
def test_whether_shapes_continue_everywhere(shapes, logarithms, expected):
    assert continues_everywhere(shapes, Box([1, 1], [2, 3]), logarithms) is expected
