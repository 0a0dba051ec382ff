"""A penalty for each term, by MacKay's updates of the marginal likelihood.

Term t's coefficients have the prior N(0, tau_t V_t), and n rows have the dispersion phi. The fit then minimises the
mean loss plus  sum_t alpha_t theta_t' V_t^-1 theta_t,  with alpha_t = phi / (n tau_t). With A the matrix of its normal
equations, the term has  gamma_t = size_t - alpha_t trace(V_t^-1 (A^-1)_tt)  degrees of freedom, and the update is

    tau_t = (theta_t' V_t^-1 theta_t + nu * median) / (gamma_t + nu).

With nu = 0 its fixed point maximises the marginal likelihood. The median is that of the other terms' own estimates,
main effects and interactions apart; it steadies terms of which the rows say little.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sosreg.additive.design import Equations
from sosreg.additive.terms import Products

POOLING = 1.0  # nu, in degrees of freedom
# The range of alpha, over the mean curvature of the loss. The least keeps exact data well posed, and the greatest
# switches a term off.
LEAST_ALPHA = 1e-11
GREATEST_ALPHA = 1e2
# A fit that leaves about this few degrees of freedom has them discounted. With more coefficients than rows, the
# estimate of the noise could otherwise fall to 0, and the fit interpolate.
FEW_FREEDOMS = 3.0
TINY = 1e-200  # for 0 / 0, when y is constant


class Posterior:
    """The penalised fit without shapes, and its covariance up to a factor."""

    def __init__(self, equations: Equations, products: Products, alphas: np.ndarray) -> None:
        self.equations, self.products = equations, products
        self.alphas = np.maximum(alphas, LEAST_ALPHA * equations.gram[0, 0])
        self.ridge = products.ridge(self.alphas)
        matrix = equations.gram.copy()
        matrix.flat[:: len(matrix) + 1] += self.ridge
        self._factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise ValueError("The rows do not determine all coefficients. Raise `alpha`, or leave it at None.")
        self.coefficients = equations.origin + lapack.dpotrs(self._factor, equations.moments, lower=True)[0]

    @cached_property
    def whitening(self) -> np.ndarray:
        """W, for which W'W is the inverse of the normal matrix."""
        return np.asarray(lapack.dtrtri(self._factor, lower=True)[0])

    @cached_property
    def freedoms(self) -> np.ndarray:
        """Each term's degrees of freedom."""
        shrunk = self.ridge * np.einsum("ij,ij->j", self.whitening, self.whitening)
        return self._by_term(np.maximum(1 - shrunk[1:], 0.0))

    @property
    def sizes(self) -> np.ndarray:
        """Each term's theta' V^-1 theta."""
        return self._by_term(self.coefficients[1:] ** 2 / self.products.variances)

    def _by_term(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.products.owners, values, minlength=len(self.alphas))


@dataclass(frozen=True)
class Noise:
    """How the dispersion follows from a fit's sum of squared errors."""

    count: float  # n
    n_distinct: float  # a repeated row is no evidence against a fit that passes through every row
    known: float | None  # the dispersion, if the loss fixes it
    factor: float  # from the local model's squared error to the variance of the scores over their curvature

    def per_row(self, posterior: Posterior) -> float:
        """phi / n."""
        if self.known is not None:
            return self.known / self.count
        equations = posterior.equations
        squared_error = max(equations.value(posterior.coefficients), np.finfo(float).eps * equations.constant, TINY)
        left = max(self.n_distinct - 1 - posterior.freedoms.sum(), np.finfo(float).eps)
        left *= -np.expm1(-left / FEW_FREEDOMS)
        flat = max(equations.constant, TINY) / max(self.n_distinct - 1, 1)
        return float(self.factor * min(squared_error / left, flat) * self.n_distinct / self.count)


def updated_alphas(posterior: Posterior, noise: Noise) -> np.ndarray:
    """One of MacKay's updates."""
    sizes, freedoms = posterior.sizes, posterior.freedoms
    own = sizes / np.maximum(freedoms, np.finfo(float).eps)
    medians = np.zeros(len(own))
    is_interaction = np.array([term.is_interaction for term in posterior.products.terms], dtype=bool)
    for group in is_interaction, ~is_interaction:
        ranked = np.sort(own[group])
        if len(ranked):
            medians[group] = (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
    variances = (sizes + POOLING * medians) / (freedoms + POOLING)
    return bounded(noise.per_row(posterior), variances, posterior.equations)


def bounded(noise_per_row: float, variances: np.ndarray, equations: Equations) -> np.ndarray:
    """The alphas of some prior variances, up to the greatest."""
    least_variance = noise_per_row / (GREATEST_ALPHA * equations.gram[0, 0])
    return np.asarray(noise_per_row / np.maximum(variances, least_variance))
