"""Huber's loss and expectiles, against CVXPY and closed forms."""

import numpy as np
import pytest
from scipy.special import huber
from scipy.stats import expectile

from sosreg import Convex, Increasing, SOSRegressor
from tests import oracle
from tests.samples import wavy

pytestmark = pytest.mark.filterwarnings("error")
SHAPES = [[], [Convex(), Increasing()]]


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_huber_matches_the_oracle_at_the_threshold_of_its_own_residuals(shapes):
    X, y = wavy()
    y[::10] += 40
    model = SOSRegressor(3, shapes, loss="huber").fit(X, y)
    residuals = y - model.predict(X)
    threshold = 1.345 * np.median(np.abs(residuals)) / 0.6745
    expected = y - oracle.fit(X, y, 3, shapes, loss=("huber", threshold), on_faces=True)
    assert model.certificate_.verify(exact=True)
    assert huber(threshold, residuals).mean() == pytest.approx(huber(threshold, expected).mean(), rel=1e-6)


@pytest.mark.parametrize("level", [0.02, 0.8])
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_expectile_matches_the_oracle(shapes, level):
    X, y = wavy()
    w = np.random.default_rng(1).uniform(0.2, 3, len(y))
    model = SOSRegressor(3, shapes, loss="expectile", quantile=level).fit(X, y, w)
    fits = model.predict(X), oracle.fit(X, y, 3, shapes, loss=("expectile", level), weights=w, on_faces=True)
    ours, theirs = (w @ (np.abs(level - (y < fit)) * (y - fit) ** 2) for fit in fits)
    assert model.certificate_.verify(exact=True)
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_constant_is_scipys_expectile():
    X, y = wavy()
    model = SOSRegressor(0, loss="expectile", quantile=0.9).fit(X, y)
    assert model.predict(X[:1]) == pytest.approx(expectile(y, 0.9))


def test_the_middle_expectile_is_least_squares_at_the_same_penalty():
    X, y = wavy()
    middle = SOSRegressor(4, alpha=1e-3, loss="expectile", quantile=0.5).fit(X, y)
    np.testing.assert_allclose(middle.predict(X), SOSRegressor(4, alpha=1e-3).fit(X, y).predict(X))


def test_the_size_of_outliers_does_not_move_a_huber_fit():
    X, y = wavy()
    signs = np.zeros(len(y))
    signs[[3, 9, 20]] = 1, -1, 1
    model = SOSRegressor(4, ["convex", "increasing"], loss="huber")
    near, far = (model.fit(X, y + size * signs).predict(X) for size in (1e2, 1e10))
    np.testing.assert_allclose(far, near, atol=5e-3)


def test_huber_counts_a_weight_as_repeated_rows():
    X, y = wavy()
    repeats = np.random.default_rng(2).integers(1, 4, len(y))
    weighted = SOSRegressor(3, loss="huber").fit(X, y, repeats)
    repeated = SOSRegressor(3, loss="huber").fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), rtol=1e-9)


@pytest.mark.parametrize("shape", [(), "convex"])
def test_huber_finds_a_parabola_that_most_rows_lie_on(shape):
    x = np.linspace(0, 1, 60)
    y = x**2 + 5.0 * (np.arange(60) % 6 == 2)
    model = SOSRegressor(2, shape, loss="huber").fit(x[:, None], y)
    np.testing.assert_allclose(model.predict(x[:, None]), x**2, atol=1e-3)
