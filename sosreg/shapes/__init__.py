"""What a user may ask for, and the inequalities that it means."""

from sosreg.shapes.argument import as_shapes
from sosreg.shapes.catalogue import (
    SHAPES,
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
from sosreg.shapes.comparison import Above, Below
from sosreg.shapes.inequality import Inequality
from sosreg.shapes.kinds import CurvatureBound, FixedValue, MixedBound, NormBound, SlopeBound, ValueBound
from sosreg.shapes.logarithmic import ElasticitySum, LevelCurvature
from sosreg.shapes.meaning import inequalities
from sosreg.shapes.shape import Shape

__all__ = [
    "SHAPES",
    "Above",
    "Below",
    "Bounded",
    "Concave",
    "Convex",
    "Curvature",
    "CurvatureBound",
    "Decreasing",
    "ElasticitySum",
    "FixedValue",
    "Homogeneous",
    "Increasing",
    "Inequality",
    "LevelCurvature",
    "Lipschitz",
    "MixedBound",
    "NormBound",
    "Shape",
    "Slope",
    "SlopeBound",
    "Submodular",
    "Supermodular",
    "Value",
    "ValueBound",
    "as_shapes",
    "inequalities",
]
