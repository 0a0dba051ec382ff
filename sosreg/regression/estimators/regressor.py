"""The estimator whose degree and penalty are given."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from sosreg.checks import whole
from sosreg.polynomials import Box
from sosreg.regression.estimators import dask_input
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.estimators.state import State, solve
from sosreg.regression.estimators.training import Training
from sosreg.regression.fitting.losses import LOSSES
from sosreg.regression.fitting.request import check_request
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import NO_ROWS, Specification, penalty
from sosreg.regression.tables.containers import is_lazy
from sosreg.regression.tables.table import Columns, Table


def _can_stream(estimator: "SOSRegressor") -> bool:
    box = estimator.box
    n_features = len(estimator._state.columns.polynomial) if estimator.__sklearn_is_fitted__() else 1
    has_full_box = isinstance(box, Box) or (isinstance(box, Mapping) and len(box) >= n_features)
    streamable = [name for name, loss in LOSSES.items() if not loss.needs_rows]
    if not has_full_box or estimator.loss not in streamable:
        raise AttributeError(f"partial_fit needs a loss in {streamable} and a `box` with a range for every feature.")
    return True


class SOSRegressor(BaseSOSRegressor):
    """Polynomial regression whose shape is proved on a box by a sum-of-squares certificate.

    Parameters
    ----------
    degree : int, default=2
        The polynomial's total degree.
    shape : shape, str, {feature: sign} or list of them, default=()
        What to impose. A word such as "convex" or "increasing" means that shape in all features. A sign is 1 for
        increasing, -1 for decreasing and 0 for neither.
    box : Box or {feature: (low, high)}, optional
        Where the shapes are proved. A feature without a range gets that of the rows of positive weight. A row of
        positive weight outside the box is an error.
    log_x : bool, list of features or {feature: offset}, default=False
        The features that enter the polynomial as log(x), or as log(x + offset). True means all of them.
    log_y : bool, default=False
        Take the loss in log(y), and predict the exponential. With either option, shapes, `box` and predictions stay
        in your units, and only `polynomial_` is in logarithms.
    alpha : float, default=0.0
        The penalty on the mean squared Hessian, with the box mapped to [-1, 1] and y to spread 1.
    order : int, optional
        A floor on the order of Putinar's certificate. A higher order admits more polynomials, at more cost.
    loss : str, default="squared_error"
        Or "absolute_error", "quantile", "huber", "expectile", and with a logarithmic link "poisson" and "gamma".
    quantile : float, optional
        Between 0 and 1, for the losses "quantile" and "expectile" only.
    linear : list of features, default=()
        Columns outside the polynomial and its shapes, with one slope each.
    fixed_effects : list of features, default=()
        Columns outside the polynomial and its shapes, with one intercept a level.
    extrapolation : {"shape", "faces", "polynomial", "raise"}, default="shape"
        Outside the box, "shape" continues so that the shapes hold. So does "faces", more crudely and quickly, with one
        slope a face. "polynomial" evaluates the polynomial, and "raise" raises ValueError.
    solver : {"auto", "interior_point", "splitting", "scs", "clarabel"}, default="auto"
        "auto" chooses between the first two by their estimated cost, and falls back if one stalls.
    tol : float, optional
        The gap to the optimum at which the solver stops, relative to the objective. It never affects whether the
        shapes hold. The default is 1e-6 for the interior point method and 9e-5 for splitting.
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
        log_x: Any = False,
        log_y: bool = False,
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
        self.log_x = log_x
        self.log_y = log_y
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, gradients: Any = None) -> Self:
        """Fit and certify. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, or pandas, polars or Dask frame, of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        gradients : array-like of shape (n_rows, n_features) or {feature: array-like}, optional
            Observed slopes of y, in your units; NaN where unobserved. A frame may hold only some of X's columns.
        """
        spec = Specification.of(self)
        alpha = penalty("alpha", self.alpha)
        rows = None
        if is_lazy(X):
            columns, summary = self._summarise_partitions(spec, X, y, sample_weight, gradients, streaming=False)
        else:
            training = Training.read(spec, X, y, sample_weight, gradients)
            columns, rows = training.columns, training.rows
            summary = self._summarise(spec, columns, rows, streaming=False)
        if summary is None:
            raise ValueError(NO_ROWS)
        model = solve(spec, columns, summary, alpha, rows, self.verbose)
        self._adopt(State(columns, model, summary if spec.box is not None else None))
        return self

    @available_if(_can_stream)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, gradients: Any = None) -> Self:
        """Add rows. The fit to all rows so far is solved when a result is first asked for.

        It exists only with the squared error and a `box` that covers every feature. A chunk that is refused
        changes nothing.
        """
        spec = Specification.of(self)
        alpha = penalty("alpha", self.alpha)
        if is_lazy(X):
            columns, summary = self._summarise_partitions(spec, X, y, sample_weight, gradients, streaming=True)
        else:
            training = Training.read(spec, X, y, sample_weight, gradients, fewest_rows=0)
            columns = self._streamed_columns(spec, training.columns, training.X)
            summary = self._summarise(spec, columns, training.rows, streaming=True)
        summary = self._with_earlier_rows(summary)
        pending = None if summary is None else partial(solve, spec, columns, summary, alpha, None, self.verbose)
        self._adopt(State(columns, pending, summary))
        return self

    def _summarise(self, spec: Specification, columns: Columns, rows: Table, streaming: bool) -> RowSummary | None:
        degree = whole("degree", self.degree, 0)
        box = spec.box_for(columns, rows.extent())
        check_request(spec, columns, box, degree, len(rows), thorough=streaming)
        return spec.summarise(columns, rows, box, degree) if len(rows) else None

    def _summarise_partitions(
        self, spec: Specification, X: Any, y: Any, sample_weight: Any, gradients: Any, streaming: bool
    ) -> tuple[Columns, RowSummary | None]:
        degree = whole("degree", self.degree, 0)
        if spec.loss.needs_rows or gradients is not None:
            cause = f"loss={spec.loss.name!r}" if spec.loss.needs_rows else "`gradients`"
            raise ValueError(f"A fit with {cause} needs all rows in memory; call .compute() on X and y first.")
        head = dask_input.empty_like(X)
        columns = Columns.of(head, spec.linear, spec.fixed_effects)
        if streaming:
            columns = self._streamed_columns(spec, columns, head)
        rows = dask_input.LazyTable(columns, X, y, sample_weight)
        box = spec.box_for(columns, rows.extent())
        check_request(spec, columns, box, degree, n_rows=0, thorough=True)
        return columns, rows.summarise(lambda table: spec.summarise(columns, table, box, degree))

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

    def _with_earlier_rows(self, summary: RowSummary | None) -> RowSummary | None:
        if not self.__sklearn_is_fitted__() or self._state.is_empty:
            return summary
        earlier = self._state.rows
        if earlier is None:
            raise ValueError("This model keeps no summary of its rows, so partial_fit cannot add to it; call `fit`.")
        if summary is None:
            return earlier
        if (summary.box, summary.degree) != (earlier.box, earlier.degree):
            raise ValueError("`degree` or `box` has changed since the earlier rows; restore it, or call `fit`.")
        return earlier + summary
