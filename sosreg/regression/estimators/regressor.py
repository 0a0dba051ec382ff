"""The scikit-learn estimator."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from sosreg.checks import whole
from sosreg.polynomials import Box
from sosreg.regression.estimators import dask_input
from sosreg.regression.estimators.base import BaseSOSRegressor, State, solve
from sosreg.regression.fitting.problem import check_request
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import NO_ROWS, Specification, penalty
from sosreg.regression.tables.table import Columns, Table, as_table


def _can_stream(estimator: "SOSRegressor") -> bool:
    box, state = estimator.box, estimator.__dict__.get("_state")
    full = isinstance(box, Box) or (
        isinstance(box, Mapping) and len(box) >= (len(state.columns.polynomial) if state else 1)
    )
    if not full or estimator.loss != "squared_error":
        raise AttributeError("partial_fit needs loss='squared_error' and a `box` with a range for every feature.")
    return True


class SOSRegressor(BaseSOSRegressor):
    """Polynomial regression whose shape is proved on a box by a sum-of-squares certificate.

    Parameters
    ----------
    degree : int, default=2
        The polynomial's total degree.
    shape : shape, str or list of them, default=()
        What to impose. A word such as "convex" or "increasing" means that shape in all features.
    box : Box or {feature: (low, high)}, optional
        Where the shapes are proved. A feature without a range gets that of the rows of positive weight. A row of
        positive weight outside the box is an error.
    alpha : float, default=0.0
        The penalty on the mean squared Hessian, with the box mapped to [-1, 1] and y to spread 1.
    order : int, optional
        A floor on the order of Putinar's certificate. A higher order admits more polynomials, at more cost.
    loss : {"squared_error", "absolute_error", "quantile"}, default="squared_error"
    quantile : float, optional
        Between 0 and 1, for loss="quantile" only.
    linear : list of features, default=()
        Columns outside the polynomial and its shapes, with one slope each.
    fixed_effects : list of features, default=()
        Columns outside the polynomial and its shapes, with one intercept a level.
    extrapolation : {"shape", "polynomial", "raise"}, default="shape"
        Outside the box: continue so that the shapes hold, evaluate the polynomial, or raise ValueError.
    solver : {"auto", "interior_point", "splitting", "scs", "clarabel"}, default="auto"
        "auto" chooses between the first two by their estimated cost, and falls back if one stalls.
    tol : float, optional
        The gap to the optimum at which the solver stops, relative to the objective. It never affects whether the
        shapes hold. The default is 1e-6 for the interior point method and 6e-5 for splitting.
    max_iter : int, optional
        The most iterations. A solver that stops early still gives a certified model, with a ConvergenceWarning.
    verbose : bool, default=False
        Show the solver's progress on standard error.
    """

    def __init__(
        self,
        degree: int = 2,
        shape: Any = (),
        *,
        box: Any = None,
        alpha: float = 0.0,
        order: int | None = None,
        loss: str = "squared_error",
        quantile: float | None = None,
        linear: Any = (),
        fixed_effects: Any = (),
        extrapolation: str = "shape",
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.degree = degree
        self.shape = shape
        self.box = box
        self.alpha = alpha
        self.order = order
        self.loss = loss
        self.quantile = quantile
        self.linear = linear
        self.fixed_effects = fixed_effects
        self.extrapolation = extrapolation
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit and certify. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, or pandas, polars or Dask frame, of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        """
        spec, alpha = Specification.of(self), penalty("alpha", self.alpha)
        columns, summary, table = self._summarise(spec, X, y, sample_weight, streaming=False)
        if summary is None:
            raise ValueError(NO_ROWS)
        model = solve(spec, columns, summary, alpha, table, self.verbose)
        self._adopt(State(columns, model, summary if spec.box is not None else None))
        return self

    @available_if(_can_stream)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The fit to all rows so far is solved when a result is first asked for.

        It exists only with the squared error and a `box` that covers every feature. A chunk that is refused
        changes nothing.
        """
        spec, alpha = Specification.of(self), penalty("alpha", self.alpha)
        columns, summary, _ = self._summarise(spec, X, y, sample_weight, streaming=True)
        if self.__sklearn_is_fitted__() and not self._state.is_empty:
            earlier = self._state.rows
            if earlier is None:
                raise ValueError(
                    "This model keeps no summary of its rows, so partial_fit cannot add to it; call `fit`."
                )
            if summary is not None and (summary.box, summary.degree) != (earlier.box, earlier.degree):
                raise ValueError("`degree` or `box` has changed since the earlier rows; restore it, or call `fit`.")
            summary = earlier if summary is None else earlier + summary
        pending = None if summary is None else partial(solve, spec, columns, summary, alpha, None, self.verbose)
        self._adopt(State(columns, pending, summary))
        return self

    def _summarise(
        self, spec: Specification, X: Any, y: Any, sample_weight: Any, streaming: bool
    ) -> tuple[Columns, RowSummary | None, Table | None]:
        degree, lazy = whole("degree", self.degree, 0), dask_input.is_lazy(X)
        if lazy and spec.quantile is not None:
            raise ValueError(f"loss={spec.loss!r} needs all rows in memory; call .compute() on X and y first.")
        head = as_table(
            dask_input.empty_like(X) if lazy else X, bool(spec.fixed_effects), 0 if lazy or streaming else 1
        )
        columns = Columns.of(head, spec.linear, spec.fixed_effects)
        if streaming:
            columns = self._streamed_columns(spec, columns, head)
        rows: Any = (
            dask_input.LazyTable(columns, X, y, sample_weight)
            if lazy
            else columns.read(head).with_targets(y, sample_weight).weighty()
        )
        box = spec.box_for(columns, rows.extent())
        check_request(spec, columns, box, degree, 0 if lazy else len(rows), thorough=lazy or streaming)
        if lazy:
            return columns, rows.summarise(box, degree), None
        return columns, RowSummary.of(rows, box, degree) if len(rows) else None, rows

    def _streamed_columns(self, spec: Specification, columns: Columns, X: Any) -> Columns:
        """The columns of the earlier chunks, if there are any and this one agrees with them."""
        if self.__sklearn_is_fitted__():
            self._read(X[:0], fewest_rows=0)
            earlier = self._state.columns
            if (columns.linear, columns.fixed) != (earlier.linear, earlier.fixed):
                raise ValueError("`linear` or `fixed_effects` has changed since the earlier rows; call `fit`.")
            columns = earlier
        given = spec.given_ranges(columns)
        if missing := [columns.label(i) for axis, i in enumerate(columns.polynomial) if axis not in given]:
            raise ValueError(f"partial_fit needs a range in `box` for every feature; {missing} have none.")
        return columns
