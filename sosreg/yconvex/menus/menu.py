"""A menu: products y_j at prices r_j, from which a buyer of type x takes the best, or nothing.

The buyer's utility  max(0, max_j Phi(x, y_j) - r_j)  is finitely Y-convex, and the seller earns r_j - cost(y_j).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.yconvex.arguments import rows_in, shares
from sosreg.yconvex.functions.finite import FiniteYConvex
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.menus.market import choose

if TYPE_CHECKING:
    import pandas as pd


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
    shares : ndarray of shape (n_products,) or None
        The share of the fitted types, by weight, that buys each product. The rest buy nothing.
    """

    phi: Surplus
    points: np.ndarray
    prices: np.ndarray
    costs: np.ndarray
    tie: float
    shares: np.ndarray | None = None

    def __repr__(self) -> str:
        count = len(self.prices)
        if not count:
            return "Menu of no products: nothing can be sold at a profit"
        title = "Menu of 1 product" if count == 1 else f"Menu of {count} products"
        if self.shares is not None:
            title += f", bought by {self.shares.sum():.1%} of the types"
        return f"{title}\n{self.table.to_string(float_format='{:.6g}'.format)}"

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each product, numbered as by `purchase`: its features, price, cost and share."""
        import pandas as pd

        names = self.phi.y_box.names or [f"y{i}" for i in range(self.phi.y_box.n_features)]
        terms = pd.DataFrame({"price": self.prices, "cost": self.costs})
        if self.shares is not None:
            terms["share"] = self.shares
        labels = [f"{name} (feature)" if name in terms else name for name in names]
        return pd.concat([pd.DataFrame(self.points.copy(), columns=labels), terms], axis=1)

    def purchase(self, types: Any) -> np.ndarray:
        """The index of the product that each type buys, or -1 for nothing; of shape (n_types,)."""
        if not len(self.prices):
            return np.full(len(rows_in(self.phi.x_box, types, "types")), -1)
        utility, margins = FiniteYConvex(self.phi, self.points, self.prices), self.prices - self.costs
        return utility.map_rows(types, lambda _, table: choose(table, margins, self.tie), dtype=np.intp)

    def profit(self, types: Any, sample_weight: ArrayLike | None = None) -> float:
        """The mean over the types, by weight, of the price paid less the cost."""
        purchase = self.purchase(rows_in(self.phi.x_box, types, "types", allow_empty=False))
        margins = np.append(self.prices - self.costs, 0.0)
        return float(shares(sample_weight, len(purchase), "sample_weight") @ margins[purchase])
