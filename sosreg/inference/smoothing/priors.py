"""One block of coefficients, averaged over several priors and all penalties.

The data give the normal equations G theta = b. A prior is theta = R u, with u ~ N(0, noise / lambda). With
R' G R = U diag(g) U' and W = R U, the fit at one penalty, and its marginal likelihood, are

    theta = W diag(1 / (g + lambda)) W' b,        prod (1 + g / lambda)^(-1/2) likelihood(b' theta).

So one decomposition serves every lambda. Each prior's penalties get a mass that is uniform in the effective degrees
of freedom, sum g / (g + lambda).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

# From a fit that rounding alone limits to one that is all but zero, as shares of the greatest g.
PENALTIES = np.logspace(-11, 2, 53)
NEGLIGIBLE = 1e-14  # a prior that is less probable than this is left out of the average

LogLikelihood = Callable[[np.ndarray], np.ndarray]  # of the sum of squares that a fit explains, b' theta


@dataclass(frozen=True)
class Spectrum:
    """One prior, in the coordinates that make both it and G diagonal."""

    W: np.ndarray
    g: np.ndarray

    @classmethod
    def of(cls, G: np.ndarray, root: np.ndarray) -> "Spectrum":
        g, U = np.linalg.eigh(root.T @ G @ root)
        return cls(root @ U, np.maximum(g, 0.0))

    def shrinkage(self, penalties: np.ndarray) -> np.ndarray:
        """1 / (g + lambda), with a row for each penalty."""
        return 1 / (self.g + penalties[:, None])


@dataclass(frozen=True)
class Mixture:
    """The posterior probability of each prior and penalty. Both arrays have shape (priors, penalties)."""

    penalties: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, spectra: Sequence[Spectrum], b: np.ndarray, log_likelihood: LogLikelihood) -> "Mixture":
        penalties = np.array([spectrum.g[-1] * PENALTIES for spectrum in spectra])
        log_posterior = np.empty_like(penalties)
        for i, spectrum in enumerate(spectra):
            shrinkage = spectrum.shrinkage(penalties[i])
            shrunk = penalties[i][:, None] * shrinkage  # the share of each coordinate that the penalty takes
            mass = (spectrum.g * shrinkage * shrunk).sum(axis=1)
            explained = shrinkage @ (b @ spectrum.W) ** 2
            log_posterior[i] = np.log(mass / mass.sum()) + np.log(shrunk).sum(axis=1) / 2 + log_likelihood(explained)
        return cls(penalties, softmax(log_posterior))

    def relaxed(self, factor: float) -> "Mixture":
        """The same probabilities, with every penalty divided by the factor, down to the least one."""
        return Mixture(np.maximum(self.penalties / factor, self.penalties[:, :1]), self.probabilities)

    def average(self, spectra: Sequence[Spectrum], b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix M for which M b is the mean of the fits, and the covariance of the fits about that mean."""
        M = np.zeros((len(b), len(b)))
        fits, chances = [], []
        for spectrum, penalties, probabilities in zip(spectra, self.penalties, self.probabilities):
            if probabilities.sum() < NEGLIGIBLE:
                continue
            W, shrinkage = spectrum.W, spectrum.shrinkage(penalties)
            M += (W * (probabilities @ shrinkage)) @ W.T
            fits.append((shrinkage * (b @ W)) @ W.T)
            chances.append(probabilities)
        deviations = np.vstack(fits) - M @ b
        return M, (deviations.T * np.concatenate(chances)) @ deviations
