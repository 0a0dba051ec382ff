"""The contest between the searches for a menu.

They run on half the types and are judged, with hard choices, on the other half. The winner is refitted to all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosreg.yconvex.arguments import effective_size
from sosreg.yconvex.menus import climbing, greedy, pricing
from sosreg.yconvex.menus.market import Market, Offers

FEWEST_TO_HOLD_OUT = 512  # fewer types are taken to be the whole population, not a sample
RUN_PAIRS = 128  # the halves are made of runs of rows, which keeps sorted or quasi-random types evenly spread
POLISH_TAUS = (80.0, 320.0, 1280.0, 5120.0, 20480.0)  # a harder choice has less bias and more noise


class _Candidate(NamedTuple):
    profit: float  # on the judging types
    offers: Offers
    tau: float


def _halves(n_types: int, rng: np.random.Generator) -> np.ndarray:
    """A mask that takes, at random, one of each two neighbouring runs of rows."""
    run = np.arange(n_types) * 2 * RUN_PAIRS // n_types
    return run % 2 == rng.integers(2, size=RUN_PAIRS)[run // 2]


@dataclass(frozen=True)
class _Contest:
    """The types that the searches see, those that judge them, and the most products."""

    train: Market
    judge: Market
    k: int

    @property
    def holds_out(self) -> bool:
        return self.train is not self.judge

    def hardened(self, offers: Offers, subdivide: bool) -> _Candidate:
        """Polish at harder and harder choices, for as long as the judging types pay more."""
        best = _Candidate(-np.inf, offers, 0.0)
        for tau in POLISH_TAUS[1:] if subdivide else POLISH_TAUS:
            if subdivide:
                offers = climbing.subdivide(self.train, offers, self.k)
            offers = pricing.in_demand(self.train, climbing.polish_safely(self.train, offers, tau))
            profit = self.judge.profit(offers if self.holds_out else pricing.highest_prices(self.train, offers))
            if profit >= best.profit:
                best = _Candidate(profit, offers, tau)
            elif self.holds_out:
                break
        return best

    def beats(self, challenger: _Candidate, holder: _Candidate) -> bool:
        """Whether the challenger earns more: by a standard error, if the types are a sample."""
        if not self.holds_out:
            return challenger.profit > holder.profit
        weights = self.judge.weights
        gain = self.judge.outcome(challenger.offers).margin - self.judge.outcome(holder.offers).margin
        mean = np.average(gain, weights=weights)
        return bool(mean > np.sqrt(np.average((gain - mean) ** 2, weights=weights) / effective_size(weights)))


def best_offers(market: Market, efficient: np.ndarray, k: int, n_init: int, rng: np.random.Generator) -> Offers:
    """The most profitable menu found, of at most k products. `efficient` holds the best products of some types."""
    contest = _Contest(market, market, k)
    if effective_size(market.weights) >= FEWEST_TO_HOLD_OUT:
        half = _halves(len(market.tastes), rng)
        contest = _Contest(market.subset(half), market.subset(~half), k)
    train, caution = contest.train, greedy.CAUTION if contest.holds_out else 0.0
    nothing = Offers(np.empty((0, market.b.box.n_features)), np.empty(0))
    inner = greedy.inner_products(efficient)

    added = greedy.add_products(train, nothing, inner, k, caution, rng)
    starts = (climbing.adam(train, climbing.first_offers(train, efficient, k, rng), rng) for _ in range(n_init))
    climbs = (contest.hardened(pricing.in_demand(train, start), subdivide=True) for start in starts)
    climbed = max(climbs, key=lambda candidate: candidate.profit)
    stepwise = contest.hardened(added, subdivide=False)

    # The greedy search guards against noise and the other does not, so the other is the challenger.
    has_climbed = contest.beats(climbed, stepwise)
    _, offers, tau = climbed if has_climbed else stepwise
    finalists = [nothing, offers]
    if contest.holds_out:
        if has_climbed:
            offers = climbing.polish_safely(market, climbing.subdivide(market, offers, k), tau)
        else:  # the products with few buyers are chosen again, now that there are twice the types
            offers = greedy.add_products(market, added.take(slice((k + 1) // 2)), inner, k, caution, rng)
        finalists.append(climbing.polish_safely(market, offers, tau))
    finalists.append(pricing.best_single(market, inner))
    return max((pricing.highest_prices(market, each) for each in finalists), key=market.profit)
