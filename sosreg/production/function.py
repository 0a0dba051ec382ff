"""A fitted model, read as a production function."""

from collections.abc import Iterable, Mapping
from itertools import combinations, permutations
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.polynomials.box import Feature, require_finite
from sosreg.production.plans import Plan, Planner
from sosreg.production.section import Section, box_positions, by_position, column, column_labels, polynomial_columns
from sosreg.production.substitution import KINDS

if TYPE_CHECKING:
    import pandas as pd

FLAT = 1e-6  # a slope that moves output by less than this share of its range, across the box, is the solver's zero

Prices = Mapping[Feature, float] | ArrayLike


class ProductionFunction:
    """The economics of a fitted model whose target is output.

    Methods that take `X` want the columns that `predict` wants, and return a pandas table with a row for each row
    of X. A quantity that is undefined at a row is NaN there. Outside the model's box, the results describe its
    continuation.

    Parameters
    ----------
    model : fitted SOSRegressor or SOSRegressorCV
    inputs : list of column names or positions, optional
        The factors of production. By default they are all features of the polynomial; leave out one that is no
        input, such as the year, or that is fixed in the short run.
    """

    def __init__(self, model: Any, inputs: Iterable[Feature] | None = None) -> None:
        self.model = model
        self._columns = polynomial_columns(model, inputs)
        self.inputs = [column_labels(model)[i] for i in self._columns]

    def __repr__(self) -> str:
        return f"ProductionFunction({self.model!r}, inputs={self.inputs})"

    def marginal_products(self, X: Any) -> "pd.DataFrame":
        """The output gained from one more unit of each input, ``f_i``."""
        return _table(self._slopes(X), X, self.inputs)

    def output_elasticities(self, X: Any) -> "pd.DataFrame":
        """The percent of output gained from one percent more of each input, ``x_i f_i / f``.

        It is NaN where output is not positive, or the input negative.
        """
        output, x = self.model.predict(X)[:, None], self._quantities(X)
        return _table(_ratio(x * self._slopes(X), output, (output > 0) & (x >= 0)), X, self.inputs)

    def returns_to_scale(self, X: Any) -> "pd.Series":
        """The sum of the output elasticities: above 1 for increasing returns, below 1 for decreasing ones."""
        return self.output_elasticities(X).sum(axis=1, skipna=False).rename("returns_to_scale")

    def substitution_rates(self, X: Any) -> "pd.DataFrame":
        """Marginal rates of technical substitution.

        Column (i, j) is ``f_i / f_j``: the units of j that one more unit of i saves at the same output. It is NaN
        where the marginal product of j is zero.
        """
        slopes = self._slopes(X)
        rates = _ratio(slopes[:, :, None], slopes[:, None, :], slopes[:, None, :] != 0)
        return self._pairs(rates, X, ordered=True)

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
        slopes, x = self._slopes(X), self._quantities(X)
        usable = (x > 0) & (slopes > 0)
        if kind != "direct":
            usable &= usable.all(axis=1, keepdims=True)
        g = np.where(usable, x * slopes, 1.0)
        H = self.model.hessian(X)[:, self._columns][:, :, self._columns] * x[:, :, None] * x[:, None, :]
        total = g.sum(axis=1, keepdims=True)
        values = KINDS[kind](g / total, H / total[:, :, None])
        return self._pairs(np.where(usable[:, :, None] & usable[:, None, :], values, np.nan), X, kind == "morishima")

    def efficiency(self, X: Any, y: ArrayLike) -> "pd.Series":
        """Observed output over the frontier's, for a model fitted with ``loss="quantile"``.

        A row above the frontier scores over 1. The score is NaN where the frontier is not positive.
        """
        if self.model.loss != "quantile":
            raise ValueError(
                f"Efficiency is measured against a frontier, but this model has loss={self.model.loss!r}. "
                "Fit it with loss='quantile' and a high quantile, such as 0.9."
            )
        frontier, output = self.model.predict(X), np.asarray(y, dtype=float)
        if output.shape != frontier.shape:
            raise ValueError(f"y needs one output for each of the {len(frontier)} rows; got shape {output.shape}.")
        require_finite(output[:, None], ["y"])
        return _table(_ratio(output, frontier, frontier > 0), X, ["efficiency"])["efficiency"]

    def maximize_profit(
        self, prices: Prices, output_price: float = 1.0, given: Mapping[Feature, Any] | None = None
    ) -> Plan:
        """The inputs of greatest profit in the model's box. The model must be concave in them.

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
        section, w = self._concave_section(given), self._prices(prices)
        planner = Planner(section)
        return self._plan(section, planner.inputs(planner.most_profitable(w / output_price)), w, output_price)

    def minimize_cost(self, prices: Prices, output: float, given: Mapping[Feature, Any] | None = None) -> Plan:
        """The cheapest inputs in the model's box that produce at least `output`. The model must be concave in them.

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
        section, w = self._concave_section(given), self._prices(prices)
        planner = Planner(section)
        return self._plan(section, planner.inputs(planner.cheapest(w, output)), w, np.nan)

    def _quantities(self, X: Any) -> np.ndarray:
        """The inputs' columns of an X that the model has accepted."""
        return np.column_stack([column(X, i) for i in self._columns]).astype(float)

    def _slopes(self, X: Any) -> np.ndarray:
        slopes, box = self.model.gradient(X)[:, self._columns], Section(self.model, self._columns, {}).box
        noise = FLAT * np.ptp(self.model.polynomial_.enclosure())
        return np.where(np.abs(slopes) * 2 * box.scale <= noise, 0.0, slopes)

    def _pairs(self, values: np.ndarray, X: Any, ordered: bool) -> "pd.DataFrame":
        import pandas as pd

        if len(self.inputs) < 2:
            raise ValueError(f"Substitution needs two inputs or more; this function has only {self.inputs}.")
        i, j = np.transpose(list((permutations if ordered else combinations)(range(len(self.inputs)), 2)))
        return _table(values[:, i, j], X, pd.MultiIndex.from_arrays(np.array(self.inputs)[[i, j]].tolist()))

    def _prices(self, prices: Any) -> np.ndarray:
        if hasattr(prices, "items"):
            known = by_position(self.model, prices)
            listed = [known[i] for i in self._columns] if set(known) == set(self._columns) else []
        else:
            listed = prices
        w = np.array(listed, dtype=float, ndmin=1)
        if w.shape != (len(self.inputs),) or not (np.isfinite(w) & (w >= 0)).all():
            raise ValueError(f"Give one finite price, 0 or more, for each of the inputs {self.inputs}; got {prices!r}.")
        return w

    def _concave_section(self, given: Mapping[Feature, Any] | None) -> Section:
        model, held = self.model, by_position(self.model, given)
        if missing := [name for i, name in enumerate(column_labels(model)) if i not in {*held, *self._columns}]:
            raise ValueError(f"The columns {missing} are not inputs; pass their values as given={{column: value}}.")
        free = set(box_positions(model, self._columns))
        if model.polynomial_.degree > 1 and not any(
            rule.kind == "curvature" and rule.upper <= 0 and free <= set(rule.features) and rule.box == model.box_
            for rule in model.certificate_.inequalities
        ):
            raise ValueError(
                f"The model is not proved concave in {self.inputs} on its whole box, so an optimum might only be "
                f"local. Fit it with Concave({', '.join(map(repr, self.inputs))}) among its shapes."
            )
        return Section(model, self._columns, held)

    def _plan(self, section: Section, x: np.ndarray, prices: np.ndarray, output_price: float) -> Plan:
        import pandas as pd

        edge = np.select([x == section.box.lower, x == section.box.upper], ["lower", "upper"], "")
        slopes = self._slopes(section.rows(x[None]))[0]
        table = pd.DataFrame({"quantity": x, "price": prices, "marginal_product": slopes, "edge": edge}, self.inputs)
        output, cost = float(section(x[None])[0]), float(prices @ x)
        return Plan(table, output, cost, output_price * output - cost)


def _ratio(top: np.ndarray, bottom: np.ndarray, defined: np.ndarray) -> np.ndarray:
    return top / np.where(defined, bottom, np.nan)


def _table(values: np.ndarray, X: Any, columns: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(values, X.index if isinstance(X, pd.DataFrame) else None, columns)
