"""The least t statistic among the contrasts, and its p-value.

The least favourable truth has every contrast at 0. But one whose statistic t is well above 0 is unlikely to give the
least, so in the simulation it is raised by t - SLACK. That keeps the power where a shape is in doubt only in places.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr

from sosreg.inference.bands import student_scales
from sosreg.inference.points import Smoothed
from sosreg.inference.smoothing.smoother import Fit
from sosreg.inference.subjects.subject import Ordering
from sosreg.inference.testing.contrasts import Contrasts
from sosreg.inference.testing.hypothesis import Hypothesis
from sosreg.shapes import Shape

DRAWS = 2000
SLACK = 1.0
OUT_OF_REACH = 4.0  # a contrast that is raised by this much never gives the least statistic
# At a truth on the shapes' boundary, smoothing rarely adds a breach. With all of its variance the test rejected 1% of
# planes at a level of 5%, and with none 9%.
SMOOTHING_SHARE = 0.3


@dataclass(frozen=True)
class ShapeTest:
    """The result of `Inference.test`.

    Attributes
    ----------
    p_value : float
        At most the chance of so bad a breach, if the shapes hold.
    statistic : float
        The worst breach, in standard errors. It is negative if no local average breaks the shapes.
    shape : str
        The shape that is broken worst.
    where : {feature: value}
        The middle of the stretch over which it is, in the user's units. For ordered levels, the two of them.
    """

    p_value: float
    statistic: float
    shape: str
    where: dict[str, Any]


def verdict(
    smoothed: Smoothed, shapes: tuple[Shape, ...], orderings: list[Ordering], rng: np.random.Generator
) -> ShapeTest:
    theta = smoothed.fit.theta.copy()
    theta[0] += smoothed.smoother.problem.origin
    fit = replace(smoothed.fit, theta=theta, smoothing=SMOOTHING_SHARE * smoothed.fit.smoothing)
    families = Hypothesis(smoothed.subject, theta).contrasts(smoothed.subject.inequalities(shapes), orderings)
    of_theta = fit.root @ rng.standard_normal((len(fit.theta), DRAWS)) * student_scales(fit, DRAWS, rng)
    least_draws = np.full(DRAWS, np.inf)
    least, worst, count = np.inf, None, 0
    for family in families:
        kept, errors = _testable(family, fit, smoothed)
        if not len(kept):
            continue
        count += len(kept)
        rows = family.rows[kept] / errors[:, None]
        t = rows @ fit.theta[family.columns] + family.constants[kept] / errors
        if t.min() < least:
            least, worst = float(t.min()), (family, kept[t.argmin()])
        raised = np.maximum(t - SLACK, 0.0)
        near = raised < OUT_OF_REACH
        draws = rows[near] @ of_theta[family.columns]
        draws += raised[near, None]
        least_draws = np.minimum(least_draws, draws.min(axis=0, initial=np.inf))
    if worst is None:
        raise ValueError("The rows cannot test these shapes: their features are constant, or absorbed by the controls.")

    simulated = (1 + np.count_nonzero(least_draws <= least)) / (1 + DRAWS)
    bonferroni = count * stdtr(fit.degrees_of_freedom, least)  # it reaches below what the draws can tell
    p_value = float(min(simulated, bonferroni)) if least < 0 else 1.0
    family, line = worst
    return ShapeTest(p_value, -least, family.source, family.where(int(line)))


def _testable(family: Contrasts, fit: Fit, smoothed: Smoothed) -> tuple[np.ndarray, np.ndarray]:
    """The contrasts that the rows determine, and their standard errors."""
    covariance = fit.covariance[np.ix_(family.columns, family.columns)]
    variances = np.einsum("ij,ij->i", family.rows @ covariance, family.rows)
    kept = np.flatnonzero((variances > 0) & ~smoothed.is_undetermined(family.columns, family.rows))
    return kept, np.sqrt(variances[kept])
