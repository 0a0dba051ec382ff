"""Intervals for quantities at many rows: estimate +- critical value x standard error.

The critical value is Student's, or for a simultaneous band the quantile of the greatest |error| / standard error over
all the quantities, in draws of the error from its multivariate Student law.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from sosreg.inference.points import Points, Quantity, Smoothed, follow_eta
from sosreg.inference.smoothing.smoother import Fit
from sosreg.inference.subjects.subject import Rows

DRAWS = 1000  # at a level of 95%, the critical value is then right to about 2%
TAIL_DRAWS = 20  # a higher level gets enough draws for this many to lie beyond it
MOST_DRAWS = 20_000

Chooser = Callable[[Points], list[Quantity]]


def student(fit: Fit, level: float) -> float:
    """The critical value of one interval."""
    return float(stdtrit(fit.degrees_of_freedom, (1 + level) / 2))


def student_scales(fit: Fit, count: int, rng: np.random.Generator) -> np.ndarray:
    """Factors that turn normal draws into Student's."""
    return np.sqrt(fit.degrees_of_freedom / rng.chisquare(fit.degrees_of_freedom, count))


class _Greatest:
    """For each draw of the error, the greatest |error| / standard error so far."""

    def __init__(self, fit: Fit, level: float, rng: np.random.Generator) -> None:
        count = max(DRAWS, round(TAIL_DRAWS / (1 - level)))
        if count > MOST_DRAWS:
            raise ValueError(f"A simultaneous band needs level <= {1 - TAIL_DRAWS / MOST_DRAWS:g}; got {level}.")
        self._fit, self._level, self._rng = fit, level, rng
        self._of_theta = fit.root @ rng.standard_normal((len(fit.theta), count))
        self._scales = student_scales(fit, count, rng)
        self._greatest = np.zeros(count)

    def add(self, points: Points, quantities: list[Quantity], errors: np.ndarray) -> None:
        factors = np.divide(1.0, errors, out=np.zeros_like(errors), where=errors > 0)
        standardised = [quantity.scaled(column) for quantity, column in zip(quantities, factors.T)]
        for first in range(0, len(self._greatest), DRAWS):
            of_theta, greatest = self._of_theta[:, first : first + DRAWS], self._greatest[first : first + DRAWS]
            of_eta = self._eta_errors(points, of_theta) if follow_eta(quantities) else np.empty(0)
            for quantity in standardised:
                draws = quantity.changes(of_theta, of_eta)
                np.maximum(greatest, np.abs(draws, out=draws).max(axis=0), out=greatest)

    def _eta_errors(self, points: Points, of_theta: np.ndarray) -> np.ndarray:
        of_eta = points.design @ of_theta
        if points.places.size:  # rows with the same levels share their intercepts' error
            distinct, which = np.unique(points.places, axis=0, return_inverse=True)
            shared = self._rng.standard_normal((len(distinct), of_theta.shape[1]))
            of_eta += points.intercept_errors[:, None] * shared[which.ravel()]
        return np.asarray(of_eta)

    def critical_value(self) -> float:
        simulated = float(np.quantile(self._greatest * self._scales, self._level))
        return max(simulated, student(self._fit, self._level))


def band(
    smoothed: Smoothed, rows: Rows, choose: Chooser, level: float, rng: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends, of shape (rows, quantities). With `rng`, they hold for all at once."""
    greatest = None if rng is None else _Greatest(smoothed.fit, level, rng)
    estimates, errors = [], []
    for _, points in smoothed.visit(rows):
        quantities = choose(points)
        estimates.append(np.column_stack([quantity.values for quantity in quantities]))
        errors.append(points.standard_errors(quantities))
        if greatest is not None:
            greatest.add(points, quantities, errors[-1])
    critical = student(smoothed.fit, level) if greatest is None else greatest.critical_value()
    centres, margins = np.vstack(estimates), critical * np.vstack(errors)
    return centres - margins, centres + margins
