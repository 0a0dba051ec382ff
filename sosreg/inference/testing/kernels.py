"""Local averages of the basis, under products of Beta densities on a region.

In each feature, with t in [0, 1] across the region, the density is proportional to

    t^(order + sharpness c) (1 - t)^(order + sharpness (1 - c)),

which peaks near the centre c. It vanishes at both ends to the order of the derivative that is averaged. So by parts the
average depends only on the function's values, and not on the derivatives at the edges, which rows fix worst.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.legendre import leggauss

from sosreg.polynomials import Basis

SHARPNESSES = (4, 16, 64)  # from a third of the region to a tenth of it; one more kernel spans it all
NODES = 64  # of Gauss's rule: nearly exact for a density of degree 68 times a basis of degree 44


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

    @classmethod
    def around(cls, points: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> "Kernels":
        """Kernels of each sharpness, at each of the points, moved into the region."""
        centres = np.clip((points - lower) / np.where(upper > lower, upper - lower, 1.0), 0.0, 1.0)
        sources = np.tile(np.arange(len(points)), len(SHARPNESSES))
        return cls(
            lower,
            upper,
            np.vstack([np.full(len(lower), 0.5), centres[sources]]),
            np.concatenate([[0], np.repeat(SHARPNESSES, len(points))]),
            np.concatenate([[-1], sources]),
        )

    def places(self, order: int) -> np.ndarray:
        """Each density's mean, in the unit box."""
        sharpnesses = self.sharpnesses[:, None]
        shares = (1 + order + sharpnesses * self.centres) / (2 + 2 * order + sharpnesses)
        return np.asarray(self.lower + shares * (self.upper - self.lower))

    def averages(self, basis: Basis, order: int) -> np.ndarray:
        """The mean of each basis function under each density, of shape (kernels, size)."""
        t, weights = _rule()
        averages = np.ones((len(self.centres), basis.size))
        for axis, powers in enumerate(basis.exponents.T):
            rising = (self.sharpnesses * self.centres[:, axis])[:, None]
            falling = self.sharpnesses[:, None] - rising
            densities = weights * np.exp((order + rising) * np.log(t) + (order + falling) * np.log1p(-t))
            z = self.lower[axis] + t * (self.upper[axis] - self.lower[axis])
            means = densities @ chebvander(z, powers.max()) / densities.sum(axis=1, keepdims=True)
            used = np.flatnonzero(powers)
            averages[:, used] *= means[:, powers[used]]
        return averages
