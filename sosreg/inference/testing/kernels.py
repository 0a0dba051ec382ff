"""Local averages of the basis, under products of Beta densities on a region.

In each feature, with t in [0, 1] across the region, the density is proportional to

    t^(order + sharpness c) (1 - t)^(order + sharpness (1 - c)),

which peaks near the centre c. It vanishes at both ends to the order of the derivative that is averaged. So by parts the
average depends only on the function's values, and not on the derivatives at the edges, which rows fix worst.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import leggauss

SHARPNESSES = (4, 16, 64)  # from a third of the region to a tenth of it; one more kernel spans it all
NODES = 100  # of Gauss's rule. Its weights are positive, so an average keeps a shape however inexact the rule is


@lru_cache(maxsize=1)
def _rule() -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = leggauss(NODES)
    return (1 + nodes) / 2, weights


@dataclass(frozen=True)
class Kernels:
    """Densities on the region [lower, upper] of the basis's unit box. The first spans all of it."""

    lower: np.ndarray
    upper: np.ndarray
    centres: np.ndarray  # (kernels, features), from 0 to 1
    sharpnesses: np.ndarray
    sources: np.ndarray  # the point at which each is centred; -1 for none
    order: int
    _quadratures: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def around(cls, points: np.ndarray, chosen: np.ndarray, region: np.ndarray, order: int) -> "Kernels":
        """Kernels of each sharpness at the chosen points, which are first moved into the region."""
        lower, upper = region
        sources = np.tile(chosen, len(SHARPNESSES))
        centres = np.clip((points[sources] - lower) / np.where(upper > lower, upper - lower, 1.0), 0.0, 1.0)
        return cls(
            lower,
            upper,
            centres=np.vstack([np.full(len(lower), 0.5), centres]),
            sharpnesses=np.concatenate([[0], np.repeat(SHARPNESSES, len(chosen))]),
            sources=np.concatenate([[-1], sources]),
            order=order,
        )

    def places(self) -> np.ndarray:
        """Each density's mean, in the unit box."""
        sharpnesses = self.sharpnesses[:, None]
        shares = (1 + self.order + sharpnesses * self.centres) / (2 + 2 * self.order + sharpnesses)
        return np.asarray(self.lower + shares * (self.upper - self.lower))

    def quadrature(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """Points along one feature, and each density's weights on them."""
        if axis not in self._quadratures:
            t, weights = _rule()
            rising = (self.sharpnesses * self.centres[:, axis])[:, None]
            falling = self.sharpnesses[:, None] - rising
            masses = weights * np.exp((self.order + rising) * np.log(t) + (self.order + falling) * np.log1p(-t))
            z = self.lower[axis] + t * (self.upper[axis] - self.lower[axis])
            self._quadratures[axis] = z, masses / masses.sum(axis=1, keepdims=True)
        return self._quadratures[axis]
