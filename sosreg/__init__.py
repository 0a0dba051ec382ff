"""Polynomial regression whose shape is proved by a sum-of-squares certificate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sosreg.polynomials import Box, Polynomial, monomial_basis
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.shapes import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    Submodular,
    Supermodular,
    Value,
)
from sosreg.sos.certificate import Certificate
from sosreg.sos.gram import gram_map

if TYPE_CHECKING:
    from sosreg.additive import SOSAdditiveClassifier, SOSAdditiveRegressor
    from sosreg.inference import Inference
    from sosreg.regression.estimators.cross_validated import SOSRegressorCV
    from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
    from sosreg.sos.certify import bounds, certify
    from sosreg.sos.squares import sum_of_squares
    from sosreg.storage.loading import load

__version__ = "0.2.0"
__all__ = [
    "Bounded",
    "Box",
    "Certificate",
    "Concave",
    "Convex",
    "Curvature",
    "Decreasing",
    "Homogeneous",
    "Increasing",
    "Inference",
    "Lipschitz",
    "NonCrossingQuantiles",
    "Polynomial",
    "SOSAdditiveClassifier",
    "SOSAdditiveRegressor",
    "SOSRegressor",
    "SOSRegressorCV",
    "Slope",
    "Submodular",
    "Supermodular",
    "Value",
    "bounds",
    "certify",
    "gram_map",
    "load",
    "monomial_basis",
    "sum_of_squares",
]

# What a plain fit does not need is imported on first use, so that `import sosreg` stays quick.
_MODULES = ("baselines", "datasets", "plotting", "production", "yconvex")
_HOMES = {
    "SOSRegressorCV": "regression.estimators.cross_validated",
    "SOSAdditiveClassifier": "additive",
    "SOSAdditiveRegressor": "additive",
    "Inference": "inference",
    "NonCrossingQuantiles": "regression.estimators.quantiles",
    "load": "storage.loading",
    "bounds": "sos.certify",
    "certify": "sos.certify",
    "sum_of_squares": "sos.squares",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"sosreg.{name}")
    if name in _HOMES:
        return getattr(import_module(f"sosreg.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sosreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, *_HOMES})
