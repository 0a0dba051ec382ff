"""What the baselines share: the reading of their input."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from sosreg.polynomials.box import require_finite
from sosreg.regression.fitting.specification import NO_ROWS
from sosreg.regression.tables.containers import as_table
from sosreg.regression.tables.matching import adopt, read_rows
from sosreg.regression.tables.table import Columns, Table


class Baseline(RegressorMixin, BaseEstimator, ABC):
    """A regressor whose subclasses see finite floats, and only rows of positive weight."""

    _columns: Columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 2 counts as the row given twice.
        """
        X = as_table(X, keep_objects=False)
        columns = Columns.of(X)
        table = columns.read(X).with_targets(y, sample_weight).weighty()
        if not len(table):
            raise ValueError(NO_ROWS)
        weights = np.ones(len(table)) if table.weights is None else table.weights
        fitted = self._fit(_rows(table), np.asarray(table.y, dtype=float), weights / weights.sum(), table.labels)
        adopt(self, columns, _columns=columns, **fitted)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions, of shape (n_rows,)."""
        check_is_fitted(self)
        table = read_rows(self, self._columns, X)
        return self._predict(_rows(table), table.labels)

    @abstractmethod
    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, labels: list[str]) -> dict[str, Any]:
        """The fitted attributes. The weights add up to 1."""

    @abstractmethod
    def _predict(self, X: np.ndarray, labels: list[str]) -> np.ndarray:
        """The fitted function at the rows."""


def _rows(table: Table) -> np.ndarray:
    rows = table.block(slice(None))
    require_finite(rows, table.labels)
    return rows
