"""The columns, the box and the logarithms of a fitted model, whatever its class."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sosreg.additive.estimators.regressor import SOSAdditiveRegressor
from sosreg.baselines import CobbDouglas
from sosreg.polynomials import Box, Logarithms, Polynomial
from sosreg.polynomials.box import Feature, locate
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
from sosreg.regression.tables.containers import as_table, column_of
from sosreg.regression.tables.table import Columns


def column(X: Any, position: int) -> np.ndarray:
    """One column of a data frame, an array or a list of rows."""
    return np.asarray(column_of(as_table(X, keep_objects=True), position))


@dataclass(frozen=True)
class Fitted:
    """A model and its polynomial. `features` are the positions in X of the polynomial's axes."""

    model: Any
    columns: Columns
    features: list[int]
    box: Box  # in the user's units
    logarithms: Logarithms
    polynomial: Polynomial  # on the box's image in logarithms

    @classmethod
    def of(cls, model: Any) -> "Fitted":
        """Read a model. Of several quantiles, which share all else, `polynomial` is the first one's."""
        if not isinstance(model, BaseSOSRegressor | SOSAdditiveRegressor | NonCrossingQuantiles | CobbDouglas):
            raise ValueError(
                "Expected a fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or CobbDouglas; got "
                f"{type(model).__name__}."
            )
        check_is_fitted(model)
        if isinstance(model, CobbDouglas):
            return cls._of_cobb_douglas(model)
        single = model.estimators_[0] if isinstance(model, NonCrossingQuantiles) else model
        if isinstance(single, SOSAdditiveRegressor):
            columns = single._fitted.predictor.coding.schema.columns
        else:
            columns = single._fitted.columns
        features = [int(position) for position in single.polynomial_features_]
        return cls(model, columns, features, single.box_, single.logarithms_, single.polynomial_)

    @classmethod
    def _of_cobb_douglas(cls, model: CobbDouglas) -> "Fitted":
        features = list(range(len(model.coef_)))
        logarithms = Logarithms(dict.fromkeys(features, 0.0), log_y=True)
        box = logarithms.box(model.box_)
        plane = Polynomial(np.append(model.intercept_ + model.coef_ @ box.center, model.coef_ * box.scale), box)
        return cls(model, model._columns, features, model.box_, logarithms, plane)

    def require_single(self) -> "Fitted":
        """This model, unless it predicts several curves."""
        if isinstance(self.model, NonCrossingQuantiles):
            raise ValueError("NonCrossingQuantiles holds several functions. Pass one of its `estimators_`.")
        return self

    def labels(self, positions: Iterable[int]) -> list[str]:
        return [self.columns.label(position) for position in positions]

    def position(self, feature: Feature) -> int:
        """The position in X of a column. Without names, the labels x0, x1, ... of the results serve too."""
        if isinstance(feature, str):
            return locate(feature, self.labels(range(self.columns.count)), self.columns.count)
        return self.columns.locate(feature)

    def choose(self, features: Feature | Iterable[Feature] | None) -> list[int]:
        """The positions in X of some features of the polynomial; None means all of them."""
        if features is None:
            return self.features
        listed = features if isinstance(features, Iterable) and not isinstance(features, str) else [features]
        chosen = [self.position(feature) for feature in listed]
        if not chosen or len(set(chosen)) < len(chosen) or not set(chosen) <= set(self.features):
            names = self.labels(self.features)
            raise ValueError(f"Choose distinct features of the polynomial, which are {names}; got {features!r}.")
        return chosen

    def by_position(self, values: Mapping[Feature, Any] | None) -> dict[int, Any]:
        """A user's {column: value}, or series, keyed by position in X."""
        if values is None:
            return {}
        if not hasattr(values, "items"):
            raise ValueError(f"Expected {{column: value}}; got {values!r}.")
        return {self.position(key): value for key, value in values.items()}

    def axes(self, positions: Iterable[int]) -> list[int]:
        """The places in the box of some columns of X."""
        return [self.features.index(position) for position in positions]

    def logarithms_of(self, positions: Sequence[int]) -> Logarithms:
        """The logarithms of some features, numbered in that order."""
        offsets = self.logarithms.offsets
        kept = {place: offsets[axis] for place, axis in enumerate(self.axes(positions)) if axis in offsets}
        return Logarithms(kept, self.logarithms.log_y)

    def steps(self, positions: Sequence[int], points: np.ndarray) -> np.ndarray:
        """dx/dz at points in some features, where z runs from -1 to 1 across the polynomial's box."""
        stretch = np.ones_like(points)
        for place, offset in self.logarithms_of(positions).pairs:
            stretch[..., place] = points[..., place] + offset
        return stretch * self.polynomial.box.scale[self.axes(positions)]
