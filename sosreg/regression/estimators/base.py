"""What the estimators share: fitted attributes, predictions, the summary and saving."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from sosreg.dates import refuse_dates
from sosreg.export.exportable import Exportable
from sosreg.export.formula import Formula
from sosreg.polynomials import Box, Logarithms, Polynomial
from sosreg.regression.estimators import dask_input, report
from sosreg.regression.estimators.logged_polynomial import as_shown
from sosreg.regression.estimators.state import State
from sosreg.regression.fitting.losses import LOSSES
from sosreg.regression.fitting.model import Diagnostics, Model
from sosreg.regression.fitting.specification import one_of
from sosreg.regression.function.continuation import EXTRAPOLATIONS
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.tables.containers import is_lazy
from sosreg.regression.tables.matching import adopt, read_rows
from sosreg.regression.tables.table import Columns, Table
from sosreg.sos.certificate import Certificate
from sosreg.storage.savable import Document, Savable

if TYPE_CHECKING:
    import pandas as pd

LOG_ROUNDING = 1e-14  # relative
SELECTED = ("degree_", "alpha_", "cv_results_")  # what a search leaves beside the model


class BaseSOSRegressor(RegressorMixin, Exportable, Savable, BaseEstimator):
    loss: str
    log_y: bool
    extrapolation: str
    _state: State

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with_log_link = [name for name, kind in LOSSES.items() if kind.log_link]
        tags.target_tags.positive_only = bool(self.log_y) or self.loss in with_log_link
        return tags

    def _adopt(self, state: State, **attributes: Any) -> None:
        """Replace everything fitted at once."""
        adopt(self, state.columns, _state=state, **attributes)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    @property
    def _fitted(self) -> State:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self._state

    @property
    def polynomial_(self) -> Polynomial:
        """The fitted polynomial, without the linear columns and the fixed effects.

        With `log_x` it takes logarithms, and with `log_y` or a logarithmic link it gives the prediction's logarithm.
        """
        return as_shown(self._fitted.model.predictor.polynomial, self.logarithms_)

    @property
    def logarithms_(self) -> Logarithms:
        """Which of the polynomial's features are logarithms, with their `offsets`, and whether its value is one."""
        return self._fitted.model.predictor.logarithms

    @property
    def certificate_(self) -> Certificate:
        """The proof that the polynomial has its shapes on the box."""
        return self._fitted.model.certificate

    @property
    def box_(self) -> Box:
        """Where the shapes are proved, in your units."""
        return self._fitted.model.predictor.box

    @property
    def polynomial_features_(self) -> NDArray[np.intp]:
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
    def linear_coef_(self) -> NDArray[np.float64]:
        """The slope of each column in `linear`, in that order."""
        return self._fitted.model.predictor.slopes.copy()

    @property
    def fixed_effects_(self) -> dict[Any, dict[Any, float]]:
        """``{column: {level: intercept}}``. Each column's intercepts have mean 0 over the rows."""
        columns, intercepts = self._fitted.columns, self._fitted.model.predictor.intercepts
        return {columns.key(position): dict(values) for position, values in zip(columns.fixed, intercepts)}

    @property
    def _extrapolation(self) -> str:
        """It may be set after the fit, so it is checked at each use."""
        return one_of("extrapolation", self.extrapolation, EXTRAPOLATIONS)

    def _read(self, X: Any, fewest_rows: int = 1) -> Table:
        return read_rows(self, self._fitted.columns, X, fewest_rows)

    def _evaluate(self, X: Any, order: int) -> Any:
        predictor = self._fitted.model.predictor
        extrapolation = self._extrapolation
        if not is_lazy(X):
            return predictor.evaluate(self._read(X), order, extrapolation)
        self._read(dask_input.empty_like(X), fewest_rows=0)
        return dask_input.evaluate(predictor, X, order, extrapolation)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predictions, of shape (n_rows,). A Dask array or frame gets a lazy result."""
        return self._evaluate(X, 0)

    def gradient(self, X: Any) -> NDArray[np.float64]:
        """First derivatives of `predict`, of shape (n_rows, n_features_in_); 0 for a column of fixed effects."""
        return self._evaluate(X, 1)

    def hessian(self, X: Any) -> NDArray[np.float64]:
        """Second derivatives of `predict`, of shape (n_rows, n_features_in_, n_features_in_)."""
        return self._evaluate(X, 2)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2 of the predictions, in the units of y. Of Dask input, only y and the predictions enter memory."""
        given: list[Any] = [y, self.predict(X), sample_weight]
        y, predicted, sample_weight = (each.compute() if is_lazy(each) else each for each in given)
        refuse_dates(y, "y")
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    def summary(self) -> None:
        """Print the fit, the box, each shape with whether it binds, and the slopes used outside the box."""
        print(report.describe(self._fitted.model, self._extrapolation))

    def summary_tables(self) -> "dict[str, pd.DataFrame]":
        """What `summary` prints, as pandas frames under the keys "fit", "shapes", "box", "linear", "fixed_effects"."""
        return report.tables(self._fitted.model, self._extrapolation)

    def _formula(self) -> Formula:
        return Formula.of(self._fitted.model.predictor, self.certificate_)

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
        columns = Columns(**contents["columns"])
        certificate = contents["certificate"]
        predictor = Predictor(
            columns=columns,
            polynomial=certificate.polynomial,
            shapes=certificate.shapes,
            slopes=contents["slopes"],
            intercepts=contents["intercepts"],
            logarithms=certificate.logarithms,
            box=contents["box"],
        )
        _require_consistent(predictor)
        model = Model(predictor, certificate, Diagnostics(**contents["diagnostics"]))
        selected = {name: value for name, value in contents["selected"].items() if name in SELECTED}
        self._adopt(State(columns, model), **selected)


def _require_consistent(predictor: Predictor) -> None:
    """Raise ValueError unless the parts that were read from a file belong together."""
    columns = predictor.columns
    counts = (predictor.polynomial.n_features, len(predictor.slopes), len(predictor.intercepts))
    if counts != (len(columns.polynomial), len(columns.linear), len(columns.fixed)):
        raise ValueError("its columns are not those of its coefficients")
    stated, proved = predictor.logarithms.box(predictor.box), predictor.polynomial.box
    # Another machine may round a logarithm differently.
    if not np.allclose([stated.lower, stated.upper], [proved.lower, proved.upper], rtol=LOG_ROUNDING, atol=0):
        raise ValueError("its box is not that of its certificate")
