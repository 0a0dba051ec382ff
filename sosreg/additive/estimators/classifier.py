"""The additive classifier."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from sosreg.additive.columns.schema import as_mixed_table
from sosreg.additive.estimators.base import BaseSOSAdditive
from sosreg.additive.model import AdditiveModel
from sosreg.regression.fitting.losses import Logistic
from sosreg.regression.fitting.specification import NO_ROWS
from sosreg.regression.tables.numbers import read_weights, require_length
from sosreg.storage.savable import Document


def _read_classes(y: Any, n_rows: int, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The two classes in order, and for each row whether it has the second."""
    import pandas as pd

    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    labels = column_or_1d(np.asarray(y), warn=True)
    require_length(len(labels), "y", n_rows)
    if pd.isna(labels).any():
        raise ValueError("y contains NaN (a missing value). Drop those rows.")
    if labels.dtype.kind == "O" and not isinstance(labels[0], str):  # booleans or numbers, boxed by a nullable column
        labels = np.array(labels.tolist())
    found = pd.unique(labels)
    kind = type_of_target(found, input_name="y", raise_unknown=True)
    if kind == "continuous":
        raise ValueError("Unknown label type: y is continuous. Give two classes, or use SOSAdditiveRegressor.")
    if len(found) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(found):,} classes. Merge some, or wrap the "
            "estimator in OneVsRestClassifier."
        )
    weighty = found if weights is None else pd.unique(labels[weights > 0])
    if not len(weighty):
        raise ValueError(NO_ROWS)
    if len(weighty) == 1:
        raise ValueError(f"y has one class, {weighty.tolist()[0]!r}, among the rows of positive weight; it needs two.")
    classes = np.sort(found).astype(labels.dtype)
    return classes, labels == classes[1]


class SOSAdditiveClassifier(ClassifierMixin, BaseSOSAdditive):
    """A sum of small terms for the log odds of two classes, with shapes proved for the whole sum.

    The shapes are those of `decision_function`, the log odds of ``classes_[1]``. A monotone shape therefore holds for
    that class's probability too. The parameters are those of `SOSAdditiveRegressor`, without `loss` and `quantile`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two classes, in sorted order.
    """

    classes_: np.ndarray

    def __init__(
        self,
        shape: Any = (),
        *,
        interactions: Any = "auto",
        degree: int | None = None,
        alpha: Any = None,
        log_x: Any = "auto",
        categorical: Any = (),
        box: Any = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.shape = shape
        self.interactions = interactions
        self.degree = degree
        self.alpha = alpha
        self.log_x = log_x
        self.categorical = categorical
        self.box = box
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _scale(self) -> str:
        return f"log odds of {self.classes_.tolist()[1]!r}"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the terms, fit and certify. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_features)
            Numbers, booleans, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
            Labels of two classes.
        sample_weight : array-like of shape (n_rows,), optional
        """
        X = as_mixed_table(X)
        weights = read_weights(sample_weight, len(X))
        classes, is_second = _read_classes(y, len(X), weights)
        self._fit(X, is_second, weights, Logistic(), is_binary=True, classes_=classes)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of ``classes_[1]``, of shape (n_rows,)."""
        return self._fitted.predictor.linear_predictor(self._read(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, of shape (n_rows, 2)."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class of each row."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives of `decision_function`, of shape (n_rows, n_features_in_); 0 for labels and gaps."""
        return self._fitted.predictor.gradient(self._read(X))

    def _contents(self) -> Document:
        return super()._contents() | {"classes": self.classes_.tolist()}

    def _restore(self, contents: Document) -> None:
        self._adopt(AdditiveModel.from_contents(contents), classes_=np.array(contents["classes"]))
