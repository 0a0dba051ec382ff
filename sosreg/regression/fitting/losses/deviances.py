"""Deviances: twice the log likelihood that a row loses against a perfect fit.

         mean m                deviance                              score        curvature
Poisson  exp(eta)              2 (y log(y / m) - y + m)              y - m        m
gamma    exp(eta)              2 (y / m - 1 - log(y / m))            y / m - 1    y / m
logistic 1 / (1 + exp(-eta))   -2 (y log m + (1 - y) log(1 - m))     y - m        m (1 - m)
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

from sosreg.regression.fitting.losses.loss import SmoothLoss

LARGEST_EXPONENT = 300.0  # a trial step may overshoot; its loss must then be huge, and still finite
FARTHEST_TARGET = 1e8  # from eta; the curvature of a hopeless row is raised so that its target lies no further
LEAST_CURVATURE = 1e-30  # of the largest; a row that is fitted perfectly keeps a weight that can be divided by


def _exp(exponent: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(exponent, LARGEST_EXPONENT))


def _kept_positive(curvatures: np.ndarray, scores: np.ndarray) -> np.ndarray:
    least = np.maximum(np.abs(scores) / FARTHEST_TARGET, LEAST_CURVATURE * (curvatures.max() or 1.0))
    return np.maximum(curvatures, least)


def _halfway_to_the_mean(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.add(y, np.average(y, weights=weights)) / 2


@dataclass(frozen=True)
class Poisson(SmoothLoss):
    name = "poisson"
    log_link = True

    @property
    def label(self) -> str:
        return "Poisson deviance"

    def check(self, y: np.ndarray) -> None:
        if y.min() < 0:
            raise ValueError(f"loss='poisson' needs y >= 0; got {y.min():g}. Drop those rows, or change `loss`.")
        if not y.any():
            raise ValueError("loss='poisson' needs some y above 0, but all are zero, so the rate has no logarithm.")

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return _exp(eta)

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.log(_halfway_to_the_mean(y, weights))

    def penalty_weight(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average(y, weights=weights))

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.maximum(2 * (xlogy(y, y) - y * eta - y + _exp(eta)), 0.0)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.subtract(y, _exp(eta))

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return _kept_positive(_exp(eta), self.scores(y, eta))


@dataclass(frozen=True)
class Gamma(SmoothLoss):
    name = "gamma"
    log_link = True

    @property
    def label(self) -> str:
        return "gamma deviance"

    def check(self, y: np.ndarray) -> None:
        if y.min() <= 0:
            raise ValueError(f"loss='gamma' needs y > 0; got {y.min():g}. Drop those rows, or use loss='poisson'.")

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return _exp(eta)

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.log(y)

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.maximum(2 * (self.scores(y, eta) - (np.log(y) - eta)), 0.0)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.expm1(np.minimum(np.log(y) - eta, LARGEST_EXPONENT))

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return _kept_positive(_exp(np.log(y) - eta), self.scores(y, eta))


@dataclass(frozen=True)
class Logistic(SmoothLoss):
    """For y of 0 or 1. It is twice the log loss, and eta is the log odds."""

    name = "logistic"

    @property
    def label(self) -> str:
        return "binomial deviance"

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.asarray(expit(eta))

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.asarray(logit(_halfway_to_the_mean(y, weights)))

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.asarray(2 * (y * np.logaddexp(0, -eta) + (1 - y) * np.logaddexp(0, eta)))

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.asarray(y * expit(-eta) - (1 - y) * expit(eta))

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return _kept_positive(expit(eta) * expit(-eta), self.scores(y, eta))
