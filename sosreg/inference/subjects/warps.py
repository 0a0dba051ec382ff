"""Smooth increasing maps of [-1, 1] onto itself that spread out crowded rows.

A polynomial on the range of a long-tailed feature spends its detail where there are few rows. One in

    w = asinh((z - centre) / width),  rescaled to [-1, 1],

spends it where there are many. The slope of w is a density for the rows, and the likeliest centre and width are taken.
"""

from dataclasses import dataclass

import numpy as np

WIDTHS = np.geomspace(1e-5, 1.0, 21)
CENTRES = np.linspace(0.0, 1.0, 11)  # as quantiles
FEWEST_VALUES = 12  # a polynomial can pass through fewer distinct values, however they are spaced
# In mean log density. Uniform rows gain nothing, normal ones up to 0.4, and lognormal ones over 1. Below this, a warp
# widens intervals by more than it adds to their coverage.
LEAST_GAIN = 0.5
QUANTILES = 100  # these stand in for the distinct values


@dataclass(frozen=True)
class Warp:
    centre: float
    width: float

    @classmethod
    def of(cls, z: np.ndarray) -> "Warp | None":
        """The warp for a feature's distinct values in the unit box, if they are uneven enough to need one."""
        if len(z) < FEWEST_VALUES:
            return None
        points = np.quantile(z, (np.arange(QUANTILES) + 0.5) / QUANTILES)
        centres, widths = (each.ravel() for each in np.meshgrid(np.quantile(points, CENTRES), WIDTHS))
        spans = np.arcsinh((1 - centres) / widths) + np.arcsinh((1 + centres) / widths)
        gains = np.log(2 / spans) - np.log(np.hypot(points[:, None] - centres, widths)).mean(axis=0)
        best = gains.argmax()
        return cls(float(centres[best]), float(widths[best])) if gains[best] > LEAST_GAIN else None

    def _ends(self) -> tuple[float, float]:
        low, high = np.arcsinh((np.array([-1.0, 1.0]) - self.centre) / self.width)
        return low, high

    def value(self, z: np.ndarray) -> np.ndarray:
        low, high = self._ends()
        return np.asarray(2 * (np.arcsinh((z - self.centre) / self.width) - low) / (high - low) - 1)

    def first(self, z: np.ndarray) -> np.ndarray:
        low, high = self._ends()
        return np.asarray(2 / (high - low) / np.hypot(z - self.centre, self.width))

    def second(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(-self.first(z) * (z - self.centre) / ((z - self.centre) ** 2 + self.width**2))
