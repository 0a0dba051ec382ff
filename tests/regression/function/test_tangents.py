"""The best tangent plane, against closed forms and a dense grid of planes."""

import numpy as np
import pytest
import sympy

from sosreg import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Increasing,
    Lipschitz,
    Polynomial,
    Slope,
    SOSRegressor,
    Supermodular,
)
from sosreg.maxima.peaks import Peaks
from sosreg.regression.function.continuation import Continuation
from sosreg.shapes import inequalities
from tests.measure import breach
from tests.samples import bowl, wavy

SYMBOLS = a, b, c, d = sympy.symbols("a b c d")
TINY = sympy.Rational(1, 10**6)
CONVEX = {
    "ridge": ((a + 2 * b - c) ** 4, 3),
    "ridge in four features": ((a + b - c + 2 * d) ** 4 + (a + b - c + 2 * d) ** 2, 4),
    "ridge with faint peaks": ((a + b + c) ** 2 + TINY * ((a - b + 1) ** 4 + (b - 2 * c) ** 4), 3),
    "faint in two features": (a**2 + TINY * ((b - c) ** 4 + (a + b + c / 2) ** 6), 3),
    "two peaks a face": ((a + b) ** 4 + (a - b) ** 4 + (a + b / 3) ** 8, 2),
}


def continued(expression, n):
    p = Polynomial.from_sympy(expression, dict.fromkeys(SYMBOLS[:n], (-1, 1)))
    return Continuation(p, inequalities([Convex()], p.box))


def rows_outside(n, count, rng):
    rows = rng.uniform(-1, 1, (count, n)) * rng.choice([1.3, 3, 11], (count, 1))
    return rows[(np.abs(rows) > 1).any(axis=1)]


def test_a_separable_function_goes_on_along_each_of_its_tangents():
    rows = rows_outside(3, 200, np.random.default_rng(0))
    z = np.clip(rows, -1, 1)
    expected = (z**4 + 4 * z**3 * (rows - z)) @ [1, 2, 3]
    np.testing.assert_allclose(continued(a**4 + 2 * b**4 + 3 * c**4, 3).evaluate(rows), expected, rtol=1e-12)


def test_a_ridge_function_goes_on_as_its_profile_does():
    rows = rows_outside(3, 100, np.random.default_rng(1))
    t = rows @ [1, 2, -1]
    end = np.clip(t, -4, 4)
    expected = end**4 + 4 * end**3 * (t - end)
    np.testing.assert_allclose(continued(*CONVEX["ridge"]).evaluate(rows), expected, rtol=1e-11, atol=1e-9)


@pytest.mark.parametrize("name", CONVEX)
def test_no_tangent_plane_lies_higher(name):
    function, rng = continued(*CONVEX[name]), np.random.default_rng(2)
    p, n = function.polynomial, function.polynomial.n_features
    rows = rows_outside(n, 25 if n == 4 else 120, rng)
    points = np.clip(rng.uniform(-1.5, 1.5, (20_000, n)), -1, 1)
    slopes = p.gradient(points)
    best = (rows @ slopes.T + p(points) - (slopes * points).sum(axis=1)).max(axis=1)
    shortfall = (best - function.evaluate(rows)) / np.ptp(best)
    assert shortfall.min() > -1e-3 and shortfall.max() < 1e-12


def test_a_search_examines_few_cells_and_a_ridge_a_bounded_number(monkeypatch):
    examined, examine = [], Peaks.examine

    def counting(self, owner, cells):
        examined.append(len(owner))
        return examine(self, owner, cells)

    monkeypatch.setattr(Peaks, "examine", counting)
    rows = rows_outside(3, 100, np.random.default_rng(3))
    SOSRegressor(4, "convex").fit(*bowl()).predict((rows + 1) / 2)
    assert 0 < sum(examined) < 10 * len(rows)
    examined.clear()
    continued(*CONVEX["ridge"]).evaluate(rows)
    assert sum(examined) < 300 * len(rows)


def test_rough_values_lie_just_under_the_exact_ones():
    function = continued((a + b) ** 4 + (b - c) ** 2 + a**2, 3)
    rows = rows_outside(3, 300, np.random.default_rng(4))
    exact = function.evaluate(rows)
    shortfall = (exact - function.evaluate(rows, roughly=True)) / np.ptp(exact)
    assert shortfall.min() > -1e-12 and shortfall.max() < 0.01


def test_the_slope_does_not_jump_at_a_face():
    X = np.random.default_rng(0).uniform(1, 4, (300, 2))
    model = SOSRegressor(6, "convex").fit(X, 1 / X.sum(axis=1))
    assert model.predict([[0.75, 3.9]]) == pytest.approx(1 / 4.65, rel=0.01)
    edge = model.box_.lower[0]
    inside, outside = model.gradient([[edge, 3.0], [edge - 1e-9, 3.0]])
    np.testing.assert_allclose(outside, inside, rtol=1e-6)


@pytest.mark.parametrize("n", [2, 5])
def test_a_slack_lipschitz_bound_does_not_steepen_the_fit(n):
    X = np.vstack([np.zeros(n), np.ones(n), np.random.default_rng(0).random((80, n))])
    model = SOSRegressor(2, ["convex", Lipschitz(constant=100)]).fit(X, (X**2).sum(axis=1))
    assert model.predict([[2.0, 0.5] + [0.0] * (n - 2)]) == pytest.approx(3.25, abs=1e-3)


def test_a_constant_column_leaves_the_others_their_tangent_planes():
    X, y = bowl(n_features=2)
    rows = np.random.default_rng(5).uniform(-2, 3, (30, 3))
    padded = SOSRegressor(2, "convex").fit(np.insert(X, 1, 7.0, axis=1), y)
    np.testing.assert_allclose(padded.predict(rows), SOSRegressor(2, "convex").fit(X, y).predict(rows[:, ::2]), 1e-3)


@pytest.mark.parametrize(
    "shapes",
    [
        [Concave(), Increasing()],
        [Convex(), Slope(0, lower=1, upper=4), Lipschitz(0, 1, constant=5)],
        [Convex(), Lipschitz(constant=3, norm=1), Bounded(lower=11)],
    ],
    ids=str,
)
def test_bounds_on_the_gradient_hold_five_widths_out(shapes):
    model, rng = SOSRegressor(4, shapes).fit(*wavy(n_features=3)), np.random.default_rng(6)
    low, high = model.box_.center - 11 * model.box_.scale, model.box_.center + 11 * model.box_.scale
    for shape in shapes:
        assert breach(model.predict, shape, low, high, rng, 200) < 1e-10


@pytest.mark.parametrize(
    "shapes",
    [
        [Convex(), Supermodular()],
        [Curvature(lower=0.5)],
        [Convex(0)],
        [Convex(), Increasing(0, within={0: (1.5, 9)})],
    ],
    ids=str,
)
def test_shapes_that_tangent_planes_would_break_keep_the_face_formula(shapes):
    model, rows = SOSRegressor(4, shapes).fit(*wavy()), [[3, 2], [0, 0], [1.5, 5]]
    np.testing.assert_array_equal(model.predict(rows), model.set_params(extrapolation="faces").predict(rows))
