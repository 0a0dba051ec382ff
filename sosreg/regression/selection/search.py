"""The search over degrees and penalties. What the user lists is tried in full; the rest is explored while it helps."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from sosreg.polynomials import Basis
from sosreg.regression.selection.folds import Fold, FoldFits, SummarisedFold
from sosreg.regression.selection.penalties import Guide
from sosreg.regression.selection.race import Race
from sosreg.regression.selection.scores import Candidate, Scores, least_loss

ALWAYS_TRIED = 4  # up to this degree; an odd or an even truth gains nothing from every other one
GAIN = 0.01  # the share of the loss that a degree must remove for the next to be tried
PERFECT = 1e-12  # a loss under this share of the worst candidate's is rounding
USUAL_DEGREE = 6  # few searches pass it, so the folds' rows are first summarised up to here only
CHEAP = 40  # coefficients; a degree with more takes longer than all below it together
FAST = 0.05  # the share of the loss that a degree must remove for a costly one to be tried on that ground alone
SLIGHT = 2.0  # a fall in -2 log likelihood that is not worth a mention, on Kass and Raftery's scale
TOO_CLOSE = 3e-4  # rough solves cannot rank losses that are this close


class Search:
    """Fills `scores`. `degrees` rise, and `advance` is called as each is done."""

    def __init__(
        self, folds: Sequence[Fold], degrees: Sequence[int], n_jobs: int | None, advance: Callable[[], object]
    ) -> None:
        self.folds = folds
        self.degrees = degrees
        self.n_jobs = n_jobs
        self.advance = advance
        self.scores: Scores = {}
        self._summarised: list[SummarisedFold] = []
        self._valley = 0  # the place, among its penalties, of the last degree's best

    def try_grid(self, degrees: Sequence[int], alphas: Sequence[float]) -> None:
        """Score every degree with every penalty. `degrees` are the search's own, in the order to report them."""
        for degree in self.degrees:
            self._score(degree, alphas)
            self.advance()
        grid = [Candidate(degree, alpha) for alpha, degree in product(alphas, degrees)]
        self.scores = {candidate: self.scores[candidate] for candidate in grid}  # in scikit-learn's order

        bar = (1 + TOO_CLOSE) * least_loss(self.scores)
        finalists = [candidate for candidate in grid if self.scores[candidate].mean() <= bar]
        if len(finalists) > 1:
            for degree in {each.degree for each in finalists}:
                self._score(degree, [each.alpha for each in finalists if each.degree == degree], roughly=False)

    def try_each_degree(self, guide: Guide) -> None:
        """Search the penalties of every degree, and score at least one of each on every fold."""
        for degree in self.degrees:
            self._walk(degree, guide, complete_first=True)
            self.advance()

    def climb(self, guide: Guide, alphas: Sequence[float] | None) -> None:
        """Raise the degree while that lowers the loss, or the marginal likelihood prefers a higher one."""
        for i, degree in enumerate(self.degrees):
            before = least_loss(self.scores)
            is_first_curve = all(each.degree <= 1 for each in self.scores)
            if alphas is not None:
                self._score(degree, alphas)
            elif is_first_curve or self._may_help(degree, guide):
                self._walk(degree, guide, complete_first=is_first_curve)
            self.advance()

            now = least_loss(self.scores)
            if now < PERFECT * max(losses.mean() for losses in self.scores.values()):
                return
            has_stalled = degree >= ALWAYS_TRIED and now >= (1 - GAIN) * before
            if has_stalled and not guide.prefers(self.degrees[i + 1 :], self.degrees[: i + 1]):
                return

    def _may_help(self, degree: int, guide: Guide) -> bool:
        """Whether a degree is worth its solves. A costly one must be more likely than all that lie below it.

        But the likelihood ignores the shapes, which may cramp the low degrees. The loss then keeps falling fast.
        """
        if not guide.finds_a_curve(degree):
            return False
        if Basis.full(self.folds[0].box.n_features, degree).size <= CHEAP:
            return True
        lower = [each for each in self.degrees if each < degree]
        before_the_last = {each: losses for each, losses in self.scores.items() if each.degree < lower[-1]}
        is_falling_fast = least_loss(self.scores) < (1 - FAST) * least_loss(before_the_last)
        return is_falling_fast or guide.prefers([degree], lower, margin=SLIGHT)

    def _summarised_for(self, degree: int) -> list[SummarisedFold]:
        if not self._summarised or self._summarised[0].summary.degree < degree:
            highest = max(each for each in self.degrees if degree > USUAL_DEGREE or each <= USUAL_DEGREE)
            tasks = (delayed(fold.summarised)(highest) for fold in self.folds)
            self._summarised = Parallel(self.n_jobs, require="sharedmem")(tasks)
        return self._summarised

    def _walk(self, degree: int, guide: Guide, complete_first: bool) -> None:
        fits = [FoldFits(fold, degree) for fold in self._summarised_for(degree)]
        race = Race(fits, self.scores, self.n_jobs)
        self._valley = race.walk(guide.penalties(degree), self._valley, complete_first)

    def _score(self, degree: int, alphas: Sequence[float], roughly: bool = True) -> None:
        """Score each penalty on every fold."""
        tasks = (delayed(fold.losses)(degree, alphas, roughly) for fold in self._summarised_for(degree))
        by_alpha = np.transpose(Parallel(self.n_jobs)(tasks))
        for alpha, losses in zip(alphas, by_alpha):
            self.scores[Candidate(degree, alpha)] = losses
