"""What the baselines share: the checks on their input."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sosreg.polynomials.box import require_finite


class Baseline(RegressorMixin, BaseEstimator):
    """A regressor whose subclasses see finite floats, and only rows of positive weight."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Baseline":
        """Fit the model.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative weights; a weight of 2 counts as the row given twice.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            rows, target = validate_data(self, X, y, dtype=float, ensure_all_finite=False)
            target = target.astype(float)
            require_finite(np.column_stack([rows, target]), [*self._labels(), "y"])
            weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
            if weights.shape != target.shape:
                raise ValueError(f"sample_weight needs one number for each of {len(rows)} rows; got {weights.shape}.")
            if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
                raise ValueError("Each sample weight must be finite and 0 or more, and not all may be zero.")
            kept = weights > 0
            self._fit(rows[kept], target[kept], weights[kept] / weights.sum())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The fitted function at each row of X, of shape (n_rows,)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False)
        require_finite(rows, self._labels())
        return self._predict(rows)

    def _labels(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        """Set the fitted attributes. The weights add up to 1."""
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError
