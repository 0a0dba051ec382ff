"""The additive regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from sosreg.additive.columns.schema import as_mixed_table
from sosreg.additive.estimators.base import BaseSOSAdditive
from sosreg.regression.fitting.losses import LOSSES
from sosreg.regression.fitting.specification import read_loss
from sosreg.regression.tables.numbers import read_vector, read_weights


class SOSAdditiveRegressor(RegressorMixin, BaseSOSAdditive):
    """A sum of small terms for a table of numbers, labels and missing values, with shapes proved for the whole sum.

    It needs no tuning: penalties and interactions are chosen by marginal likelihood.

    Parameters
    ----------
    shape : shape, str, {feature: sign} or list of them, default=()
        What to impose on `predict`: monotone, convex, concave, `Curvature`, `Slope`, `Lipschitz` in norm 1, super- or
        submodular. A sign on an ordered categorical column orders its levels.
    interactions : "auto", int or list of tuples of features, default="auto"
        The pairs that raise the marginal likelihood enough, up to 24; or up to that many which raise it at all; or
        exactly those listed, each of two columns or of three numeric ones.
    degree : int, optional
        The degree of each numeric column's own term; one with few distinct values gets less. The default is 16 for
        up to 25 numeric columns, and falls to 8 at 50; it is raised, up to 36, for a few curves that use it up.
    alpha : float or {term name: float}, optional
        Penalties in place of those that the marginal likelihood chooses; see `alphas_`.
    log_x : "auto", bool, list of features or {feature: offset}, default="auto"
        The columns that enter as log(x + offset). "auto" gives each skewed column the offset that leaves it least
        skewed, unless it has a curvature, `Slope` or `Lipschitz` shape.
    categorical : list of features, default=()
        Columns of numbers that are labels. Text and categorical columns need not be listed.
    box : Box or {feature: (low, high)}, optional
        Ranges for numeric columns, in place of those of the rows less far outliers. The shapes hold beyond it too.
    loss : {"squared_error", "huber", "expectile", "poisson", "gamma"}, default="squared_error"
        For the last two, the terms add up to the logarithm of the prediction.
    quantile : float, optional
        Between 0 and 1, for loss="expectile" only.
    solver : {"auto", "interior_point", "splitting", "scs", "clarabel"}, default="auto"
    tol : float, optional
        The gap to the optimum at which the solver stops, relative to the objective. It never affects the shapes.
    max_iter : int, optional
        The most iterations of the solver. One that stops early gives a certified model, with a ConvergenceWarning.
    verbose : bool, default=False
        Show progress on standard error.
    """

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
        loss: str = "squared_error",
        quantile: float | None = None,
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
        self.loss = loss
        self.quantile = quantile
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = any(kind.log_link for name, kind in LOSSES.items() if name == self.loss)
        return tags

    @property
    def _scale(self) -> str:
        return "log y" if self._fitted.loss.log_link else "units of y"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the terms, fit and certify. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_features)
            Numbers, booleans, text and categories, with or without missing values.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        """
        loss = read_loss(self.loss, self.quantile)
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")
        X = as_mixed_table(X)
        self._fit(X, read_vector(y, "y", len(X)), read_weights(sample_weight, len(X)), loss, is_binary=False)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions, of shape (n_rows,)."""
        model = self._fitted
        return model.loss.mean(model.predictor.linear_predictor(self._read(X)))

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives of `predict`, of shape (n_rows, n_features_in_); 0 for labels and missing values."""
        model, rows = self._fitted, self._read(X)
        gradients = model.predictor.gradient(rows)
        if model.loss.log_link:
            gradients *= model.loss.mean(model.predictor.linear_predictor(rows))[:, None]
        return gradients
