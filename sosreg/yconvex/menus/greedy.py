"""The greedy search for a menu, in the symbols of `market`.

It adds products one at a time, from the faces of the box and from those that are efficient for some type. It finds
bundles with few buyers, and products at a step in the cost, which a gradient never sees.
"""

import numpy as np

from sosreg.yconvex.menus.climbing import polish
from sosreg.yconvex.menus.market import Market, Offers
from sosreg.yconvex.menus.pricing import best_margin, in_demand

GREEDY_TAU = 80.0  # soft enough for a few steps to move the prices far
GREEDY_POLISH_STEPS = 12  # between rounds the prices need only be roughly right
GREEDY_ROUNDS = 16  # each may double the menu
MOST_CANDIDATES = 512  # that are priced in a round
MOST_INNER = 64  # efficient products among them
CAUTION = 1.5  # standard errors taken off a gain, so that a product is not added to fit the sample's noise
LEAST_GAIN = 1e-7  # of the surplus's spread: less is not worth a product


def inner_products(efficient: np.ndarray) -> np.ndarray:
    """Some distinct efficient products, evenly spread over their order. Corners are reached along the faces anyway."""
    inner = np.unique(efficient[(np.abs(efficient) < 1).any(axis=1)], axis=0)
    return inner[np.linspace(0, len(inner) - 1, min(len(inner), MOST_INNER)).astype(int)]


def _neighbours(z: np.ndarray) -> np.ndarray:
    """The products and the box's two extreme corners, with one coordinate moved to a bound; each once, in order."""
    n = z.shape[1]
    corners = np.array([np.ones(n), -np.ones(n)])
    parents = np.vstack([corners, z])[:, None, None, :]
    moved = np.where(np.eye(n, dtype=bool), corners[:, None, :], parents).reshape(-1, n)
    first = np.unique(np.vstack([z, moved]), axis=0, return_index=True)[1]
    return moved[np.sort(first[first >= len(z)]) - len(z)]


def _add_best(market: Market, offers: Offers, candidates: np.ndarray, size: int, caution: float) -> Offers:
    """Add candidates in order of their gain, up to that many offers."""
    tastes, weights = np.ascontiguousarray(market.tastes.T), market.weights
    loadings, base = market.describe(candidates)
    _, utility, earned = market.outcome(offers)
    first_gains = np.empty(len(candidates))
    for j in range(len(candidates)):
        first_gains[j], _ = best_margin(loadings[j] @ tastes + base[j] - utility, earned, weights, caution)

    for j in np.argsort(-first_gains, kind="stable")[: np.count_nonzero(first_gains > LEAST_GAIN)]:
        worth = loadings[j] @ tastes + base[j] - utility
        gain, margin = best_margin(worth, earned, weights, caution)
        if gain > max(first_gains[j] / 2, LEAST_GAIN):  # otherwise a product just added has taken its buyers
            offers = Offers(np.vstack([offers.z, candidates[j]]), np.append(offers.markup, margin - base[j]))
            utility = utility + np.maximum(worth - margin, 0)
            earned = np.where(worth > margin, margin, earned)
        if len(offers.z) >= size:
            break
    return offers


def add_products(
    market: Market, offers: Offers, inner: np.ndarray, k: int, caution: float, rng: np.random.Generator
) -> Offers:
    """Add the products that gain most, up to k, at most doubling the menu between two polishes of its prices."""
    for _ in range(GREEDY_ROUNDS):
        size = len(offers.z)
        if size >= k:
            break
        candidates = _neighbours(offers.z)
        if len(candidates) > MOST_CANDIDATES:  # those of the most bought products, and a random draw of the rest
            half = MOST_CANDIDATES // 2
            candidates = np.vstack([candidates[:half], rng.permutation(candidates[half:])[:half]])
        offers = _add_best(market, offers, np.vstack([candidates, inner]), min(k, max(2 * size, 1)), caution)
        if len(offers.z) == size:
            break
        polished = in_demand(market, polish(market, offers, GREEDY_TAU, move=False, steps=GREEDY_POLISH_STEPS))
        if len(polished.z):  # smoothing can price a few types out altogether
            offers = polished
    return offers
