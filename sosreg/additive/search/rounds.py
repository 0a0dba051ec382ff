"""The search itself: settle the penalties, add the best interactions, and repeat."""

from collections.abc import Callable, Sequence
from math import log

import numpy as np

from sosreg.additive.design import Sample
from sosreg.additive.search.interactions import SHORTLIST, Choice, Contest, shortlist
from sosreg.additive.search.smoother import GivenAlpha, Smoother

SEARCH_ROWS = 50_000  # interactions are sought on a sample of a longer table; all rows then fit them
ROUNDS = 3
WINNERS_A_ROUND = 8
FIRST_UPDATES = 6  # of the penalties. Twice as many, here and later, changed held-out errors by about 0.1%
LATER_UPDATES = 2
# The log marginal likelihood that an interaction must add. The best of many useless pairs gains about the logarithm
# of their number, less a constant; the threshold grows faster, so that wide tables seldom get a false one.
LEAST_GAIN = 2.0
LUCK_DISCOUNT = 3.0
LUCK_FACTOR = 1.5
CLEAR_MARGIN = 2.0  # over the first threshold; counting narrower wins would let one false interaction invite more
# An interaction was chosen because it looked strong, so its marginal likelihood overrates it.
WINNERS_CURSE = 2.0


def search_sample(sample: Sample) -> Sample:
    """The rows on which to seek interactions. They are the same on every run."""
    if len(sample) <= SEARCH_ROWS:
        return sample
    chosen = np.sort(np.random.default_rng(0).choice(len(sample), SEARCH_ROWS, replace=False))
    return sample.take(chosen) if np.ptp(sample.y[chosen]) else sample


def _threshold(n_pairs: int, found: Sequence[Choice]) -> float:
    """The gain that the next interaction needs. The more clear ones a table has, the likelier it is to be real."""

    def after(n_clear: int) -> float:
        return max(LEAST_GAIN / n_clear, LUCK_FACTOR * (log(n_pairs / n_clear) - LUCK_DISCOUNT))

    return after(max(sum(choice.gain > after(1) + CLEAR_MARGIN for choice in found), 1))


def search(
    smoother: Smoother,
    sample: Sample,
    is_open: np.ndarray,
    wanted: int | None,
    given: GivenAlpha,
    report: Callable[[str], object],
) -> np.ndarray:
    """Grow a settled smoother of the `search_sample`, and leave it settled on all rows. Returns each term's alpha.

    `is_open` marks the pairs of columns that may interact. With `wanted` set, up to that many are taken if they
    gain anything; without it, those that gain clearly.
    """
    n_given, is_open = len(smoother.terms), np.triu(is_open, 1)
    n_pairs = int(is_open.sum())
    room, n_rounds = (ROUNDS * WINNERS_A_ROUND, ROUNDS) if wanted is None else (wanted, wanted)

    found: list[Choice] = []

    def least_gain(this_round: list[Choice]) -> float:
        return _threshold(n_pairs, found + this_round) if wanted is None else 0.0

    for _ in range(n_rounds):
        if not room or not is_open.any():
            break
        report("interactions")
        residuals = smoother.residuals()
        candidates = shortlist(smoother.design, residuals, is_open, SHORTLIST)
        contest = Contest(smoother.design, smoother.posterior, residuals, candidates)
        winners = contest.winners(min(room, WINNERS_A_ROUND), least_gain)
        if not winners:
            break
        for winner in winners:
            is_open[min(winner.term.positions), max(winner.term.positions)] = False
        room -= len(winners)
        found += winners
        smoother.add(winners)
        smoother.settle(LATER_UPDATES, given)

    if smoother.design.sample is not sample:
        report("all rows")
        smoother.move_to(sample)
        smoother.settle(FIRST_UPDATES, given)

    alphas = smoother.alphas.copy()
    for i, term in enumerate(smoother.terms[n_given:], start=n_given):
        if given(term) is None:
            alphas[i] *= WINNERS_CURSE
    return alphas
