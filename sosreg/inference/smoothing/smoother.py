"""The unconstrained fit under any smooth loss, and the law of its error.

The covariance of theta = M b has three parts:

    the sandwich          sampling error, under unequal noise and within clusters
    noise (M - M G M)     the mean squared bias of smoothing, under the priors
    selection             the spread of the fits over priors and penalties

Other losses than the squared error take Newton steps from the shaped fit, with the penalties weighed afresh at each.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.inference.smoothing.level_noise import level_noise
from sosreg.inference.smoothing.local import LocalProblem
from sosreg.inference.smoothing.posterior import ROUNDING, Posterior
from sosreg.inference.smoothing.sample import Sample
from sosreg.inference.smoothing.sandwich import Sandwich
from sosreg.limits import require_memory

MOST_STEPS = 8  # only separable classes need more, and they never settle
MOST_HALVINGS = 20
SETTLED = 0.25  # a step that moves eta by less than this many standard errors, in the mean, is the last
CLUSTER_ROUNDS = 2  # the first starts from a fit that follows the clusters, and so overstates their noise
FEWEST_DEGREES_OF_FREEDOM = 1.0


@dataclass(frozen=True)
class Fit:
    """theta, with an error that follows Student's law."""

    theta: np.ndarray
    sampling: np.ndarray  # the sandwich
    smoothing: np.ndarray  # the other two parts
    degrees_of_freedom: float
    level_noise: np.ndarray  # for each level of the fixed effects, the variance of a row of working weight 1

    @cached_property
    def covariance(self) -> np.ndarray:
        return np.asarray(self.sampling + self.smoothing)

    @cached_property
    def root(self) -> np.ndarray:
        """R, with R R' the covariance. It is the symmetric one, so that rounding cannot change the draws."""
        values, vectors = np.linalg.eigh(self.covariance)
        return np.asarray((vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T)


class Smoother:
    def __init__(self, sample: Sample) -> None:
        require_memory(
            120 * sample.size**2, f"Inference with {sample.size:,} coefficients", "Use fewer features or levels"
        )
        self.sample = sample
        self.problem, self.posterior = _settle(sample)
        spare = self.problem.equations.count - self.posterior.n_free
        if spare < 2:
            raise ValueError(
                f"The {len(sample)} rows are too few to tell the noise from a plane and the controls, which take "
                f"{len(sample) - spare:.0f} numbers. Add rows, or drop columns."
            )
        self._cluster_noise = 0.0 if sample.clusters is None else self._allow_for_clusters()

    def _allow_for_clusters(self) -> float:
        """Weigh the penalties again, if clusters make the fit noisier than independent rows would. Return that noise.

        Otherwise the fit would follow each cluster's own shock, as if many rows had confirmed it.
        """
        for _ in range(CLUSTER_ROUNDS):
            sandwich = Sandwich(self.problem, self.posterior.average().M, expected=None)
            least = self._noise_at(sandwich.eta, self._spare(sandwich))
            noise = max(self.posterior.apparent_noise(sandwich.covariance), least)
            self.posterior.weigh(noise)
        return noise

    def fit(self, relaxation: float, expected: np.ndarray | None = None) -> Fit:
        """The fit with every penalty divided by `relaxation`, which trades bias for variance.

        `expected` is a smooth estimate of each squared score: by default, the noise times the working weight.
        """
        problem, sample = self.problem, self.sample
        if expected is None:
            expected = problem.weights * (problem.equations.noise or self._noise_at(self.left_out, len(sample)))
        average = self.posterior.average(relaxation)
        M, G = average.M, problem.equations.G
        sandwich = Sandwich(problem, M, expected)
        spare = self._spare(sandwich)
        noise = max(self._noise_at(sandwich.eta, spare), self._cluster_noise)
        # Rows without noise leave residuals that understate the rounding of theta itself.
        rounding = ROUNDING * (sample.start.var() + ROUNDING * problem.origin**2) * problem.weights.mean() * M
        smoothing = noise * (M - M @ G @ M) + average.selection + rounding
        if sample.clusters is not None:
            spare = min(spare, sample.clusters.max())
        theta = M @ problem.equations.b
        return Fit(theta, sandwich.covariance, smoothing, float(spare), level_noise(problem, sandwich.eta, expected))

    def _spare(self, sandwich: Sandwich) -> float:
        """The residuals' degrees of freedom."""
        return max(self.problem.equations.count - float(sandwich.leverages.sum()), FEWEST_DEGREES_OF_FREEDOM)

    def _noise_at(self, eta: np.ndarray, spare: float) -> float:
        return _noise(self.sample, self.problem.scores(eta, slice(None)), self.problem.weights, spare)

    @cached_property
    def left_out(self) -> np.ndarray:
        """Each row's eta, with theta fitted to the rows outside its cluster."""
        sandwich = Sandwich(self.problem, self.posterior.average().M, expected=None)
        return np.asarray(sandwich.eta - sandwich.shifts)


def _noise(sample: Sample, scores: np.ndarray, working_weights: np.ndarray, spare: float) -> float:
    """The variance of a score over its working weight. As a ratio of sums, no unlikely row can dominate it."""
    curvature = np.mean(working_weights / sample.weights)
    return max(float(scores @ (scores / sample.weights) / curvature / spare), np.finfo(float).tiny ** 0.5)


def _settle(sample: Sample) -> tuple[LocalProblem, Posterior]:
    """The local problem at the unconstrained fit, and its posterior."""
    loss, eta = sample.loss, sample.start
    if not loss.needs_rows:  # its local problem is the same everywhere
        problem = LocalProblem.at(sample, eta, noise=None)
        return problem, Posterior(problem.equations, sample.blocks)

    spare = float(len(sample))
    for _ in range(MOST_STEPS):
        scores = sample.weights * loss.scores(sample.y, eta)
        noise = _noise(sample, scores, sample.weights * loss.curvatures(sample.y, eta), spare)
        problem = LocalProblem.at(sample, eta, noise)
        posterior = Posterior(problem.equations, sample.blocks)
        M = posterior.average().M
        used = float(np.vdot(M, problem.equations.G)) + problem.intercepts.count
        spare = max(len(sample) - used, FEWEST_DEGREES_OF_FREEDOM)
        step = problem.eta(M @ problem.equations.b) - eta
        if problem.weights @ step**2 <= SETTLED**2 * noise * used:
            break
        eta = _damped(sample, eta, step, allowance=noise * used)
    return problem, posterior


def _damped(sample: Sample, eta: np.ndarray, step: np.ndarray, allowance: float) -> np.ndarray:
    """The next eta. The penalties may give up as much loss as the allowance; a step that loses more has overshot."""
    limit = sample.weights @ sample.loss.values(sample.y, eta) + allowance
    for _ in range(MOST_HALVINGS):
        if sample.weights @ sample.loss.values(sample.y, eta + step) <= limit:
            break
        step = step / 2
    return np.asarray(eta + step)
