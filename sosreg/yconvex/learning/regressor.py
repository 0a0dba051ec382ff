"""The estimator: least squares over finitely Y-convex functions."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from sosreg.checks import whole
from sosreg.limits import require_memory
from sosreg.polynomials import Box
from sosreg.polynomials.box import require_finite
from sosreg.regression.fitting.specification import NO_ROWS
from sosreg.regression.tables.containers import as_table
from sosreg.regression.tables.matching import adopt, read_rows
from sosreg.regression.tables.table import Columns, Table
from sosreg.storage.savable import Document, Savable
from sosreg.threads import single_thread
from sosreg.yconvex.arguments import rows_in
from sosreg.yconvex.functions.finite import FiniteYConvex
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.learning.family import Planes, Sections
from sosreg.yconvex.learning.observations import merged
from sosreg.yconvex.learning.search import Search, planned_bytes


class _Everywhere(FiniteYConvex):
    """The same pieces at any checked rows, beyond the box too."""

    def _rows(self, X: Any) -> np.ndarray:
        return np.asarray(X)


def _finite_rows(table: Table) -> np.ndarray:
    rows = table.block(slice(None))
    require_finite(rows, table.labels)
    return rows


def _positions(box: Box, columns: Columns) -> list[int]:
    """Where each feature of the box is in X: by name if both have names, and otherwise in order."""
    if columns.count != box.n_features or (box.names and columns.names and set(box.names) != set(columns.names)):
        found = list(columns.names) if columns.names else f"{columns.count} columns"
        raise ValueError(f"X must hold just the surplus's features of x, {list(box.labels)}; got {found}.")
    if box.names and columns.names:
        return [columns.names.index(name) for name in box.names]
    return list(range(box.n_features))


class YConvexRegressor(Savable, RegressorMixin, BaseEstimator):
    """Least squares fit of ``max_j surplus(x, points[j]) - prices[j]``, in both the points and the prices.

    With the default surplus this is a maximum of planes: a convex function that may have kinks. The result is Y-convex
    by its form. The problem is not convex, so it is a good fit and not a proved optimum.

    Parameters
    ----------
    surplus : Surplus, optional
        The rows must lie in its `x_box`, and the points are sought in its `y_box`. The default is x . y with any
        slopes y, which predicts everywhere.
    n_points : int, optional
        The most pieces; those that no row needs are left out. By default an information criterion chooses.
    random_state : int, numpy.random.Generator or None, default=0
        Picks the neighbourhoods from which new pieces start.

    Attributes
    ----------
    function_ : FiniteYConvex
        The fit, with lean prices. For the default surplus its box is the range of the rows, and its points are slopes.
    n_points_ : int
        Its number of pieces. A smooth function is followed by many, up to 1,000.
    """

    function_: FiniteYConvex
    _columns: Columns
    _order: list[int]  # the position in X of each feature of the surplus
    _is_bounded: bool
    _predictor: FiniteYConvex

    def __init__(
        self,
        surplus: Surplus | None = None,
        n_points: int | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.surplus = surplus
        self.n_points = n_points
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 2 counts as the row given twice.
        """
        phi = self.surplus
        if not (phi is None or isinstance(phi, Surplus)):
            raise ValueError(f"surplus must be a Surplus or None; got {type(phi).__name__}. See Surplus.from_sympy.")
        n_points = None if self.n_points is None else whole("n_points", self.n_points, 1)
        X = as_table(X, keep_objects=False)
        columns = Columns.of(X)
        table = columns.read(X).with_targets(y, sample_weight).weighty()
        if not len(table):
            raise ValueError(NO_ROWS)
        lower, upper = table.extent()
        n_factors = columns.count if phi is None else phi.factors[0].coefficients.shape[1]
        width = max(n_factors, columns.count if phi is None else phi.y_box.n_features)
        require_memory(
            planned_bytes(len(table), width, n_points),
            f"A Y-convex fit to {len(table):,} rows of {columns.count:,} features",
            "Use fewer rows, features or n_points",
        )

        rows = _finite_rows(table)
        if phi is not None:
            rows = rows_in(phi.x_box, rows[:, _positions(phi.x_box, columns)], "X")
        weights = np.ones(len(rows)) if table.weights is None else table.weights
        data = merged(rows, np.asarray(table.y, dtype=float), weights)
        with single_thread():
            family = Planes(Box(lower, upper, columns.names), data) if phi is None else Sections(phi, data)
            search = Search(family, n_points, np.random.default_rng(self.random_state))
            function = family.function(search.with_count() if n_points else search.choosing_count())
        self._adopt(columns, function, is_bounded=phi is not None)
        return self

    def _adopt(self, columns: Columns, function: FiniteYConvex, is_bounded: bool) -> None:
        adopt(
            self,
            columns,
            function_=function,
            n_points_=len(function.prices),
            _columns=columns,
            _order=_positions(function.phi.x_box, columns),
            _is_bounded=is_bounded,
            _predictor=function if is_bounded else _Everywhere(function.phi, function.points, function.prices),
        )

    def _read(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return _finite_rows(read_rows(self, self._columns, X))[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        """Predictions, of shape (n_rows,)."""
        rows = self._read(X)
        return self._predictor(rows)

    def gradient(self, X: Any) -> np.ndarray:
        """The slopes of `predict`, of shape (n_rows, n_features). At a kink they are those of one of its pieces."""
        rows = self._read(X)
        return self._predictor.gradient(rows)[:, np.argsort(self._order)]

    def _contents(self) -> Document:
        check_is_fitted(self)
        return {
            "columns": asdict(self._columns),
            "surplus": [self.function_.phi.coefficients, self.function_.phi.x_box, self.function_.phi.y_box],
            "points": self.function_.points,
            "prices": self.function_.prices,
            "surplus_was_given": self._is_bounded,
        }

    def _restore(self, contents: Document) -> None:
        function = FiniteYConvex(Surplus(*contents["surplus"]), contents["points"], contents["prices"])
        function(function.phi.x_box.center[None])  # raises if the parts do not belong together
        self.surplus = function.phi if contents["surplus_was_given"] else None
        self._adopt(Columns(**contents["columns"]), function, is_bounded=contents["surplus_was_given"])
