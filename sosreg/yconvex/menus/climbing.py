"""The gradient search for a menu, in the symbols of `market`.

It moves all products at once, and finds menus that vary smoothly with the type.
"""

import numpy as np

from sosreg.polynomials.factors import blocks
from sosreg.yconvex.menus.market import Market, Offers, stand_ins

ADAM_STEPS = 4000
BATCH = 1024
ADAM_TAU = (20.0, 200.0)  # from soft enough for every product to feel the buyers, to nearly hard
ADAM_RATE = (0.02, 0.001)
MOMENTUM, MEMORY, FLOOR = 0.9, 0.99, 1e-8  # Adam's decay rates for the gradient and its square, and its least divisor
POLISH_STEPS = 40
NEWCOMERS_SHARE = 0.1  # a product put between two others starts with this share of their buyers
STEP_IN_COST = 0.01  # a polish that loses this share of the profit has moved a product across one


def first_offers(market: Market, efficient: np.ndarray, k: int, rng: np.random.Generator) -> Offers:
    """Random products around the efficient ones, each at about half the margin that its buyers would bear."""
    low, high = np.clip([efficient.min(axis=0) - 2 * market.span, efficient.max(axis=0) + 2 * market.span], -1, 1)
    z = rng.uniform(low, high, (k, len(low)))
    types = rng.choice(stand_ins(market.weights), BATCH)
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
    buyers = market.buyers(offers)[:, None]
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


def polish_safely(market: Market, offers: Offers, tau: float) -> Offers:
    """Polish products and prices; or the prices alone, if a step in the cost, which has no slope, misled that."""
    moved = polish(market, offers, tau, move=True)
    if market.cost is None or market.profit(moved) >= (1 - STEP_IN_COST) * market.profit(offers):
        return moved
    return max(moved, polish(market, offers, tau, move=False), key=market.profit)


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
    found, place = np.unique(pairs, return_inverse=True)
    counts = np.bincount(place, market.weights)
    chosen = found[np.argsort(-counts, kind="stable")[: k - size]]
    middles = (z[chosen // (size + 1)] + z[chosen % (size + 1)]) / 2
    new_markups = []
    for pair, b in zip(chosen, market.describe(middles)[0]):
        torn = pairs == pair
        worth = market.tastes[torn] @ b - utility[torn]
        new_markups.append(np.quantile(worth, 1 - NEWCOMERS_SHARE, weights=market.weights[torn], method="inverted_cdf"))
    return Offers(np.vstack([offers.z, middles]), np.append(markups, new_markups))
