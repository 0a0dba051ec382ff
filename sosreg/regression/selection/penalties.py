"""What the marginal likelihood says of each degree: the penalties worth trying, and whether to go higher.

Validation cannot see what a fit does where there are no rows, so it is never offered less than the most likely penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosreg.regression.fitting.penalty import BEYOND_THE_ROWS, curvature_penalty
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.selection.evidence import Evidence, evidence
from sosreg.regression.selection.scores import Candidate

MULTIPLES = (1, 10, 100, 1000, 10_000)  # of the most likely penalty
STRONG = 6.0  # a fall in -2 log likelihood that is strong evidence, on Kass and Raftery's scale
BEND = 0.3  # of the fit's spread: how far it may be expected to leave its tangents, per width of the rows beyond them


class Likelihood:
    """The marginal likelihood of one least squares problem at each degree, computed when it is first asked for."""

    def __init__(self, summary: RowSummary, n_rows: int, unit: float = 1.0) -> None:
        self.summary = summary
        self.unit = unit  # the fit's alpha for a least squares penalty of 1
        n_slopes = sum(observed.count for observed in summary.gradients.values())
        n_intercepts = sum(size - 1 for size in summary.levels.sizes) if summary.levels else 0
        self.n_observations = n_rows + n_slopes - n_intercepts
        self._found: dict[int, Evidence] = {}

    def _at(self, degree: int) -> Evidence:
        if degree not in self._found:
            penalty = curvature_penalty(self.summary, degree)
            self._found[degree] = evidence(
                self.summary.root(degree), penalty, self.n_observations, self._most_curvature
            )
        return self._found[degree]

    @property
    def _most_curvature(self) -> float:
        """The c'Cc of a polynomial that bends as far as BEND allows, across a gap between the rows and the box.

        The likelihood alone would undo the weight on curvature beyond the rows, by a penalty as many times smaller.
        """
        box, (least, greatest) = self.summary.design.box, self.summary.extent
        gaps = np.maximum(least - box.lower, box.upper - greatest) / box.scale
        widths = (greatest - least) / box.scale
        most = np.inf
        for gap, width in zip(gaps[gaps > 0], widths[gaps > 0]):
            bend = BEND * (gap / width if 0 < width < gap else 1.0)
            curvature = 2 * bend / gap**2
            share_of_box = gap / 2
            most = min(most, BEYOND_THE_ROWS * share_of_box * curvature**2)
        return most

    def penalties(self, degree: int) -> list[float]:
        """The most likely penalty, and those of its multiples that leave some curve."""
        if degree <= 1:
            return [0.0]
        found = self._at(degree)
        likeliest = _rounded(self.unit * found.alpha)
        return [_rounded(each * likeliest) for each in MULTIPLES if each == 1 or each * found.alpha < found.flat]

    def finds_a_curve(self, degree: int) -> bool:
        found = self._at(degree)
        return found.alpha < found.flat

    def prefers(self, degrees: Sequence[int], others: Sequence[int], margin: float = STRONG) -> bool:
        """Whether one of `degrees` is more likely than all the others, by a margin in -2 log likelihood."""
        if not degrees:
            return False
        bar = min(self._at(degree).deviance for degree in others) - margin
        return any(self._at(degree).deviance < bar for degree in degrees)

    def curved_share(self, degree: int) -> float:
        """The share of y's variance that the degree explains beyond a plane; 0 if that may be chance."""
        if not self.prefers([degree], [1]):
            return 0.0
        return self._at(1).unexplained - self._at(degree).unexplained

    def likeliest(self, degrees: Sequence[int]) -> Candidate:
        """The lowest degree to which no other is much preferred, with its most likely penalty."""
        degree = next(each for each in sorted(degrees) if not self.prefers(degrees, [each]))
        return Candidate(degree, self.penalties(degree)[0])


@dataclass(frozen=True)
class Guide:
    """Likelihoods that see the same rows in different ways. A curve that any of them finds is worth trying."""

    likelihoods: tuple[Likelihood, ...]

    def penalties(self, degree: int) -> list[float]:
        return min((each.penalties(degree) for each in self.likelihoods), key=min)

    def finds_a_curve(self, degree: int) -> bool:
        return any(each.finds_a_curve(degree) for each in self.likelihoods)

    def prefers(self, degrees: Sequence[int], others: Sequence[int], margin: float = STRONG) -> bool:
        return any(each.prefers(degrees, others, margin) for each in self.likelihoods)

    def curved_share(self, degree: int) -> float:
        return max(each.curved_share(degree) for each in self.likelihoods)


def _rounded(alpha: float) -> float:
    """To two digits, so that it can be read and typed."""
    return float(f"{alpha:.1e}")
