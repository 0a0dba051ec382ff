"""A penalty for each term, by MacKay's updates of the marginal likelihood.

Term t's coefficients have the prior N(0, tau_t V_t), and n rows have the dispersion phi. The fit then minimises the
mean loss plus  sum_t alpha_t theta_t' V_t^-1 theta_t,  with alpha_t = phi / (n tau_t). With A the matrix of its normal
equations, the term has  gamma_t = size_t - alpha_t trace(V_t^-1 (A^-1)_tt)  degrees of freedom, and the update is

    tau_t = (theta_t' V_t^-1 theta_t + nu * median) / (gamma_t + nu).

With nu = 0 its fixed point maximises the marginal likelihood. The median is that of the other terms' own estimates,
main effects and interactions apart; it steadies terms of which the rows say little.

Both theta' V^-1 theta and gamma are sums over coefficients. In them, one that rests on m rows has the vote
(1 - 1 / m)^2. Otherwise a single outlier in a rare level would loosen its term's penalty until it was fitted.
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
LEAST_VOTE = 0.03  # of a coefficient that rests on one row; a column of nothing but such levels still has a say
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
    def determined(self) -> np.ndarray:
        """gamma: the share of each coefficient, but the constant, that the rows determine."""
        shrunk = self.ridge * np.einsum("ij,ij->j", self.whitening, self.whitening)
        return np.asarray(np.maximum(1 - shrunk[1:], 0.0))

    @property
    def freedoms(self) -> np.ndarray:
        """Each term's degrees of freedom."""
        return self.products.by_term(self.determined)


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
        left = max(self.n_distinct - 1 - posterior.determined.sum(), np.finfo(float).eps)
        left *= -np.expm1(-left / FEW_FREEDOMS)
        flat = max(equations.constant, TINY) / max(self.n_distinct - 1, 1)
        return float(self.factor * min(squared_error / left, flat) * self.n_distinct / self.count)


def updated_alphas(posterior: Posterior, noise: Noise, supports: np.ndarray) -> np.ndarray:
    """One of MacKay's updates. `supports` are the numbers of rows on which the coefficients rest."""
    products = posterior.products
    votes = np.maximum((1 - 1 / np.maximum(supports[1:], 1)) ** 2, LEAST_VOTE)
    theta = posterior.coefficients[1:]
    # Coefficients that sum to 0 all shift with one far level, so they are measured from their mean by votes.
    sums_to_zero = np.array([term.sums_to_zero for term in products.terms])
    means = np.where(sums_to_zero, products.by_term(votes * theta) / products.by_term(votes), 0.0)
    theta = theta - means[products.owners]
    sizes = products.by_term(votes * theta**2 / products.variances)
    freedoms = products.by_term(votes * posterior.determined)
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
