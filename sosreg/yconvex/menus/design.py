"""Menus: products y_j at prices r_j, from which a buyer of type x takes the best, or nothing.

The buyer's utility  max(0, max_j Phi(x, y_j) - r_j)  is finitely Y-convex, and the seller earns r_j - cost(y_j).
Two searches run on half the types and are judged, with hard choices, on the other half. The winner is refitted to all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.maxima.branching import to_rows
from sosreg.polynomials import Box, Polynomial
from sosreg.threads import single_thread
from sosreg.yconvex.arguments import checked_callable, restricted, rows_in
from sosreg.yconvex.envelopes.transforms import transform
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.menus import search
from sosreg.yconvex.menus.market import TIE, Market, Offers, choose

FEWEST_TO_HOLD_OUT = 512  # fewer types are taken to be the whole population, not a sample
RUN_PAIRS = 128  # the halves are made of runs of rows, which keeps sorted or quasi-random types evenly spread
POLISH_TAUS = (80.0, 320.0, 1280.0, 5120.0, 20480.0)  # a harder choice has less bias and more noise
PROBED_TYPES = 1024  # whose efficient products set the scales
PROBE_CELLS = 16  # those products need only be roughly right
SPAN = 2.0  # a feature's span is the distance, at most half the box, over which the surplus moves by so many units
ALIKE = 0.01  # a spread below this share of the surplus says nothing of the scale of prices
ROUNDING = 64 * np.finfo(float).eps  # of a utility, as a share of the terms that make it up


@dataclass(frozen=True, eq=False, repr=False)
class Menu:
    """Products with prices, as `fit_menu` returns them, from the cheapest up. It is empty if nothing can be sold.

    Attributes
    ----------
    phi : Surplus
    points : ndarray of shape (n_products, n_y_features)
    prices, costs : ndarray of shape (n_products,)
    tie : float
        Utilities closer than this count as equal, and the buyer then takes what earns the seller most.
    """

    phi: Surplus
    points: np.ndarray
    prices: np.ndarray
    costs: np.ndarray
    tie: float

    def __repr__(self) -> str:
        return f"<Menu of {len(self.prices)} products in {self.phi.y_box}>"

    def purchase(self, types: Any) -> np.ndarray:
        """The index of the product that each type buys, or -1 for nothing; of shape (n_types,)."""
        if not len(self.prices):
            return np.full(len(rows_in(self.phi.x_box, types, "types")), -1)
        utility, margins = FiniteYConvex(self.phi, self.points, self.prices), self.prices - self.costs
        return utility.map_rows(types, lambda _, table: choose(table, margins, self.tie), dtype=np.intp)

    def profit(self, types: Any) -> float:
        """The mean over the types of the price paid less the cost."""
        purchase = self.purchase(rows_in(self.phi.x_box, types, "types", allow_empty=False))
        return float(np.append(self.prices - self.costs, 0.0)[purchase].mean())


class _Candidate(NamedTuple):
    profit: float  # on the judging types
    offers: Offers
    tau: float


def _checked_cost(cost: Any, box: Box) -> Callable[[np.ndarray], np.ndarray]:
    cost = Polynomial([0.0], box) if cost is None else getattr(cost, "polynomial_", cost)
    return restricted(cost, box, "cost") if isinstance(cost, Polynomial) else checked_callable(cost, "cost")


def _scales(phi: Surplus, types: np.ndarray, cost: Any) -> tuple[float, np.ndarray, np.ndarray]:
    """The unit of money, the span of each feature, and the types' efficient products z.

    They are measured where the trade is, so that a needlessly wide box of products does not blunt the search.
    """
    (a, b), box = phi.factors, phi.y_box
    efficient, features = transform(phi.swapped(), cost, types, max_cells=PROBE_CELLS).maximizers, a(types)
    surplus = np.einsum("mk,mk->m", features, b(efficient))
    unit = max(surplus.std(), ALIKE * np.abs(surplus).mean())
    slopes = np.sqrt((np.einsum("mik,mk->mi", b.gradient(efficient), features) ** 2).mean(axis=0)) * box.scale
    if unit <= ROUNDING * np.abs(phi.coefficients).sum():  # nothing probed is worth making
        unit = np.abs(phi.coefficients).sum() or 1.0
    return float(unit), SPAN * unit / np.maximum(slopes, SPAN * unit), box.to_unit(efficient)


def _halves(n_types: int, rng: np.random.Generator) -> np.ndarray:
    """A mask that takes, at random, one of each two neighbouring runs of rows."""
    run = np.arange(n_types) * 2 * RUN_PAIRS // n_types
    return run % 2 == rng.integers(2, size=RUN_PAIRS)[run // 2]


def _hardened(train: Market, judge: Market, offers: Offers, k: int, is_greedy: bool) -> _Candidate:
    """Polish at harder and harder choices, for as long as the judging types pay more."""
    best = _Candidate(-np.inf, offers, 0.0)
    for tau in POLISH_TAUS[0 if is_greedy else 1 :]:
        offers = offers if is_greedy else search.subdivide(train, offers, k)
        offers = search.in_demand(train, search.polish(train, offers, tau, move=True))
        profit = judge.profit(search.highest_prices(train, offers) if train is judge else offers)
        if profit >= best.profit:
            best = _Candidate(profit, offers, tau)
        elif train is not judge:
            break
    return best


def _best_offers(market: Market, efficient: np.ndarray, k: int, n_init: int, rng: np.random.Generator) -> Offers:
    train = judge = market
    if hold_out := len(market.tastes) >= FEWEST_TO_HOLD_OUT:
        half = _halves(len(market.tastes), rng)
        train, judge = market.subset(half), market.subset(~half)
    nothing, caution = Offers(np.empty((0, market.b.box.n_features)), np.empty(0)), search.CAUTION * hold_out
    faces = search.greedy(train, nothing, k, caution, rng)
    starts = (search.adam(train, search.first_offers(train, efficient, k, rng), rng) for _ in range(n_init))
    climbed = max((_hardened(train, judge, search.in_demand(train, s), k, False) for s in starts), key=itemgetter(0))
    stepwise = _hardened(train, judge, faces, k, True)
    # The greedy search guards against noise and the other does not, so the other must win by a standard error.
    gain = judge.outcome(climbed.offers)[2] - judge.outcome(stepwise.offers)[2]
    is_greedy = gain.mean() <= hold_out * gain.std() / np.sqrt(len(gain))
    _, offers, tau = stepwise if is_greedy else climbed
    if hold_out:
        if is_greedy:  # the products with few buyers are chosen again, now that there are twice the types
            offers = search.greedy(market, faces.take(slice((k + 1) // 2)), k, caution, rng)
        else:
            offers = search.polish(market, search.subdivide(market, offers, k), tau, move=True)
        offers = search.polish(market, offers, tau, move=True)
    offers = search.highest_prices(market, offers)
    return offers if market.profit(offers) > 0 else nothing


def fit_menu(
    phi: Surplus,
    types: Any,
    n_points: int = 64,
    cost: Any = None,
    n_init: int = 1,
    random_state: int | np.random.Generator | None = 0,
) -> Menu:
    """Search for the menu that earns most from a sample of buyers, who each take one product or nothing.

    The problem is not concave: the result is a good menu, not a proved optimum.

    Parameters
    ----------
    phi : Surplus
        What a product y is worth to a buyer of type x. The products may lie anywhere in its `y_box`.
    types : array-like or data frame of shape (n_types, n_x_features)
    n_points : int
        The most products. Those that no type buys are left out.
    cost : Polynomial, fitted model or callable, optional
        The cost of making one unit of a product. A callable takes an array of shape (n_rows, n_y_features).
    n_init : int
        The number of random starts of the gradient search.
    random_state : int, numpy.random.Generator or None

    Returns
    -------
    Menu
    """
    require_surplus(phi)
    X, box = rows_in(phi.x_box, types, "types", allow_empty=False), phi.y_box
    k, n_init, cost_of = whole("n_points", n_points, 1), whole("n_init", n_init, 1), _checked_cost(cost, box)
    a, b = phi.factors
    size = 48 * len(X) * a.coefficients.shape[1] + 32 * k * (k + search.BATCH + 2 * box.n_features**2)
    require_memory(size, f"A menu of {k:,} products for {len(X):,} types", "Lower n_points or use fewer types")
    rng, features = np.random.default_rng(random_state), a(X)

    unit, span, efficient = _scales(phi, X[rng.permutation(len(X))[:PROBED_TYPES]], cost_of)
    average, scaled_cost = features.mean(axis=0), None if cost is None else lambda y: cost_of(y) / unit
    market = Market((features - average) / unit, average / unit, b, scaled_cost, span)
    with single_thread():
        offers = _best_offers(market, efficient, k, n_init, rng)

    points = to_rows(box, offers.z)
    prices = unit * offers.markup + b(points) @ average
    order = np.argsort(prices, kind="stable")
    tie = TIE * unit + ROUNDING * np.abs(phi.coefficients).sum()
    return Menu(phi, points[order], prices[order], cost_of(points[order]) if len(order) else prices, tie)
