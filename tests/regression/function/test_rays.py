"""Growth along rays above the box, for fits that are concave in levels with y in logarithms."""

import numpy as np
import pytest

from sosreg import SOSRegressor
from sosreg.datasets import load_munnell
from sosreg.regression.function.continuation import Continuation
from sosreg.regression.function.rays import Rays
from sosreg.shapes import Concave, Increasing, inequalities
from tests.measure import breach

X, Y = load_munnell(return_X_y=True)
SMALLER = np.quantile(Y, 0.9) > Y
CASES = [(2, [Concave()]), (4, [Concave()]), (3, [Concave(power=0.5)]), (3, [Concave(0, 1), Increasing()])]


def fitted(degree, shapes):
    return SOSRegressor(degree, shapes, alpha=1e-4, log_x=True, log_y=True).fit(X[SMALLER], Y[SMALLER])


def continued(model):
    certificate = model.certificate_
    stated = inequalities(certificate.shapes, certificate.polynomial.box, certificate.logarithms)
    function = Continuation(certificate.polynomial, stated, certificate.logarithms)
    assert isinstance(function.joint, Rays)
    return function


def rows_around(function, count, seed):
    return function.box.from_unit(np.random.default_rng(seed).uniform(-1.2, 2, (count, 3)))


def test_states_larger_than_any_fitted_are_forecast_to_be_larger():
    model = fitted(2, [Concave()])
    error = np.abs(np.log(model.predict(X[~SMALLER]) / Y[~SMALLER])).mean()
    flat = np.abs(np.log(model.predict(model.box_.clip(X[~SMALLER])) / Y[~SMALLER])).mean()
    assert error < 0.4 * flat


@pytest.mark.parametrize(("degree", "shapes"), CASES, ids=str)
def test_shapes_hold_and_the_fit_does_not_jump_at_a_face(degree, shapes):
    model, rng = fitted(degree, shapes), np.random.default_rng(0)
    box = model.box_
    assert continued(model).joint.group == list(shapes[0].features or range(3))
    for shape in [*shapes, Increasing()]:
        for low, high in (box.upper / 3, box.upper * 2), (box.lower / 100, box.upper * 100):
            assert breach(model.predict, shape, low, high, rng, 400, logged=range(3)) < 1e-11
    on_face = box.clip(box.lower * (box.upper / box.lower) ** rng.uniform(0.5, 1.3, (300, 3)))
    np.testing.assert_allclose(model.predict(on_face * (1 + 1e-10)), model.predict(on_face), rtol=1e-9)


@pytest.mark.parametrize(("degree", "shapes"), CASES, ids=str)
def test_derivatives_are_those_of_the_values(degree, shapes):
    function = continued(fitted(degree, shapes))
    rows, steps = rows_around(function, 100, seed=1), 1e-6 * np.eye(3)
    for order in 1, 2:
        both = function.evaluate(np.vstack([rows + sign * h for sign in (1, -1) for h in steps]), order - 1)
        ahead, behind = both.reshape(2, 3, len(rows), *both.shape[1:])
        np.testing.assert_allclose(function.evaluate(rows, order), np.moveaxis(ahead - behind, 0, -1) / 2e-6, atol=1e-5)


def test_rough_values_lie_just_under_the_exact_ones():
    function = continued(fitted(*CASES[1]))
    rows = rows_around(function, 300, seed=2)
    shortfall = function.evaluate(rows) - function.evaluate(rows, roughly=True)
    assert shortfall.min() > -1e-12 and shortfall.max() < 0.03
