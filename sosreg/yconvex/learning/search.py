"""The search for the pieces, and for their number.

Pieces are added a few at a time. Each count is fitted twice: as a maximum, which suits kinks, and as a smoothed maximum
with a free temperature, which follows a smooth function with few unknowns. With n observations and P unknowns, the fit
with the least information criterion

    n log(mean squared error) + P log(n) n / (n - P - 1)

wins. Planes have a third form: a few of them on a shared bowl, which suits a kink beside a curve. A curved winner is
replaced by its tangent pieces, which must then win on their own error.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit

from sosreg.yconvex.learning.bowl import Bowl, best_bowl
from sosreg.yconvex.learning.descent import Fit, LeastSquares
from sosreg.yconvex.learning.family import N_STARTS, Family, Planes
from sosreg.yconvex.learning.proposals import local_pieces, with_proposal, without_weakest
from sosreg.yconvex.learning.tangents import Touch, blend, tangent_pieces, tangents_of

SAMPLE_ROWS = 4000  # the search runs on so many rows, and only its winners are fitted to all
SAMPLE_ROWS_A_PIECE = 100  # or this many, where the count is given and that is more
N_PROPOSALS = 48  # enough for the counts that the search chooses
PROPOSALS_A_PIECE = 3  # where the count is given
COPIES = 6  # of the rows, or of a proposal's matrix, that are held at once
MOST_PIECES = 64  # that the search chooses by itself
MOST_SMOOTHED = 200  # unknowns; a smoothed step costs their square
GROWTH = 5  # a stage adds one piece, and one more for each so many that there are
PATIENCE = 2  # stages in a row without a gain
WARM = 0.5  # the temperature that lets a new piece feel its neighbours' rows, as a share of the residuals' size
FIRST_TEMPERATURE = 2.0  # of a smoothed fit, in the same units
ROUGH_STEPS, ROUGH_GAIN = 10, 1.0  # enough to rank the counts, whose criteria differ by several units
FINE_STEPS, FINE_GAIN = 20, 0.05
BLENDING = 15.0  # a lead of so much in the criterion gives a fit e times the share of its rival
TANGENT_SHARE = 0.05  # of a smoothed fit's own sampling error may be added by its tangent pieces


def _n_proposals(n_points: int | None) -> int:
    return max(N_PROPOSALS, PROPOSALS_A_PIECE * (n_points or 0))


def planned_bytes(n_rows: int, width: int, n_points: int | None) -> int:
    """About the most memory that a search takes, with `width` factors or features of y."""
    matrices = _n_proposals(min(n_points or 0, n_rows))
    return 8 * (width + 2) * (COPIES * n_rows + matrices * (COPIES * width + N_STARTS))


class Search:
    """A search for at most `n_points` of a family's pieces."""

    def __init__(self, family: Family, n_points: int | None, rng: np.random.Generator) -> None:
        n, size = len(family.rows.targets), family.data.size
        self.rng = rng
        self.scatter = family.data.scatter / family.unit**2
        self.most_pieces = min(n_points or MOST_PIECES, n)
        self.n_proposals = _n_proposals(min(n_points or 0, n))
        self.whole = self.sample = LeastSquares(family, family.rows, size)
        wanted = max(SAMPLE_ROWS, SAMPLE_ROWS_A_PIECE * (n_points or 0))
        if n > wanted:
            which, draws = np.unique(rng.choice(n, wanted, p=family.rows.weights), return_counts=True)
            self.sample = LeastSquares(family, family.rows.take(which, draws), min(size, wanted))

    def _criterion(self, error: float, unknowns: int) -> float:
        n = self.whole.size
        if unknowns >= n - 1:
            return np.inf
        return float(n * np.log(error + self.scatter) + unknowns * np.log(n) * n / (n - unknowns - 1))

    def _score(self, fit: Fit) -> float:
        """The criterion on all the rows."""
        error = fit.error if self.sample is self.whole else self.whole.evaluate(fit.pieces, fit.temperature).error
        return self._criterion(error, fit.pieces.size + (fit.temperature > 0))

    def _hardened(self, pieces: np.ndarray, temperature: float) -> Fit:
        """The maximum of the pieces, fitted from a smoothed start."""
        problem = self.sample
        if len(pieces) > 1 and pieces.size <= MOST_SMOOTHED:
            pieces = problem.descend(problem.evaluate(pieces, temperature), ROUGH_STEPS, ROUGH_GAIN).pieces
        fit = problem.descend(problem.evaluate(pieces), ROUGH_STEPS, ROUGH_GAIN)
        return fit._replace(pieces=problem.in_use(fit.pieces))

    def _smoothed(self, fit: Fit) -> Fit:
        start = self.sample.evaluate(fit.pieces, FIRST_TEMPERATURE * np.sqrt(fit.error))
        return self.sample.descend(start, FINE_STEPS, ROUGH_GAIN, free_temperature=True)

    def _polished(self, fit: Fit) -> Fit:
        start = self.whole.evaluate(fit.pieces, fit.temperature)
        return self.whole.descend(start, FINE_STEPS, FINE_GAIN, free_temperature=True)

    def _stages(self) -> Iterator[Fit]:
        """Fits with more and more pieces. A proposal is tried once, so a piece that dies is not put back."""
        problem = self.sample
        proposals = local_pieces(problem, self.n_proposals, self.rng)
        loadings = problem.family.loadings(problem.family.starts)
        errors = (problem.rows.targets - loadings @ problem.rows.factors) ** 2 @ problem.rows.weights
        fit = self._hardened(problem.family.starts[[errors.argmin()]], 0.0)
        yield fit
        while len(proposals) and len(fit.pieces) < self.most_pieces:
            pieces = fit.pieces
            for _ in range(min(1 + len(pieces) // GROWTH, self.most_pieces - len(pieces), len(proposals))):
                pieces, used = with_proposal(problem, pieces, proposals)
                proposals = np.delete(proposals, used, axis=0)
            fit = self._hardened(pieces, WARM * np.sqrt(fit.error))
            yield fit

    def _pruned(self, fit: Fit) -> Fit:
        """Drop pieces for as long as the criterion falls."""
        while len(fit.pieces) > 1:
            fewer = self._hardened(without_weakest(self.sample, fit.pieces), WARM * np.sqrt(fit.error))
            if self._score(fewer) > self._score(fit):
                break
            fit = fewer
        return fit

    def _best_of(self, stages: Iterator[Fit], hard: Fit, may_smooth: bool) -> tuple[Fit, Fit]:
        """Go on until the stages stop gaining. Return the best maximum, and the best fit of either kind."""
        best, hard_score, misses = hard, self._score(hard), 0
        best_score = hard_score
        for fit in stages:
            misses += 1
            score = self._score(fit)
            if score < hard_score:
                hard, hard_score = fit, score
            if may_smooth and len(fit.pieces) > 1 and fit.pieces.size <= MOST_SMOOTHED:
                smooth = self._smoothed(fit)
                if (smooth_score := self._score(smooth)) < score:
                    fit, score = smooth, smooth_score
            if score < best_score:
                best, best_score, misses = fit, score, 0
            if misses >= PATIENCE:
                break
        return hard, best

    def _bowl(self, hard: Fit) -> Bowl | None:
        """The best planes on a bowl. A bowl keeps a maximum of planes in its class, but not that of other pieces."""
        n = hard.pieces.shape[1] - 1
        if not isinstance(self.whole.family, Planes) or hard.pieces.size + n * (n + 1) // 2 > MOST_SMOOTHED:
            return None
        return best_bowl(self.sample, self.whole, hard, lambda bowl: self._criterion(bowl.error, bowl.unknowns))

    def with_count(self) -> np.ndarray:
        """The best pieces found, of at most the given number."""
        best = min(self._stages(), key=lambda fit: fit.error)
        return self.whole.in_use(self._polished(best).pieces)

    def choosing_count(self) -> np.ndarray:
        """The pieces with the least criterion."""
        stages = self._stages()
        hard, best = self._best_of(stages, next(stages), may_smooth=True)
        hard = self._pruned(hard)
        if not best.temperature or self._score(hard) <= self._score(best):
            best = hard
        best = self._polished(best)
        touch: Touch = partial(tangents_of, self.whole.family, best)
        error, unknowns = best.error, best.pieces.size + (best.temperature > 0)

        bowl = self._bowl(hard)
        lead = self._criterion(error, unknowns) - self._criterion(bowl.error, bowl.unknowns) if bowl else -np.inf
        if not (best.temperature or lead > 0):
            return self.whole.in_use(best.pieces)
        if bowl and not np.isnan(lead):
            touch = partial(blend, touch, bowl.tangents, expit(lead / BLENDING))
            if lead > 0:
                error, unknowns = bowl.error, bowl.unknowns

        tolerance = TANGENT_SHARE * (error + self.scatter) * unknowns / self.whole.size
        tangents = self.whole.evaluate(tangent_pieces(self.sample, touch, tolerance, self.rng))
        score = self._criterion(tangents.error, unknowns)
        if score > self._score(hard):
            hard = self._polished(self._pruned(self._best_of(stages, hard, may_smooth=False)[0]))
            if self._criterion(hard.error, hard.pieces.size) < score:
                return self.whole.in_use(hard.pieces)
        return tangents.pieces
