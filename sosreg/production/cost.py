"""A fitted model, read as a cost function C(w, q) of input prices w and outputs q.

By Shephard's lemma, the demand for input i is C_i, the derivative in its price. Everything here follows from that.
"""

from collections.abc import Iterable
from itertools import combinations, permutations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from sosreg.polynomials.box import Feature
from sosreg.production.margins import Margins, ratio, table
from sosreg.regression.fitting.specification import one_of
from sosreg.sections import Fitted

if TYPE_CHECKING:
    import pandas as pd


class CostFunction:
    """The economics of a fitted model whose target is total cost.

    Theory asks for ``[Concave(*prices), Homogeneous(*prices), Increasing()]``, in logarithms. Then shares are never
    negative and add up to 1, and no demand rises with its own price.

    Methods take the columns that `predict` takes, and return a pandas table with a row for each row of X. An input
    goes by the name of its price. A quantity that is undefined at a row is NaN there.

    Parameters
    ----------
    model : fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or CobbDouglas
    prices : list of column names or positions
        The prices of the inputs.
    outputs : list of column names or positions, optional
        Only `returns_to_scale` uses them. They may be left out if just one feature of the polynomial is no price.
    """

    def __init__(
        self, model: Any, prices: Iterable[Feature] | Feature, outputs: Iterable[Feature] | Feature | None = None
    ) -> None:
        fitted = Fitted.of(model).require_single()
        self.model = model
        self._prices = Margins(fitted, fitted.choose(prices))
        self.prices = self._prices.labels
        others = [position for position in fitted.features if position not in self._prices.positions]
        self._outputs = Margins(fitted, others if outputs is None else fitted.choose(outputs))
        self._knows_outputs = outputs is not None or len(others) == 1
        if both := [label for label in self._outputs.labels if label in self.prices]:
            raise ValueError(f"The columns {both} are listed both as prices and as outputs; choose one role for each.")

    def __repr__(self) -> str:
        return f"CostFunction({self.model!r}, prices={self.prices})"

    def demands(self, X: Any) -> "pd.DataFrame":
        """The quantity of each input that the firm uses, ``C_i``."""
        return table(self._prices.slopes(X), X, self.prices)

    def shares(self, X: Any) -> "pd.DataFrame":
        """Each input's share of cost, ``w_i C_i / C``. They add up to 1 under ``Homogeneous(*prices)``.

        A share is NaN where cost is not positive, or the price negative.
        """
        return table(self._prices.elasticities(X), X, self.prices)

    def price_elasticities(self, X: Any) -> "pd.DataFrame":
        """Elasticities of demand at constant output.

        Column (i, j) is ``w_j C_ij / C_i``: the percent more of input i that is used when j costs one percent more.
        It is NaN where the demand for i is not positive.
        """
        pairs = product(range(len(self.prices)), repeat=2)
        return self._prices.pair_table(self._price_elasticities(X), X, pairs)

    def substitution_elasticities(self, X: Any, kind: str = "allen") -> "pd.DataFrame":
        """Elasticities of substitution, with a column (i, j) for each pair of inputs.

        They are NaN where a demand that they divide by is not positive.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
        kind : {"allen", "morishima"}, default="allen"
            Allen's is ``C C_ij / (C_i C_j)``. Morishima's (i, j) is the response of ``x_j / x_i`` to the price of i,
            and has both orders.
        """
        one_of("kind", kind, ("allen", "morishima"))
        responses = self._price_elasticities(X)
        places = range(len(self.prices))
        if kind == "allen":
            shares = self._prices.elasticities(X)[:, None, :]
            return self._prices.pair_table(ratio(responses, shares, shares > 0), X, combinations(places, 2))
        own = np.diagonal(responses, axis1=1, axis2=2)
        return self._prices.pair_table(responses.transpose(0, 2, 1) - own[:, :, None], X, permutations(places, 2))

    def returns_to_scale(self, X: Any) -> "pd.Series":
        """One over the elasticity of cost in all outputs together: above 1 where there are economies of scale.

        It is NaN where cost does not rise with output.
        """
        if not self._outputs.positions:
            raise ValueError("Returns to scale need an output, but every feature of the polynomial is a price.")
        if not self._knows_outputs:
            raise ValueError(
                f"Which of {self._outputs.labels} are outputs? List them, as in CostFunction(model, prices, outputs=)."
            )
        elasticity = self._outputs.elasticities(X).sum(axis=1)
        return table(ratio(1.0, elasticity, elasticity > 0), X, ["returns_to_scale"])["returns_to_scale"]

    def _price_elasticities(self, X: Any) -> np.ndarray:
        demands = self._prices.slopes(X)[:, :, None]
        prices = self._prices.quantities(X)[:, None, :]
        return ratio(prices * self._prices.curvatures(X), demands, demands > 0)
