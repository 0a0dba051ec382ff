"""A curve that uses up its degree gets a higher one, and smooth ones keep theirs."""

import numpy as np
import pandas as pd

from sosreg import SOSAdditiveRegressor


def staircase(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((1500, 3)), columns=["steps", "straight", "noise"])
    truth = np.floor(5 * X.steps) + X.straight
    return X, truth + 0.2 * rng.normal(size=len(X)), truth


def sizes(model):
    return {term.name: term.size for term in model.terms_ if not term.is_interaction}


X, Y, _ = staircase(0)
SIGNS = {"steps": 1, "straight": 1}


def test_a_curve_with_jumps_gets_more_degrees_and_less_error():
    raised, fixed = (SOSAdditiveRegressor(SIGNS, degree=degree).fit(X, Y) for degree in (None, 16))
    assert (sizes(raised)["steps"], sizes(raised)["noise"]) == (36, 16)
    assert sizes(fixed) == {"steps": 16, "straight": 16, "noise": 16}
    assert raised.certificate_.verify(exact=True)
    fresh, _, truth = staircase(1)
    assert np.std(raised.predict(fresh) - truth) < 0.8 * np.std(fixed.predict(fresh) - truth)


def test_a_models_own_penalties_repeat_its_raised_degrees():
    model = SOSAdditiveRegressor(SIGNS).fit(X, Y)
    again = SOSAdditiveRegressor(SIGNS, interactions=model.interactions_, alpha=model.alphas_).fit(X, Y)
    assert sizes(again) == sizes(model)
    np.testing.assert_allclose(again.predict(X), model.predict(X), atol=1e-3)


def test_a_smooth_curve_keeps_its_degree_however_well_it_is_measured():
    rng = np.random.default_rng(0)
    x = rng.random((5000, 1))
    model = SOSAdditiveRegressor().fit(x, np.sin(6 * x[:, 0]) + 0.01 * rng.normal(size=5000))
    assert model.terms_[0].size == 16
