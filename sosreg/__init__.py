"""Polynomial regression whose shape is proved by a sum-of-squares certificate."""

from importlib import import_module
from types import ModuleType

from sosreg.polynomials import Box, Polynomial, monomial_basis
from sosreg.regression.estimator import SOSRegressor
from sosreg.regression.selection import SOSRegressorCV
from sosreg.regression.storage import load
from sosreg.shapes import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Increasing,
    Lipschitz,
    Slope,
    Submodular,
    Supermodular,
)
from sosreg.sos.certificate import Certificate
from sosreg.sos.certify import bounds, certify
from sosreg.sos.gram import gram_map
from sosreg.sos.squares import sum_of_squares

__version__ = "0.1.0"
__all__ = [
    "Bounded",
    "Box",
    "Certificate",
    "Concave",
    "Convex",
    "Curvature",
    "Decreasing",
    "Increasing",
    "Lipschitz",
    "Polynomial",
    "SOSRegressor",
    "SOSRegressorCV",
    "Slope",
    "Submodular",
    "Supermodular",
    "bounds",
    "certify",
    "gram_map",
    "load",
    "monomial_basis",
    "sum_of_squares",
]


def __getattr__(name: str) -> ModuleType:
    """Import the outer modules on first use, so that `import sosreg` stays quick."""
    if name in ("baselines", "datasets", "plotting", "production", "yconvex"):
        return import_module(f"sosreg.{name}")
    raise AttributeError(f"module 'sosreg' has no attribute {name!r}")
