"""Exact steps on a menu, with hard choices. The symbols are those of `market`."""

from dataclasses import replace

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.menus.market import Market, Offers, stand_ins

PRICE_LEVELS = 1024  # that are tried for a new product
SINGLE_ROUNDS = 24  # of the compass search for one product: enough to move, and to halve its step some fifteen times
SINGLE_TYPES = 4096  # a sample of so many guides that search
FIRST_STEP = 0.25  # of that search, in spans


def best_margin(worth: np.ndarray, earned: np.ndarray, weights: np.ndarray, caution: float) -> tuple[float, float]:
    """The mean gain from a new product, less `caution` standard errors, and its margin.

    A type switches to it at any margin up to `worth`, and then stops paying the margin `earned`.
    """
    top = worth.max()
    if top <= 0:
        return 0.0, 0.0
    takers = np.flatnonzero(worth > 0)
    level = (worth[takers] * ((PRICE_LEVELS - 0.5) / top)).astype(np.intp)
    margins = np.arange(PRICE_LEVELS) * top / (PRICE_LEVELS - 0.5)

    def from_level_up(values: np.ndarray) -> np.ndarray:
        return np.bincount(level, values, PRICE_LEVELS)[::-1].cumsum()[::-1]

    weights, earned = weights[takers], earned[takers]
    buyers, lost, squares = (from_level_up(each) for each in (weights, weights * earned, weights * earned**2))
    gain = buyers * margins - lost
    variance = buyers * margins**2 - 2 * margins * lost + squares - gain**2 / len(worth)
    cautious = (gain - caution * np.sqrt(np.maximum(variance, 0)))[1:] / len(worth)
    return cautious.max(), margins[1 + cautious.argmax()]


def _best_alone(market: Market, z: np.ndarray) -> Offers:
    """The one of these products that earns most as the only offer, at its best price."""
    loadings, base = market.describe(z)
    profits, markups = np.empty((2, len(z)))
    for j in range(len(z)):
        values = market.tastes @ loadings[j]
        order = np.argsort(-values)
        earned = (values[order] + base[j]) * market.weights[order].cumsum()
        profits[j], markups[j] = earned.max(), values[order[earned.argmax()]]
    return Offers(z, markups).take(np.array([profits.argmax()]))


def best_single(market: Market, products: np.ndarray) -> Offers:
    """A menu of one product: the best of those given and of two corners, moved along the axes while that pays.

    It uses no slope and no smoothing, so neither steps in the cost nor a handful of types mislead it.
    """
    n = products.shape[1]
    sample = market
    if len(market.tastes) > SINGLE_TYPES:
        drawn = np.random.default_rng(0).choice(stand_ins(market.weights), SINGLE_TYPES, replace=False)
        sample = replace(market, tastes=market.tastes[drawn], weights=np.ones(SINGLE_TYPES))
    z = _best_alone(sample, np.vstack([products, np.ones(n), -np.ones(n)])).z
    moves = FIRST_STEP * market.span * np.vstack([np.zeros(n), np.eye(n), -np.eye(n)])
    for _ in range(SINGLE_ROUNDS):
        z, before = _best_alone(sample, np.clip(z + moves, -1, 1)).z, z
        if np.array_equal(z, before):
            moves /= 2
    return _best_alone(market, z)


def in_demand(market: Market, offers: Offers) -> Offers:
    """The offers that some type buys, the most bought first."""
    buyers = market.buyers(offers)
    return offers.take(np.argsort(-buyers, kind="stable")[: np.count_nonzero(buyers)])


def highest_prices(market: Market, offers: Offers) -> Offers:
    """The offers in demand, at the highest prices that change no type's purchase: shortest paths from nothing."""
    offers = in_demand(market, offers)
    k, purchase = len(offers.z), market.outcome(offers).purchase
    loadings = market.describe(offers.z)[0]
    options = np.vstack([loadings, np.zeros(loadings.shape[1])])
    room = np.full((k, k + 1), np.inf)  # how much more the buyers of j value it than l, at least
    for j in range(k):
        buyers = market.tastes[purchase == j]
        for part in blocks(len(buyers), k + 1):
            np.minimum(room[j], ((options[j] - options) @ buyers[part].T).min(axis=1), out=room[j])
    markup = room[:, k]
    for _ in range(k):
        markup, before = np.minimum(markup, (room[:, :k] + markup).min(axis=1)), markup
        if np.array_equal(markup, before):
            break
    return Offers(offers.z, markup)
