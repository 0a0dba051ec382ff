"""The search among one degree's penalties, in few fits.

Validation loss has, as a rule, one valley along the penalty, so the search walks downhill from where the last degree's
valley lay. A candidate is dropped as soon as it would lose even with, on each remaining fold, the least loss so far.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from sosreg.regression.selection.folds import FoldFits
from sosreg.regression.selection.scores import Candidate, Scores, best_of

LEAST_SHARE_OF_FOLDS = 1 / 3  # a candidate is dropped on no fewer


class Race:
    """Scores candidates of one degree, and adds to `scores` those that stay in reach on every fold."""

    def __init__(self, fits: Sequence[FoldFits], scores: Scores, n_jobs: int | None) -> None:
        self.fits = fits
        self.scores = scores
        self.n_jobs = n_jobs

    def walk(self, alphas: Sequence[float], start: int, complete_first: bool) -> int:
        """Go downhill from a place among the penalties, and return the place reached."""
        place = min(start, len(alphas) - 1)
        first = place

        @cache
        def loss_at(i: int) -> float:
            return self._run(alphas[i], may_drop=bool(self.scores) and not (complete_first and i == first))

        for step in (-1, 1):
            while 0 <= place + step < len(alphas) and loss_at(place) > loss_at(place + step):
                place += step
            if place != first:
                break
        loss_at(place)  # a lone penalty has had no neighbour to be compared with
        return place

    def _run(self, alpha: float, may_drop: bool) -> float:
        """The candidate's mean loss. If it is dropped, the leader's losses stand in on the folds that remain."""
        n_folds = len(self.fits)
        leader = self.scores[best_of(self.scores)] if self.scores else np.zeros(n_folds)
        hoped = np.min(list(self.scores.values()), axis=0) if self.scores else np.zeros(n_folds)
        losses = leader.copy()
        hardest_first = np.argsort(-leader, kind="stable")  # the fold with most to gain or lose
        for n_done, (k, loss) in enumerate(self._losses(alpha, hardest_first), start=1):
            losses[k] = hoped[k] = loss
            if may_drop and LEAST_SHARE_OF_FOLDS * n_folds <= n_done < n_folds and hoped.sum() > leader.sum():
                return float(losses.mean())
        self.scores[Candidate(self.fits[0].degree, alpha)] = losses
        return float(losses.mean())

    def _losses(self, alpha: float, order: np.ndarray) -> Iterator[tuple[int, float]]:
        """Each fold and its loss, in this order. Workers run ahead, which changes no decision."""
        n_workers = effective_n_jobs(self.n_jobs) if self.n_jobs else 1
        if n_workers == 1:  # joblib's own work is a tenth of a small fit
            yield from ((k, self.fits[k].loss(alpha, roughly=True)) for k in order.tolist())
            return
        for begin in range(0, len(order), n_workers):
            batch = order[begin : begin + n_workers].tolist()
            # Threads, as each fold keeps its problem and its warm start from one penalty to the next.
            tasks = (delayed(self.fits[k].loss)(alpha, roughly=True) for k in batch)
            yield from zip(batch, Parallel(len(batch), require="sharedmem")(tasks))
