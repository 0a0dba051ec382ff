"""`fit_menu`: from the user's types and cost to a market free of units, and from its best offers back to a menu."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.maxima.branching import to_rows
from sosreg.polynomials import Box, Polynomial
from sosreg.threads import single_thread
from sosreg.yconvex.arguments import checked_callable, rows_in, shares
from sosreg.yconvex.envelopes.transforms import transform
from sosreg.yconvex.functions.finite import require_surplus
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.menus.climbing import BATCH
from sosreg.yconvex.menus.contest import best_offers
from sosreg.yconvex.menus.market import TIE, Market, stand_ins
from sosreg.yconvex.menus.menu import Menu
from sosreg.yconvex.sources import is_source, restricted

PROBED_TYPES = 1024  # whose efficient products set the scales
PROBE_CELLS = 16  # those products need only be roughly right
SPAN = 2.0  # a feature's span is the distance, at most half the box, over which the surplus moves by so many units
ALIKE = 0.01  # a spread below this share of the surplus says nothing of the scale of prices
ROUNDING = 64 * np.finfo(float).eps  # of a utility, as a share of the terms that make it up


def _checked_cost(cost: Any, box: Box) -> Callable[[np.ndarray], np.ndarray]:
    if cost is None:
        return Polynomial([0.0], box)
    return restricted(cost, box, "cost") if is_source(cost) else checked_callable(cost, "cost")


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


def fit_menu(
    phi: Surplus,
    types: Any,
    n_points: int = 64,
    cost: Any = None,
    n_init: int = 1,
    random_state: int | np.random.Generator | None = 0,
    sample_weight: ArrayLike | None = None,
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
    sample_weight : array-like of shape (n_types,), optional
        How common each type is, in any unit. Zeros are allowed.

    Returns
    -------
    Menu
    """
    require_surplus(phi)
    X, box = rows_in(phi.x_box, types, "types", allow_empty=False), phi.y_box
    k, n_init, cost_of = whole("n_points", n_points, 1), whole("n_init", n_init, 1), _checked_cost(cost, box)
    weights = shares(sample_weight, len(X), "sample_weight")
    X, weights = X[weights > 0], weights[weights > 0]
    a, b = phi.factors
    size = 48 * len(X) * a.coefficients.shape[1] + 32 * k * (k + BATCH + 2 * box.n_features**2)
    require_memory(size, f"A menu of {k:,} products for {len(X):,} types", "Lower n_points or use fewer types")
    rng, features = np.random.default_rng(random_state), a(X)

    probed = rng.permutation(stand_ins(weights) if len(X) > PROBED_TYPES else np.arange(len(X)))[:PROBED_TYPES]
    unit, span, efficient = _scales(phi, X[probed], cost_of)
    average = weights @ features
    scaled_cost = None if cost is None else lambda y: cost_of(y) / unit
    market = Market((features - average) / unit, weights * len(X), average / unit, b, scaled_cost, span)
    with single_thread():
        offers = best_offers(market, efficient, k, n_init, rng)

    points = to_rows(box, offers.z)
    prices = unit * offers.markup + b(points) @ average
    order = np.argsort(prices, kind="stable")
    costs = cost_of(points[order]) if len(order) else np.empty(0)
    tie = TIE * unit + ROUNDING * np.abs(phi.coefficients).sum()
    menu = Menu(phi, points[order], prices[order], costs, tie)
    return replace(menu, shares=np.bincount(menu.purchase(X) + 1, weights, len(order) + 1)[1:])
