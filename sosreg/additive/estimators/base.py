"""What the additive regressor and classifier share: fitted attributes, contributions, the summary and saving."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sosreg.additive.certificate import AdditiveCertificate
from sosreg.additive.columns.schema import Rows, as_mixed_table
from sosreg.additive.estimators import report
from sosreg.additive.fitting import fit
from sosreg.additive.formula import formula_of
from sosreg.additive.model import AdditiveModel
from sosreg.additive.request import Request
from sosreg.additive.terms import Term
from sosreg.export.exportable import Exportable
from sosreg.export.formula import Formula
from sosreg.polynomials import Box, Logarithms, Polynomial
from sosreg.regression.fitting.losses import Loss
from sosreg.regression.tables.matching import adopt, require_columns
from sosreg.storage.savable import Document, Savable

if TYPE_CHECKING:
    import pandas as pd


class BaseSOSAdditive(Exportable, Savable, BaseEstimator):
    verbose: bool
    _model: AdditiveModel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fit(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None, loss: Loss, is_binary: bool, **attributes: Any
    ) -> None:
        request = Request.of(self.get_params(deep=False), loss, is_binary)
        self._adopt(fit(request, X, y, weights, self.verbose), **attributes)

    def _adopt(self, model: AdditiveModel, **attributes: Any) -> None:
        adopt(self, model.predictor.coding.schema.columns, _model=model, **attributes)

    @property
    def _fitted(self) -> AdditiveModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self._model

    @property
    @abstractmethod
    def _scale(self) -> str:
        """What the terms add up to."""

    @property
    def terms_(self) -> tuple[Term, ...]:
        """The terms: each column's own, in the order of X, and then the interactions."""
        return self._fitted.predictor.terms

    @property
    def interactions_(self) -> list[tuple[str | int, ...]]:
        """The columns of each interaction, in the form that `interactions` takes."""
        return [term.features for term in self.terms_ if term.is_interaction]

    @property
    def intercept_(self) -> float:
        """What `contributions` are added to: the mean of the sum over the training rows."""
        return self._fitted.predictor.constant + float(self._fitted.diagnostics.means.sum())

    @property
    def importances_(self) -> dict[str, float]:
        """The standard deviation of each term's contribution over the training rows, by the term's name."""
        return dict(zip(map(str, self.terms_), self._fitted.diagnostics.importances.tolist()))

    @property
    def alphas_(self) -> dict[str, float]:
        """Each term's penalty, by the term's name, in the form that `alpha` takes."""
        return dict(zip(map(str, self.terms_), self._fitted.diagnostics.alphas.tolist()))

    @property
    def polynomial_(self) -> Polynomial:
        """The sum of the polynomial terms, in the numeric columns. It takes those of `logarithms_` in logarithms."""
        return self._fitted.predictor.polynomial

    @property
    def logarithms_(self) -> Logarithms:
        """The offset of each feature that `polynomial_` takes as log(x + offset), by its position there."""
        return self._fitted.predictor.coding.coordinates.logarithms

    @property
    def polynomial_features_(self) -> np.ndarray:
        """The positions in X of the numeric columns."""
        return np.array(self._fitted.predictor.coding.schema.numeric, dtype=int)

    @property
    def box_(self) -> Box:
        """The ranges of the numeric columns on which the polynomial is used, in the user's units."""
        return self._fitted.predictor.coding.coordinates.box

    @property
    def certificate_(self) -> AdditiveCertificate:
        """The proof of the shapes, at every level of every column of labels."""
        return self._fitted.certificate

    @property
    def solver_(self) -> str:
        """The solver that gave the fit; "least_squares" if the unconstrained fit already had the shapes."""
        return self._fitted.diagnostics.solver

    @property
    def n_iter_(self) -> int:
        """That solver's number of iterations."""
        return self._fitted.diagnostics.n_iter

    def _read(self, X: Any) -> Rows:
        schema = self._fitted.predictor.coding.schema
        X = as_mixed_table(X)
        require_columns(self, schema.columns, X)
        schema.columns.require_same(X)
        return schema.read(X)

    def contributions(self, X: Any) -> "pd.DataFrame":
        """What each term adds to each row, with a column for each of `terms_` and mean 0 over the training rows.

        A row's sum plus `intercept_` is its prediction; or the logarithm of that for the Poisson and gamma losses, or
        the log odds for a classifier.
        """
        import pandas as pd

        model = self._fitted
        values = model.predictor.term_values(self._read(X))
        values -= model.diagnostics.means
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(values, index=index, columns=[term.name for term in self.terms_], copy=False)

    def summary(self) -> None:
        """Print the fit, the terms in order of importance, each shape with whether it binds, and the box."""
        print(report.describe(self._fitted, self._scale))

    def summary_tables(self) -> "dict[str, pd.DataFrame]":
        """The tables "fit", "terms", "shapes" and "box" that `summary` prints, and "levels" with their intercepts."""
        return report.tables(self._fitted)

    def _formula(self) -> Formula:
        return formula_of(self._fitted)

    def _contents(self) -> Document:
        return self._fitted.contents()

    def _restore(self, contents: Document) -> None:
        self._adopt(AdditiveModel.from_contents(contents))
