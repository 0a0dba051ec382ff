"""What every loss promises."""

import numpy as np
import pytest
from scipy.stats import norm

from sosreg.regression.fitting.losses import LOSSES, Logistic, SmoothLoss, loss_named

ALL = [loss_named(name, 0.8) for name in LOSSES] + [Logistic()]
STEP = 1e-6


def rows():
    rng = np.random.default_rng(0)
    return rng.uniform(0.05, 0.95, 200), rng.normal(size=200)


@pytest.mark.parametrize("loss", ALL, ids=lambda loss: loss.name)
def test_the_working_rows_have_the_slope_of_the_loss(loss):
    y, eta = rows()
    loss = loss.tuned(y, eta, None) if isinstance(loss, SmoothLoss) else loss
    target, weights = loss.working(y, eta)
    slopes = (loss.values(y, eta + STEP) - loss.values(y, eta - STEP)) / (2 * STEP)
    assert (weights > 0).all() and (loss.values(y, eta) >= loss.floor).all()
    np.testing.assert_allclose(-2 * weights * (target - eta), slopes, atol=1e-6)


@pytest.mark.parametrize("loss", [each for each in ALL if isinstance(each, SmoothLoss)], ids=lambda loss: loss.name)
def test_the_curvature_is_the_slope_of_the_score(loss):
    y, eta = rows()
    slopes = (loss.scores(y, eta + STEP) - loss.scores(y, eta - STEP)) / (2 * STEP)
    np.testing.assert_allclose(loss.curvatures(y, eta), -slopes, atol=1e-6)


def test_a_quantiles_working_weight_is_half_the_density():
    y = norm.ppf(np.linspace(0, 1, 20_001)[1:-1])
    _, weights = loss_named("quantile", 0.8).working(y, np.full(len(y), norm.ppf(0.8)))
    assert weights == pytest.approx(norm.pdf(norm.ppf(0.8)) / 2, rel=0.01)
