"""Optima through CVXPY, against a direct search on `predict`."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from sosreg import Concave, Convex, Curvature, SOSAdditiveClassifier, SOSAdditiveRegressor, SOSRegressor

RNG = np.random.default_rng(0)
U = RNG.random((300, 3))
BOWL = np.log(np.exp(4 * U[:, 0] - 2) + np.exp(2 - 5 * U[:, 1]) + np.exp(U[:, 1] - U[:, 0])) + (U[:, 2] - 0.3) ** 4
BOWL += 0.02 * RNG.normal(size=300)
FRAME = pd.DataFrame(U, columns=list("abc")).assign(kind=np.where(RNG.random(300) < 0.5, "old", "new"))
PRECISE = {"CLARABEL": {}, "SCS": {"eps": 1e-8}}


def searched(function, box, constraints=()):
    """The least value of a function of z in [-1, 1]^n."""
    limits = [(-1, 1)] * box.n_features
    return minimize(function, 0 * box.lower, bounds=limits, constraints=constraints, method="SLSQP", tol=1e-13).fun


@pytest.mark.parametrize("solver", PRECISE)
@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tilted_optimum_matches_a_search(sign, degree, solver):
    model = SOSRegressor(degree, "convex" if sign > 0 else "concave").fit(U, sign * BOWL)
    x, tilt, box = cp.Variable(3), np.array([-1.0, 0.5, 0.01]), model.box_
    value, constraints = model.to_cvxpy(x)
    found = cp.Problem(cp.Minimize(sign * value + tilt @ x), constraints).solve(solver, **PRECISE[solver])
    best = searched(lambda z: sign * model.predict([box.from_unit(z)])[0] + tilt @ box.from_unit(z), box)
    assert found == pytest.approx(best, abs=1e-6)
    assert value.value == pytest.approx(model.predict([box.clip(x.value)])[0], abs=1e-6)


@pytest.mark.parametrize(("unit", "shift", "y_unit"), [(1.0, 0, 1.0), (1e4, 10, 1e-4), (1e-4, 100, 1e5)])
def test_a_constraint_binds_at_the_same_place_in_any_units(unit, shift, y_unit):
    model = SOSRegressor(4, "convex").fit((U + shift) * unit, BOWL * y_unit)
    x, box, most = cp.Variable(3), model.box_, np.quantile(BOWL, 0.2)
    value, constraints = model.to_cvxpy(x)
    goal = cp.Maximize(cp.sum(x) / unit - 3 * shift)
    found = cp.Problem(goal, [value / y_unit <= most, *constraints]).solve("CLARABEL")
    room = {"type": "ineq", "fun": lambda z: most - model.predict([box.from_unit(z)])[0] / y_unit}
    assert found == pytest.approx(-searched(lambda z: 3 * shift - box.from_unit(z).sum() / unit, box, room), abs=1e-6)


def value_at(model, point, given):
    x = cp.Variable(len(point))
    value, constraints = model.to_cvxpy(x, given=given)
    return cp.Problem(cp.Minimize(value), [*constraints, x == point]).solve("CLARABEL")


@pytest.mark.parametrize(
    "model",
    [
        SOSRegressor(4, Convex("a", "b"), fixed_effects=["kind"], log_x=["c"]),
        SOSRegressor(4, Convex("a"), linear=["b"], fixed_effects=["kind"]),
        SOSAdditiveRegressor(shape=[Convex("a"), Convex("b")], interactions=[("a", "c"), ("b", "kind")]),
        SOSAdditiveRegressor(shape=Convex("a", "b"), interactions=[("a", "b"), ("b", "c")]),
        SOSAdditiveClassifier(shape=Convex("a", "b"), interactions=[("a", "b")]),
    ],
)
def test_given_columns_leave_the_models_own_value(model):
    y = BOWL + (FRAME["kind"] == "old") * U[:, 1]
    is_classifier = isinstance(model, SOSAdditiveClassifier)
    model.fit(FRAME, y + RNG.logistic(size=300) > 2 if is_classifier else y)
    for row in FRAME[:3].to_dict("records"):
        expected = (model.decision_function if is_classifier else model.predict)(pd.DataFrame([row]))[0]
        found = value_at(model, [row["a"], row["b"]], {"c": row["c"], "kind": row["kind"]})
        assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("degree", [2, 4])
def test_the_wrong_direction_breaks_the_rules_of_cvxpy(degree):
    value, constraints = SOSRegressor(degree, "convex").fit(U, BOWL).to_cvxpy(cp.Variable(3))
    with pytest.raises(cp.DCPError):
        cp.Problem(cp.Maximize(value), constraints).solve("CLARABEL")
    assert not (value >= 1).is_dcp()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SOSRegressor(2), "not proved"),
        (SOSRegressor(3, [Convex(0), Convex(1), Convex(2)]), "not proved"),
        (SOSRegressor(3, Convex(within={0: (0, 0.5)})), "not proved"),
        (SOSRegressor(3, Curvature(lower=-1)), "not proved"),
        (SOSRegressor(2, Concave(), log_y=True), "logarithm"),
        (SOSRegressor(2, Concave(), log_x=[1]), "x1"),
    ],
)
def test_what_cannot_be_written_exactly_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(U, BOWL).to_cvxpy(cp.Variable(3))


@pytest.mark.parametrize(
    ("x", "given", "message"),
    [
        (cp.Variable(3), None, "hold labels"),
        (cp.Variable(2), {"kind": "old"}, "one entry for each"),
        (cp.Variable(3), {"kind": "used"}, "has not seen"),
        (cp.Variable(2), {"kind": "old", "a": 7}, "outside the box"),
        (cp.square(cp.Variable(3)), {"kind": "old"}, "affine"),
    ],
)
def test_bad_arguments_are_named(x, given, message):
    with pytest.raises(ValueError, match=message):
        SOSRegressor(2, "convex", fixed_effects=["kind"]).fit(FRAME, BOWL).to_cvxpy(x, given)
