"""What the estimators share: fitted attributes, predictions, the summary and saving."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from sosreg.polynomials import Box, Polynomial
from sosreg.regression.estimators import dask_input, report
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import EXTRAPOLATIONS, NO_ROWS, Specification, one_of
from sosreg.regression.function.model import Diagnostics, Model, Predictor
from sosreg.regression.tables.containers import as_table
from sosreg.regression.tables.table import Columns, Table
from sosreg.solvers.program import Progress
from sosreg.sos.certificate import Certificate
from sosreg.storage.savable import Document, Savable
from sosreg.threads import single_thread

SELECTED = ("degree_", "alpha_", "cv_results_")  # what a search leaves beside the model


@contextmanager
def solver_progress(verbose: bool) -> Iterator[Progress | None]:
    """A callback that shows each iteration's error on standard error, or None."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="Solving", unit=" iterations") as bar:

        def advance(iteration: int, error: float) -> None:
            bar.set_postfix_str(f"error {error:.1e}", refresh=False)
            bar.update(iteration - bar.n)

        yield advance


def solve(
    spec: Specification, columns: Columns, summary: RowSummary, alpha: float, table: Table | None, verbose: bool
) -> Model:
    with single_thread(), solver_progress(verbose) as progress:
        return Problem(spec, columns, summary, summary.degree, table, progress).fit(alpha)


class State:
    """All that a fit leaves behind. An estimator takes it in one assignment, so it is never half fitted."""

    def __init__(
        self, columns: Columns, model: Model | Callable[[], Model] | None, rows: RowSummary | None = None
    ) -> None:
        self.columns, self._model, self.rows = columns, model, rows

    @property
    def is_empty(self) -> bool:
        return self._model is None

    @cached_property
    def model(self) -> Model:
        if self._model is None:
            raise NotFittedError(NO_ROWS)
        return self._model if isinstance(self._model, Model) else self._model()


class BaseSOSRegressor(RegressorMixin, Savable, BaseEstimator):
    extrapolation: str
    _state: State

    def _adopt(self, state: State, **attributes: Any) -> None:
        """Replace everything fitted at once."""
        fitted = {"_state": state, "n_features_in_": state.columns.count, **attributes}
        if state.columns.names:
            fitted["feature_names_in_"] = np.array(state.columns.names, dtype=object)
        self.__dict__ = {k: v for k, v in self.__dict__.items() if k != "feature_names_in_"} | fitted

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    @property
    def _fitted(self) -> State:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self._state

    @property
    def polynomial_(self) -> Polynomial:
        """The fitted polynomial, without the linear columns and the fixed effects."""
        return self._fitted.model.predictor.polynomial

    @property
    def certificate_(self) -> Certificate:
        """The proof that the polynomial has its shapes on the box."""
        return self._fitted.model.certificate

    @property
    def box_(self) -> Box:
        """Where the shapes are proved."""
        return self.polynomial_.box

    @property
    def polynomial_features_(self) -> np.ndarray:
        """The positions in X of the polynomial's features."""
        return np.array(self._fitted.columns.polynomial)

    @property
    def solver_(self) -> str:
        """The solver that gave the fit; "least_squares" if the unconstrained fit already had the shapes."""
        return self._fitted.model.diagnostics.solver

    @property
    def n_iter_(self) -> int:
        """That solver's number of iterations."""
        return self._fitted.model.diagnostics.n_iter

    @property
    def linear_coef_(self) -> np.ndarray:
        """The slope of each column in `linear`, in that order."""
        return self._fitted.model.predictor.slopes.copy()

    @property
    def fixed_effects_(self) -> dict[Any, dict[Any, float]]:
        """``{column: {level: intercept}}``. Each column's intercepts have mean 0 over the rows."""
        columns, intercepts = self._fitted.columns, self._fitted.model.predictor.intercepts
        return {columns.key(position): dict(values) for position, values in zip(columns.fixed, intercepts)}

    def _read(self, X: Any, fewest_rows: int = 1) -> Table:
        columns = self._fitted.columns
        X = as_table(X, bool(columns.fixed), fewest_rows)
        if not (isinstance(X, np.ndarray) and X.shape[1] == columns.count and not columns.names):
            validate_data(self, X, reset=False, skip_check_array=True)
        return columns.read(X)

    def _evaluate(self, X: Any, order: int) -> Any:
        state, extrapolation = self._fitted, one_of("extrapolation", self.extrapolation, EXTRAPOLATIONS)
        if not dask_input.is_lazy(X):
            return state.model.predictor.evaluate(self._read(X), order, extrapolation)
        self._read(dask_input.empty_like(X), fewest_rows=0)
        return dask_input.evaluate(state.model.predictor, X, order, extrapolation)

    def predict(self, X: Any) -> np.ndarray:
        """Predictions, of shape (n_rows,). A Dask array or frame gets a lazy result."""
        return self._evaluate(X, 0)

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives of `predict`, of shape (n_rows, n_features_in_); 0 for a column of fixed effects."""
        return self._evaluate(X, 1)

    def hessian(self, X: Any) -> np.ndarray:
        """Second derivatives of `predict`, of shape (n_rows, n_features_in_, n_features_in_)."""
        return self._evaluate(X, 2)

    def summary(self) -> None:
        """Print the fit, the box, each shape with whether it binds, and the slopes used outside the box."""
        print(report.describe(self._fitted.model, self.extrapolation))

    def _contents(self) -> Document:
        model = self._fitted.model
        predictor = model.predictor
        return {
            "columns": asdict(predictor.columns),
            "box": self.box_,
            "certificate": model.certificate,
            "slopes": predictor.slopes,
            "intercepts": predictor.intercepts,
            "diagnostics": asdict(model.diagnostics),
            "selected": {name: getattr(self, name) for name in SELECTED if hasattr(self, name)},
        }

    def _restore(self, contents: Document) -> None:
        # The predictor takes its polynomial from the certificate, so what `load` verifies is what predicts.
        columns, certificate = Columns(**contents["columns"]), contents["certificate"]
        predictor = Predictor(
            columns, certificate.polynomial, certificate.shapes, contents["slopes"], contents["intercepts"]
        )
        model = Model(predictor, certificate, Diagnostics(**contents["diagnostics"]))
        selected = {name: value for name, value in contents["selected"].items() if name in SELECTED}
        self._adopt(State(columns, model), **selected)
