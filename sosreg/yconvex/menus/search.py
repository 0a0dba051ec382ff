"""Searches for a profitable menu. The symbols are those of `market`.

Adam moves all products at once and finds menus that vary smoothly with the type. The greedy search adds products
on the faces of the box one at a time, and finds the bundles with few buyers that a gradient never sees.
"""

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.menus.market import Market, Offers

ADAM_STEPS = 4000
BATCH = 1024
ADAM_TAU = (20.0, 200.0)  # from soft enough for every product to feel the buyers, to nearly hard
ADAM_RATE = (0.02, 0.001)
MOMENTUM, MEMORY, FLOOR = 0.9, 0.99, 1e-8  # Adam's decay rates for the gradient and its square, and its least divisor
POLISH_STEPS = 40
GREEDY_TAU = 80.0
GREEDY_POLISH_STEPS = 12  # between rounds the prices need only be roughly right
GREEDY_ROUNDS = 16
MOST_CANDIDATES = 512  # that are priced in a round
PRICE_LEVELS = 1024  # that are tried for a candidate
CAUTION = 1.5  # standard errors taken off a gain, so that a product is not added to fit the sample's noise
NEWCOMERS_SHARE = 0.1  # a product put between two others starts with this share of their buyers
LEAST_GAIN = 1e-7  # of the surplus's spread: less is not worth a product


def first_offers(market: Market, efficient: np.ndarray, k: int, rng: np.random.Generator) -> Offers:
    """Random products around the efficient ones, each at about half the margin that its buyers would bear."""
    low, high = np.clip([efficient.min(axis=0) - 2 * market.span, efficient.max(axis=0) + 2 * market.span], -1, 1)
    z = rng.uniform(low, high, (k, len(low)))
    types = rng.integers(len(market.tastes), size=BATCH)
    loadings, base = market.describe(z)
    net = np.maximum(market.tastes[types] @ loadings.T + base, 0.0)
    margins = (net**2).sum(axis=0) / np.maximum(net.sum(axis=0), FLOOR) / 2
    return Offers(z, margins - base)


def adam(market: Market, offers: Offers, rng: np.random.Generator, steps: int = ADAM_STEPS) -> Offers:
    """Climb the smoothed profit in batches, while the choice hardens and the step shrinks."""
    columns = market.columns()[:, rng.permutation(len(market.tastes))].copy(order="C")
    n_batches = max(columns.shape[1] // BATCH, 1)
    batches = np.array_split(columns, n_batches, axis=1)
    x, stride = np.column_stack(offers), np.append(market.span, 1.0)
    mean, square = np.zeros_like(x), np.zeros_like(x)
    for i, (tau, rate) in enumerate(zip(np.geomspace(*ADAM_TAU, steps), np.geomspace(*ADAM_RATE, steps))):
        gradient = np.column_stack(market.smoothed_profit(Offers(x[:, :-1], x[:, -1]), tau, batches[i % n_batches])[1])
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - MEMORY) * (gradient**2 - square)
        x += rate * stride * mean / (np.sqrt(square / (1 - MEMORY ** (i + 1))) + FLOOR)
        np.clip(x[:, :-1], -1, 1, out=x[:, :-1])
    return Offers(x[:, :-1], x[:, -1])


def polish(market: Market, offers: Offers, tau: float, move: bool, steps: int = POLISH_STEPS) -> Offers:
    """Climb the smoothed profit over all types by L-BFGS: in the prices, and if `move` in the products too."""
    from scipy.optimize import Bounds, minimize

    if not len(offers.z):
        return offers
    columns, start = market.columns(), np.column_stack(offers)
    # The profit's curvature in an offer grows with its buyers, so each is measured in its own unit.
    buyers = np.bincount(market.outcome(offers)[0] + 1, minlength=len(start) + 1)[1:, None]
    unit = np.append(market.span, 1.0) / np.sqrt(tau * (buyers + 1) / columns.shape[1]) / tau
    low, high = np.full(start.shape, -np.inf), np.full(start.shape, np.inf)
    low[:, :-1], high[:, :-1] = (-1 - offers.z) * move, (1 - offers.z) * move

    def moved(step: np.ndarray) -> Offers:
        x = start + unit * step.reshape(start.shape)
        return Offers(np.clip(x[:, :-1], -1, 1), x[:, -1])

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        profit, gradient = market.smoothed_profit(moved(step), tau, columns)
        return -(tau**2) * profit, -(tau**2) * (unit * np.column_stack(gradient)).ravel()

    bounds = Bounds((low / unit).ravel(), (high / unit).ravel())
    options = {"maxfun": steps, "maxls": 8, "ftol": 0.0, "gtol": 0.0}
    return moved(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)


def _best_margin(worth: np.ndarray, earned: np.ndarray, caution: float) -> tuple[float, float]:
    """The cautious mean gain from a new product, and its margin.

    A type switches to it at any margin up to `worth`, and then stops paying the margin `earned`.
    """
    top = worth.max()
    if top <= 0:
        return 0.0, 0.0
    level = (np.maximum(worth, 0) * ((PRICE_LEVELS - 0.5) / top)).astype(np.intp)
    margins = np.arange(PRICE_LEVELS) * top / (PRICE_LEVELS - 0.5)
    buyers, lost, squares = (
        np.bincount(level, w, PRICE_LEVELS)[::-1].cumsum()[::-1] for w in (None, earned, earned**2)
    )
    gain = buyers * margins - lost
    variance = buyers * margins**2 - 2 * margins * lost + squares - gain**2 / len(worth)
    cautious = (gain - caution * np.sqrt(np.maximum(variance, 0)))[1:] / len(worth)
    return cautious.max(), margins[1 + cautious.argmax()]


def _neighbours(z: np.ndarray) -> np.ndarray:
    """The products and the box's two extreme corners, with one coordinate moved to a bound; each once, in order."""
    n = z.shape[1]
    corners = np.array([np.ones(n), -np.ones(n)])
    parents = np.vstack([corners, z])[:, None, None, :]
    moved = np.where(np.eye(n, dtype=bool), corners[:, None, :], parents).reshape(-1, n)
    first = np.unique(np.vstack([z, moved]), axis=0, return_index=True)[1]
    return moved[np.sort(first[first >= len(z)]) - len(z)]


def in_demand(market: Market, offers: Offers) -> Offers:
    """The offers that some type buys, the most bought first."""
    buyers = np.bincount(market.outcome(offers)[0] + 1, minlength=len(offers.z) + 1)[1:]
    return offers.take(np.argsort(-buyers, kind="stable")[: np.count_nonzero(buyers)])


def greedy(market: Market, offers: Offers, k: int, caution: float, rng: np.random.Generator) -> Offers:
    """Add the neighbours that gain most, at most doubling the menu between two polishes of its prices."""
    tastes = np.ascontiguousarray(market.tastes.T)
    for _ in range(GREEDY_ROUNDS):
        size = len(offers.z)
        if size >= k:
            break
        candidates = _neighbours(offers.z)
        if len(candidates) > MOST_CANDIDATES:  # those of the most bought products, and a random draw of the rest
            half = MOST_CANDIDATES // 2
            candidates = np.vstack([candidates[:half], rng.permutation(candidates[half:])[:half]])
        (loadings, base), (_, utility, earned) = market.describe(candidates), market.outcome(offers)
        gains = np.array([_best_margin(b @ tastes + m - utility, earned, caution)[0] for b, m in zip(loadings, base)])
        for j in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > LEAST_GAIN)]:
            worth = loadings[j] @ tastes + base[j] - utility
            gain, margin = _best_margin(worth, earned, caution)
            if gain > max(gains[j] / 2, LEAST_GAIN):  # otherwise a product just added has taken its buyers
                offers = Offers(np.vstack([offers.z, candidates[j]]), np.append(offers.markup, margin - base[j]))
                utility, earned = utility + np.maximum(worth - margin, 0), np.where(worth > margin, margin, earned)
            if len(offers.z) >= min(k, max(2 * size, 1)):
                break
        if len(offers.z) == size:
            break
        offers = in_demand(market, polish(market, offers, GREEDY_TAU, False, GREEDY_POLISH_STEPS))
    return offers


def subdivide(market: Market, offers: Offers, k: int) -> Offers:
    """Put a product midway between each of the pairs that most buyers rank first and second, up to k in all."""
    size = len(offers.z)
    if not 0 < size < k:
        return offers
    # Taking nothing counts as the product that the types value least.
    ends = np.vstack([offers.z, np.ones((2, offers.z.shape[1])) * [[-1], [1]]])
    z = np.vstack([offers.z, ends[(market.describe(ends)[0] @ market.average).argmin()]])
    loadings, markups = market.describe(offers.z)[0], offers.markup
    pairs, utility = np.empty(len(market.tastes), dtype=np.intp), np.empty(len(market.tastes))
    for part in blocks(len(pairs), size):
        table = np.pad(market.tastes[part] @ loadings.T - markups, ((0, 0), (0, 1)))
        two = np.sort(np.argpartition(table, -2, axis=1)[:, -2:], axis=1)
        pairs[part], utility[part] = two @ [size + 1, 1], table.max(axis=1)
    found, counts = np.unique(pairs, return_counts=True)
    chosen = found[np.argsort(-counts, kind="stable")[: k - size]]
    middles = (z[chosen // (size + 1)] + z[chosen % (size + 1)]) / 2
    worths = (
        market.tastes[pairs == pair] @ b - utility[pairs == pair]
        for pair, b in zip(chosen, market.describe(middles)[0])
    )
    new_markups = [np.quantile(worth, 1 - NEWCOMERS_SHARE) for worth in worths]
    return Offers(np.vstack([offers.z, middles]), np.append(markups, new_markups))


def highest_prices(market: Market, offers: Offers) -> Offers:
    """The offers in demand, at the highest prices that change no type's purchase: shortest paths from nothing."""
    offers = in_demand(market, offers)
    k, purchase = len(offers.z), market.outcome(offers)[0]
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
