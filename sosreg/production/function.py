"""A fitted model, read as a production function."""

from collections.abc import Iterable, Mapping
from itertools import combinations, permutations
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.polynomials.box import Feature
from sosreg.production.margins import Margins, ratio, table
from sosreg.production.plans.plan import Plan
from sosreg.production.plans.search import cheapest, most_profitable
from sosreg.production.plans.technology import Technology
from sosreg.production.substitution import KINDS
from sosreg.regression.tables.numbers import read_vector
from sosreg.sections import Fitted, Section

if TYPE_CHECKING:
    import pandas as pd

EDGE = 1e-9  # in half widths of the polynomial's box: an input this near an end is on it

Prices = Mapping[Feature, float] | ArrayLike


class ProductionFunction:
    """The economics of a fitted model whose target is output.

    Methods that take `X` want the columns that `predict` wants, and return a pandas table with a row for each row
    of X. A quantity that is undefined at a row is NaN there. Outside the model's box, the results describe its
    continuation.

    Parameters
    ----------
    model : fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or CobbDouglas
        In levels or in logarithms; all results are in your units.
    inputs : list of column names or positions, optional
        The factors of production. By default they are all features of the polynomial; leave out one that is no
        input, such as the year, or that is fixed in the short run.
    """

    def __init__(self, model: Any, inputs: Iterable[Feature] | None = None) -> None:
        self.model = model
        self._fitted = Fitted.of(model).require_single()
        self._margins = Margins(self._fitted, self._fitted.choose(inputs))
        self.inputs = self._margins.labels

    def __repr__(self) -> str:
        return f"ProductionFunction({self.model!r}, inputs={self.inputs})"

    def marginal_products(self, X: Any) -> "pd.DataFrame":
        """The output gained from one more unit of each input, ``f_i``."""
        return table(self._margins.slopes(X), X, self.inputs)

    def output_elasticities(self, X: Any) -> "pd.DataFrame":
        """The percent of output gained from one percent more of each input, ``x_i f_i / f``.

        It is NaN where output is not positive, or the input negative.
        """
        return table(self._margins.elasticities(X), X, self.inputs)

    def returns_to_scale(self, X: Any) -> "pd.Series":
        """The sum of the output elasticities: above 1 for increasing returns, below 1 for decreasing ones."""
        return self.output_elasticities(X).sum(axis=1, skipna=False).rename("returns_to_scale")

    def substitution_rates(self, X: Any) -> "pd.DataFrame":
        """Marginal rates of technical substitution.

        Column (i, j) is ``f_i / f_j``: the units of j that one more unit of i saves at the same output. It is NaN
        where the marginal product of j is zero.
        """
        slopes = self._margins.slopes(X)
        rates = ratio(slopes[:, :, None], slopes[:, None, :], defined=slopes[:, None, :] != 0)
        return self._margins.pair_table(rates, X, permutations(range(len(self.inputs)), 2))

    def substitution_elasticities(self, X: Any, kind: str = "direct") -> "pd.DataFrame":
        """Elasticities of substitution, with a column (i, j) for each pair of inputs.

        An elasticity is NaN unless the inputs that it involves, and their marginal products, are positive. It is
        infinite between perfect substitutes; among three or more inputs, "allen" and "morishima" are NaN where the
        isoquant is straight in some direction.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
        kind : {"direct", "allen", "morishima"}, default="direct"
            "direct" holds output and the other inputs fixed. The other two let every input adjust; Morishima's
            (i, j) is the response of ``x_j / x_i`` to the price of i, and has both orders. For two inputs all agree.
        """
        if kind not in KINDS:
            raise ValueError(f"Unknown kind {kind!r}; choose from {list(KINDS)}.")
        slopes = self._margins.slopes(X)
        x = self._margins.quantities(X)
        usable = (x > 0) & (slopes > 0)
        if kind != "direct":
            usable &= usable.all(axis=1, keepdims=True)
        g = np.where(usable, x * slopes, 1.0)
        H = self._margins.curvatures(X) * x[:, :, None] * x[:, None, :]
        total = g.sum(axis=1, keepdims=True)
        values = KINDS[kind](g / total, H / total[:, :, None])
        values = np.where(usable[:, :, None] & usable[:, None, :], values, np.nan)
        pairs = permutations if kind == "morishima" else combinations
        return self._margins.pair_table(values, X, pairs(range(len(self.inputs)), 2))

    def efficiency(self, X: Any, y: ArrayLike) -> "pd.Series":
        """Observed output over the frontier's, for a model fitted with ``loss="quantile"``.

        A row above the frontier scores over 1. The score is NaN where the frontier is not positive.
        """
        if getattr(self.model, "loss", None) != "quantile":
            raise ValueError(
                "Efficiency is measured against a frontier, but this model is not fitted to a quantile. "
                "Fit an SOSRegressor with loss='quantile' and a high quantile, such as 0.9."
            )
        frontier = self.model.predict(X)
        if np.shape(y) != frontier.shape:
            raise ValueError(f"y needs one output for each of the {len(frontier)} rows; got shape {np.shape(y)}.")
        output = read_vector(y, "y", len(frontier))
        return table(ratio(output, frontier, defined=frontier > 0), X, ["efficiency"])["efficiency"]

    def maximize_profit(
        self, prices: Prices, output_price: float = 1.0, given: Mapping[Feature, Any] | None = None
    ) -> Plan:
        """The inputs of greatest profit in the model's box: the global optimum.

        The model must be concave in the inputs, or have ``Concave(power=)``, or be a Cobb-Douglas function. Under
        increasing returns the optimum is usually on the box's edge.

        Parameters
        ----------
        prices : {input: price}, or a sequence in the order of `inputs`
        output_price : float, default=1.0
        given : {column: value}, optional
            The value of every column that is not an input. A row of X will do: its inputs are ignored.

        Returns
        -------
        Plan
        """
        if not isinstance(output_price, Real) or not 0 < float(output_price) < np.inf:
            raise ValueError(f"output_price must be a positive number; got {output_price!r}.")
        section = self._section(given)
        w = self._prices(prices)
        x = most_profitable(Technology(section), w / output_price)
        return self._plan(section, x, w, output_price)

    def minimize_cost(self, prices: Prices, output: float, given: Mapping[Feature, Any] | None = None) -> Plan:
        """The cheapest inputs in the model's box that produce at least `output`: the global optimum.

        The model must be one that `maximize_profit` takes.

        Parameters
        ----------
        prices : {input: price}, or a sequence in the order of `inputs`
        output : float
            It is an error to ask for more than the box can produce.
        given : {column: value}, optional
            As in `maximize_profit`.

        Returns
        -------
        Plan
        """
        if not isinstance(output, Real) or not np.isfinite(float(output)):
            raise ValueError(f"output must be a finite number; got {output!r}.")
        section = self._section(given)
        w = self._prices(prices)
        x = cheapest(Technology(section), w, float(output))
        return self._plan(section, x, w, output_price=np.nan)

    def _prices(self, prices: Any) -> np.ndarray:
        """The prices in the order of the inputs."""
        listed = prices
        if hasattr(prices, "items"):
            known, positions = self._fitted.by_position(prices), self._margins.positions
            listed = [known[position] for position in positions] if set(known) == set(positions) else []
        w = np.array(listed, dtype=float, ndmin=1)
        if w.shape != (len(self.inputs),) or not (np.isfinite(w) & (w >= 0)).all():
            raise ValueError(f"Give one finite price, 0 or more, for each of the inputs {self.inputs}; got {prices!r}.")
        return w

    def _section(self, given: Mapping[Feature, Any] | None) -> Section:
        fitted, inputs = self._fitted, self._margins.positions
        held = fitted.by_position(given)
        if missing := sorted(set(range(fitted.columns.count)) - set(held) - set(inputs)):
            raise ValueError(
                f"The columns {fitted.labels(missing)} are not inputs; pass their values as given={{column: value}}."
            )
        return Section(fitted, inputs, held)

    def _plan(self, section: Section, x: np.ndarray, prices: np.ndarray, output_price: float) -> Plan:
        import pandas as pd

        box = section.box
        hair = EDGE * self._fitted.steps(section.free, x)
        at_ends = [x <= box.lower + hair, x >= box.upper - hair]
        x = np.select(at_ends, [box.lower, box.upper], x)
        columns = {
            "quantity": x,
            "price": prices,
            "marginal_product": self._margins.slopes(section.rows(x[None]))[0],
            "edge": np.select(at_ends, ["lower", "upper"], ""),
        }
        output = float(section(x[None])[0])
        cost = float(prices @ x)
        return Plan(pd.DataFrame(columns, index=self.inputs), output, cost, profit=output_price * output - cost)
