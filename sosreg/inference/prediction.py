"""Intervals for a new row's y: the smoother's value, plus quantiles of scaled out-of-fold residuals.

Each row's residual is that of the fit without it, or without its cluster. It is divided by

    sqrt(spread^2 + standard error^2),

where the spread too is fitted without the row. A new row takes the quantiles of these ratios, times its own such scale.
"""

from math import ceil, floor

import numpy as np

from sosreg.inference.noise import Noise
from sosreg.inference.points import Points, Smoothed
from sosreg.inference.subjects.subject import Rows

ROUNDING = 1e-9  # so that 39 rows are enough for a level of 0.95
SPARE_RANKS = 0.25  # a row that is left out has still helped to choose the penalties, so few rows look too quiet


class Predictions:
    def __init__(self, smoothed: Smoothed, noise: Noise) -> None:
        self._smoothed, self._noise = smoothed, noise
        rows = smoothed.subject.rows.take(noise.chosen)
        errors = np.concatenate([self._errors(points) for _, points in smoothed.visit(rows)])
        self._ratios = noise.residuals / np.hypot(noise.spread.left_out, errors)

    def _errors(self, points: Points) -> np.ndarray:
        """The standard errors of the smoother's values, on the scale of the residuals."""
        return points.standard_errors([points.linear_predictor()])[:, 0] * self._noise.link.first(points.eta)

    def _quantiles(self, level: float) -> np.ndarray:
        tail, count = (1 - level) / 2, len(self._ratios)
        needed = ceil(1 / tail - 1 - ROUNDING)
        if count < needed:
            raise ValueError(
                f"A prediction interval at level {level:g} needs the residuals of {needed:,} rows; it has {count:,}. "
                f"Lower `level` to {floor(1000 * (count - 1) / (count + 1)) / 1000:g}."
            )
        # Weibull's rule puts the k-th of n at k / (n + 1), which is the chance that a new one falls below it.
        tail -= SPARE_RANKS / (count + 1)
        return np.asarray(np.quantile(self._ratios, [tail, 1 - tail], method="weibull"))

    def interval(self, rows: Rows, weights: np.ndarray | None, level: float) -> tuple[np.ndarray, np.ndarray]:
        subject, noise, quantiles = self._smoothed.subject, self._noise, self._quantiles(level)
        ends = np.empty((2, len(rows)))
        for part, points in self._smoothed.visit(rows):
            columns = noise.columns(points.rows, None if weights is None else weights[part])
            scales = np.hypot(noise.spread.at(points.eta, columns), self._errors(points))
            ends[:, part] = noise.link.value(points.eta) + quantiles[:, None] * scales
        if subject.log_y:
            ends = subject.link.value(ends)
        elif subject.loss.log_link:
            ends = np.maximum(ends, 0.0)
        return ends[0], ends[1]
