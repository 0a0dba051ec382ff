"""The least squares problems whose marginal likelihoods guide a search.

Under the squared error there is one: the fit without its shapes. Any other loss adds its weighted least squares model
around a pilot fit, which sees through outliers, and sees a quantile bend where the mean does not. That model alone
would miss curves in a short table with unequal noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosreg.polynomials import Box
from sosreg.regression.fitting.losses import Loss
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.selection.penalties import Guide, Likelihood
from sosreg.regression.tables.table import Columns, Table

PILOTS = 5  # the most pilot fits; one or two are the rule, and more are needed only among gross outliers
SETTLED = 3.0  # a pilot serves if the penalty that it leads to is within this factor of its own
INFLATED = 2.0  # times the noise in the scores: working targets with more have been thrown far by outliers
CONTACT = 0.02  # of the median residual: a quantile's fit passes through a row that is nearer


def guide_for(
    spec: Specification, columns: Columns, rows: Table, box: Box, degrees: Sequence[int], n_observations: int
) -> Guide:
    degrees = [max(degree, 1) for degree in degrees]
    summary = spec.summarise(columns, rows, box, max(degrees))
    plain = Likelihood(summary, n_observations)
    if not spec.loss.needs_rows or max(degrees) == 1:
        return Guide((plain,))

    scaled, y = spec.scaled(columns, rows), spec.targets(rows)
    shares = np.full(len(y), 1 / len(y)) if rows.weights is None else rows.weights / rows.weights.sum()
    penalty_weight = spec.loss.penalty_weight(y, rows.weights)
    pilot = plain.likeliest(degrees)
    for _ in range(PILOTS):
        problem = Problem(replace(spec, shapes=()), columns, summary, pilot.degree, rows)
        eta = problem.estimate(pilot.alpha, roughly=True).linear_predictor(rows, "polynomial")
        targets, weights = _working_rows(problem.loss, y, eta, shares)
        unit = float(weights.sum()) / penalty_weight
        reweighted = summary.reweighted(replace(scaled, y=targets, weights=weights), summary.degree)
        working = Likelihood(reweighted, n_observations, unit)
        earlier, pilot = pilot, working.likeliest(degrees)
        if earlier.alpha / SETTLED <= pilot.alpha <= earlier.alpha * SETTLED:
            break
    plain.unit = unit
    return Guide((plain, working))


def _working_rows(loss: Loss, y: np.ndarray, eta: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and weights that stand in for the loss near eta, and whose residuals show the noise in a fit."""
    if loss.has_row_slacks:
        return _without_contacts(loss, y, eta, shares)
    targets, curvatures = loss.working(y, eta)
    scores = curvatures * (targets - eta)
    mean_curvature = shares @ curvatures
    if shares @ (scores**2 / curvatures) > INFLATED * (shares @ scores**2) / mean_curvature:
        return eta + scores / mean_curvature, shares * mean_curvature
    return targets, shares * curvatures


def _without_contacts(loss: Loss, y: np.ndarray, eta: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for a quantile. Its fit passes through some rows, which would feign a great density at the quantile."""
    distances = np.abs(y - eta)
    is_apart = distances >= CONTACT * np.median(distances)
    targets = eta.copy()
    targets[is_apart], curvatures = loss.working(y[is_apart], eta[is_apart])
    return targets, shares * curvatures.mean()
