"""The fit without shapes, on which penalties and interactions are chosen.

A loss that is not quadratic takes damped Newton steps, and the penalties are updated on each step's local model.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sosreg.additive.design import Design, Sample
from sosreg.additive.search.evidence import TINY, Noise, Posterior, bounded, updated_alphas
from sosreg.additive.search.interactions import Choice, Residuals
from sosreg.additive.terms import Term
from sosreg.regression.fitting.losses import SmoothLoss
from sosreg.regression.fitting.newton import Iterate, LocalModel, local_model, promised_fall, search_line

FIRST_ALPHA = 5.0  # in rows: a term starts with a prior as strong as this many
UPDATES_A_STEP = 2  # of the penalties, between Newton steps
MOST_STEPS = 25  # separable classes never settle: each update loosens the penalty, and the next step grows the fit
SETTLED = 1.0  # a step that promises less than this, in units of the dispersion, ends the descent

GivenAlpha = Callable[[Term], float | None]  # the user's penalty for a term, if there is one


class Smoother:
    """A fit that grows: `point` is its iterate, and `alphas` are its penalties."""

    # Each step of `settle` sets these.
    model: LocalModel
    posterior: Posterior  # the fit to that model
    _noise: Noise

    def __init__(self, sample: Sample, terms: Sequence[Term], loss: SmoothLoss, dispersion: float | None) -> None:
        self.design, self.loss, self.dispersion = Design(sample, terms), loss, dispersion
        flat = np.zeros(self.design.products.size)
        flat[0] = sample.shares @ loss.start(sample.y, sample.shares)
        self.point = Iterate(flat, np.full(len(sample), flat[0]))
        tuned = loss.tuned(sample.y, self.point.eta, sample.shares)
        curvature = sample.shares @ tuned.curvatures(sample.y, self.point.eta)
        self.alphas = np.full(len(terms), FIRST_ALPHA * curvature / sample.count)

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.design.products.terms

    @property
    def noise_per_row(self) -> float:
        """phi / n, in the present fit."""
        return self._noise.per_row(self.posterior)

    def add(self, choices: Sequence[Choice]) -> None:
        """Take more terms, with coefficients of 0."""
        variances = np.array([choice.variance for choice in choices])
        alphas = bounded(self.noise_per_row, variances, self.posterior.equations)
        self.alphas = np.concatenate([self.alphas, alphas])
        self.design = Design(self.design.sample, [*self.terms, *(choice.term for choice in choices)])
        padding = np.zeros(self.design.products.size - len(self.point.x))
        self.point = Iterate(np.concatenate([self.point.x, padding]), self.point.eta)

    def move_to(self, sample: Sample) -> None:
        """Go on with other rows."""
        self.alphas = self.alphas * self.design.sample.count / sample.count
        self.design = Design(sample, self.terms)
        self.point = Iterate(self.point.x, self.design.predict(self.point.x))

    def settle(self, n_updates: int, given: GivenAlpha) -> None:
        """Update the penalties at least this often, and descend until the fit has settled."""
        if not self.loss.needs_rows:  # the local model is the loss itself
            self._step(n_updates, given)
            return
        for step in range(1, MOST_STEPS + 1):
            fall = self._step(UPDATES_A_STEP, given)
            if fall < SETTLED * self.noise_per_row and step * UPDATES_A_STEP >= n_updates:
                return

    def _step(self, n_updates: int, given: GivenAlpha) -> float:
        """One step of Newton's method. Returns the fall that it promised."""
        sample, products, point = self.design.sample, self.design.products, self.point
        self.loss = self.loss.tuned(sample.y, point.eta, sample.shares)
        self.model = model = local_model(self.loss, sample.y, sample.shares, point.eta)
        equations = self.design.equations(model)

        score_variance = sample.shares @ self.loss.scores(sample.y, point.eta) ** 2 / model.weights.sum()
        squared_error = model.weights @ (model.target - point.eta) ** 2
        factor = (score_variance + TINY) / (squared_error + TINY)
        self._noise = Noise(sample.count, sample.n_distinct, self.dispersion, factor)

        fixed = np.array([given(term) for term in self.terms], dtype=float)
        is_free = np.isnan(fixed)
        self.posterior = Posterior(equations, products, np.where(is_free, self.alphas, fixed))
        for _ in range(n_updates if is_free.any() else 0):
            alphas = updated_alphas(self.posterior, self._noise, self.design.supports)
            self.posterior = Posterior(equations, products, np.where(is_free, alphas, fixed))
        self.alphas = self.posterior.alphas

        def penalty(coefficients: np.ndarray) -> float:
            return float(self.posterior.ridge @ coefficients**2)

        goal = Iterate(self.posterior.coefficients, self.design.predict(self.posterior.coefficients))
        fall = promised_fall(model, penalty, point, goal)
        self.point = search_line(self.loss, sample.y, sample.shares, penalty, (point, goal), fall)
        return fall

    def residuals(self) -> Residuals:
        """Those of the posterior's fit to the local model."""
        sample, model = self.design.sample, self.model
        errors = model.target - self.design.predict(self.posterior.coefficients)
        variances = sample.shares * self.loss.scores(sample.y, self.point.eta) ** 2
        return Residuals(model.weights, model.weights * errors, variances, self.noise_per_row)
