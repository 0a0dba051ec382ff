"""Huber's loss of the residual r = y - eta:  r^2 up to a threshold d,  and 2 d |r| - d^2 beyond it.

The threshold is 1.345 times a robust scale of the fit's own residuals, median |r| / 0.6745, so the fit and the
threshold are found together.
"""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from sosreg.regression.fitting.losses.loss import SmoothLoss

EFFICIENT = 1.345  # standard deviations; under normal noise the fit is then 95% as efficient as least squares
NORMAL_MEDIAN = 0.6745  # of |r|, for standard normal r
SETTLED = 1e-3  # a threshold that would change by less than this share is kept
LEAST_THRESHOLD = 1e-3  # of y's own robust scale; without it, fitting half the rows exactly would leave no loss at all
OUTER_CURVATURE = 0.05  # of d / |r|: the true curvature beyond the threshold is 0, which could leave a step unbounded
FARTHEST = 1e3  # thresholds; a residual beyond this counts as no larger in the curvature, so its target stays near
FAR = 10.0  # robust scales from the median; the first guess is cut off there, so that outliers do not set its units


def _median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """The median, with a weight counting as so many repeats."""
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    low = np.searchsorted(totals, totals[-1] / 2, side="left")
    high = np.searchsorted(totals, totals[-1] / 2, side="right")
    return float(values[order[[low, high]]].mean())


def _robust_scale(y: np.ndarray, weights: np.ndarray | None) -> float:
    """The scale of y from its median deviation, among the rows that deviate; 1 if none does."""
    deviations = np.abs(y - _median(y, weights))
    deviates = deviations > 0
    if not deviates.any():
        return 1.0
    return _median(deviations[deviates], None if weights is None else weights[deviates]) / NORMAL_MEDIAN


@dataclass(frozen=True)
class Huber(SmoothLoss):
    threshold: float = inf  # until it is tuned

    name = "huber"

    @property
    def label(self) -> str:
        return f"Huber loss (threshold {self.threshold:.6g})" if self.threshold < inf else "Huber loss"

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        middle, reach = _median(y, weights), FAR * _robust_scale(y, weights)
        return np.clip(y, middle - reach, middle + reach)

    def tuned(self, y: np.ndarray, eta: np.ndarray, weights: np.ndarray | None) -> Self:
        scale = _median(np.abs(y - eta), weights) / NORMAL_MEDIAN
        threshold = max(EFFICIENT * scale, LEAST_THRESHOLD * _robust_scale(y, weights))
        if abs(self.threshold - threshold) <= SETTLED * threshold:
            return self
        return replace(self, threshold=threshold)

    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        clipped = self.scores(y, eta)
        return np.asarray(clipped * (2 * (y - eta) - clipped))

    def validation_values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """The absolute error, since each candidate has a threshold of its own."""
        return np.abs(y - eta)

    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.clip(y - eta, -self.threshold, self.threshold)

    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        sizes = np.abs(y - eta)
        distances = np.clip(sizes / self.threshold, 1.0, FARTHEST)
        return np.where(sizes > self.threshold, OUTER_CURVATURE / distances, 1.0)
