"""A fitted model as a function of some of its features, with every other column held at a value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sosreg.polynomials.box import Box, Feature, locate


def column(X: Any, position: int) -> np.ndarray:
    """One column of a data frame, an array or a list of rows."""
    if hasattr(X, "columns"):
        return np.asarray(X[list(X.columns)[position]])
    return (X if isinstance(X, np.ndarray) else np.array(X, dtype=object))[:, position]


def column_names(model: Any) -> list[str] | None:
    return list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None


def column_labels(model: Any) -> list[str]:
    return column_names(model) or [f"x{i}" for i in range(model.n_features_in_)]


def column_position(model: Any, feature: Feature) -> int:
    """The position in X of a column given by its position or its label."""
    return locate(feature, column_labels(model), model.n_features_in_)


def polynomial_columns(model: Any, features: Feature | Iterable[Feature] | None) -> list[int]:
    """The positions in X of some features of the model's polynomial; None means all of them."""
    check_is_fitted(model)
    if not hasattr(model, "polynomial_"):
        raise ValueError(f"Expected a fitted SOSRegressor or SOSRegressorCV; got {type(model).__name__}.")
    available = [int(i) for i in model.polynomial_features_]
    if features is None:
        return available
    listed = features if isinstance(features, Iterable) and not isinstance(features, str) else [features]
    chosen = [column_position(model, feature) for feature in listed]
    if not chosen or len(set(chosen)) < len(chosen) or not set(chosen) <= set(available):
        names = [column_labels(model)[i] for i in available]
        raise ValueError(f"Choose distinct features of the polynomial, which are {names}; got {features!r}.")
    return chosen


def box_positions(model: Any, columns: Iterable[int]) -> list[int]:
    """The places in the model's box of some columns of X."""
    return [list(model.polynomial_features_).index(i) for i in columns]


def by_position(model: Any, values: Mapping[Feature, Any] | None) -> dict[int, Any]:
    """A user's {column: value}, or series, keyed by position in X."""
    if values is not None and not hasattr(values, "items"):
        raise ValueError(f"Expected {{column: value}}; got {values!r}.")
    return {} if values is None else {column_position(model, key): value for key, value in values.items()}


@dataclass(frozen=True)
class Section:
    """`model` as a function of the columns `free`; `held` has a value, or one a row, for every other position."""

    model: Any
    free: list[int]
    held: Mapping[int, Any]

    @property
    def box(self) -> Box:
        return self.model.box_.select(box_positions(self.model, self.free))

    def rows(self, points: np.ndarray) -> Any:
        """Rows for the model, from points of shape (n_rows, len(free))."""
        import pandas as pd

        columns = {**self.held, **dict(zip(self.free, points.T))}
        frame = pd.DataFrame({label: columns[i] for i, label in enumerate(column_labels(self.model))})
        return frame if column_names(self.model) else frame.to_numpy()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.model.predict(self.rows(points))
