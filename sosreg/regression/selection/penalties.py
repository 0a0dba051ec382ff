"""What the marginal likelihood says of each degree: the penalties worth trying, and whether to go higher.

Validation cannot see what a fit does where there are no rows, so it is never offered less than the most likely penalty.
A loss other than the squared error is replaced by its weighted least squares model around an unconstrained pilot fit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosreg.polynomials import Box
from sosreg.regression.fitting.newton import local_model
from sosreg.regression.fitting.penalty import BEYOND_THE_ROWS, curvature_penalty
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.selection.evidence import Evidence, evidence
from sosreg.regression.selection.scores import Candidate
from sosreg.regression.tables.table import Columns, Table

MULTIPLES = (1, 10, 100, 1000, 10_000)  # of the most likely penalty
STRONG = 6.0  # a fall in -2 log likelihood that is strong evidence, on Kass and Raftery's scale
PILOTS = 5  # the most pilot fits; one or two are the rule, and more are needed only among gross outliers
SETTLED = 3.0  # a pilot serves if the penalty that it leads to is within this factor of its own
BEND = 0.3  # of the fit's spread: how far it may be expected to leave its tangents, beyond the rows


def _most_curvature(summary: RowSummary) -> float:
    """The c'Cc of a polynomial that bends by BEND across the widest gap between the rows and the box.

    The likelihood alone would undo the weight on curvature beyond the rows, by a penalty as many times smaller.
    """
    box = summary.design.box
    gaps = np.array([summary.extent[0] - box.lower, box.upper - summary.extent[1]]) / box.scale
    gap = float(gaps.max())
    if gap <= 0:
        return np.inf
    curvature = 2 * BEND / gap**2
    share_of_box = gap / 2
    return BEYOND_THE_ROWS * share_of_box * curvature**2


class Likelihood:
    """The marginal likelihood of a least squares problem at each degree, computed when it is first asked for."""

    def __init__(self, summary: RowSummary, n_observations: int, shift: float = 0.0, unit: float = 1.0) -> None:
        self.summary = summary
        self.n_observations = n_observations
        self.shift = shift  # added to the mean squared residual
        self.unit = unit  # the fit's alpha for a least squares penalty of 1
        self._found: dict[int, Evidence] = {}

    def at(self, degree: int) -> Evidence:
        if degree not in self._found:
            root, penalty = self.summary.root(degree), curvature_penalty(self.summary, degree)
            self._found[degree] = evidence(
                root, penalty, self.n_observations, self.shift, _most_curvature(self.summary)
            )
        return self._found[degree]

    def penalties(self, degree: int) -> list[float]:
        """The most likely penalty, and those of its multiples that leave some curve."""
        if degree <= 1:
            return [0.0]
        found = self.at(degree)
        likeliest = float(f"{self.unit * found.alpha:.1e}")  # two digits, so that it can be read and typed
        multiples = [each for each in MULTIPLES if each == 1 or each * found.alpha < found.flat]
        return [float(f"{each * likeliest:.1e}") for each in multiples]

    def finds_a_curve(self, degree: int) -> bool:
        return self.at(degree).alpha < self.at(degree).flat

    def prefers(self, degrees: Sequence[int], others: Sequence[int]) -> bool:
        """Whether one of `degrees` is much more likely than all the others."""
        bar = min(self.at(degree).deviance for degree in others) - STRONG
        return any(self.at(degree).deviance < bar for degree in degrees)

    def likeliest(self, degrees: Sequence[int]) -> Candidate:
        """The lowest degree to which no other is much preferred, with its most likely penalty."""
        degree = next(each for each in sorted(degrees) if not self.prefers(degrees, [each]))
        return Candidate(degree, self.penalties(degree)[0])


def likelihood_of(
    spec: Specification, columns: Columns, rows: Table, box: Box, degrees: Sequence[int], n_observations: int
) -> Likelihood:
    """The marginal likelihood of the fit without its shapes."""
    summary = spec.summarise(columns, rows, box, max(*degrees, 1))
    n_observations += sum(observed.count for observed in summary.gradients.values())
    if summary.levels:
        n_observations -= sum(size - 1 for size in summary.levels.sizes)
    if not spec.loss.needs_rows or max(degrees) <= 1:
        return Likelihood(summary, n_observations)

    scaled, y = spec.scaled(columns, rows), spec.targets(rows)
    shares = np.full(len(y), 1 / len(y)) if rows.weights is None else rows.weights / rows.weights.sum()
    penalty_weight = spec.loss.penalty_weight(y, rows.weights)
    unshaped = replace(spec, shapes=())
    degrees = [max(degree, 1) for degree in degrees]

    likelihood = Likelihood(summary, n_observations)
    pilot = likelihood.likeliest(degrees)
    for _ in range(PILOTS):
        problem = Problem(unshaped, columns, summary, pilot.degree, rows)
        eta = problem.estimate(pilot.alpha, roughly=True).linear_predictor(rows, "polynomial")
        model = local_model(problem.loss, y, shares, eta)
        working = summary.reweighted(replace(scaled, y=model.target, weights=model.weights), summary.degree)
        total = float(model.weights.sum())
        likelihood = Likelihood(working, n_observations, model.shift / total, total / penalty_weight)
        earlier, pilot = pilot, likelihood.likeliest(degrees)
        if earlier.alpha / SETTLED <= pilot.alpha <= earlier.alpha * SETTLED:
            break
    return likelihood
