"""The least squares problem that stands in for the loss near one value of eta. For the squared error it is exact.

A row of weight w has the working weight W = w curvature, and the score s = w score. Its target z = eta + s / W is
never formed, only W z, because the curvature may all but vanish.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from sosreg.inference.smoothing.intercepts import Intercepts
from sosreg.inference.smoothing.posterior import NormalEquations
from sosreg.inference.smoothing.sample import Index, Sample
from sosreg.limits import require_memory
from sosreg.polynomials.chebyshev import chunks


@dataclass(frozen=True)
class LocalProblem:
    sample: Sample
    origin: float  # taken from eta, so that squares do not cancel
    weights: np.ndarray  # W
    pull: np.ndarray  # W (z - origin)
    intercepts: Intercepts
    equations: NormalEquations

    @classmethod
    def at(cls, sample: Sample, eta: np.ndarray, noise: float | None) -> "LocalProblem":
        """The problem near eta. With `noise` None, the residuals of z are to tell the noise."""
        weights = sample.weights * sample.loss.curvatures(sample.y, eta)
        scores = sample.weights * sample.loss.scores(sample.y, eta)
        origin = float((weights @ eta + scores.sum()) / weights.sum())
        pull = weights * (eta - origin) + scores

        G, b, totals = _sums(sample, weights, pull)
        sizes = G.diagonal().copy()
        intercepts = Intercepts(sample.levels, weights, totals)
        by_levels = totals.T @ intercepts.fits
        squares = float(pull @ (pull / weights) - by_levels[-1, -1])
        equations = NormalEquations(
            G - by_levels[:-1, :-1], b - by_levels[:-1, -1], squares, len(sample) - intercepts.count, sizes, noise
        )
        return cls(sample, origin, weights, pull, intercepts, equations)

    @cached_property
    def taken_by_intercepts(self) -> np.ndarray:
        """Each row's leverage on the fixed effects: the share of its noise that they take."""
        return np.asarray(self.weights * self.intercepts.variances(self.sample.places(slice(None))))

    def design(self, index: Index) -> np.ndarray:
        """Some rows of the design, without the fixed effects."""
        return self.intercepts.take_out(self.sample.design(index), self.sample.places(index))

    def offsets(self, places: np.ndarray) -> np.ndarray:
        """The part of eta that does not depend on theta."""
        return self.origin + self.intercepts.offsets(places)

    def eta(self, theta: np.ndarray) -> np.ndarray:
        """The linear predictor at all rows."""
        eta = np.empty(len(self.sample))
        for part in chunks(len(eta), self.sample.size):
            eta[part] = self.design(part) @ theta + self.offsets(self.sample.places(part))
        return eta

    def scores(self, eta: np.ndarray, index: Index) -> np.ndarray:
        """The rows' W (z - eta)."""
        return np.asarray(self.pull[index] - self.weights[index] * (eta - self.origin))


def _sums(sample: Sample, weights: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """B' W B, B' W z, and each level's sums of W B and W z."""
    n_levels = sum(sample.levels.sizes) if sample.levels else 0
    require_memory(24 * n_levels * sample.size, f"Inference with {n_levels:,} levels of fixed effects", "Use fewer")
    G = np.zeros((sample.size, sample.size))
    b = np.zeros(sample.size)
    totals = np.zeros((n_levels, sample.size + 1))
    for part in chunks(len(sample), sample.size):
        B = sample.design(part)
        rooted = B * np.sqrt(weights[part])[:, None]
        G += rooted.T @ rooted
        b += pull[part] @ B
        for places in sample.places(part).T:
            present, codes = np.unique(places, return_inverse=True)
            weighted = sp.csr_array((weights[part], (codes, np.arange(len(codes)))))
            totals[present, :-1] += weighted @ B
            totals[present, -1] += np.bincount(codes, pull[part])
    return G, b, totals
