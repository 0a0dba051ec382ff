"""What a user may ask for, and the inequalities that it means."""

from sosreg.shapes.catalogue import (
    SHAPES,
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
    as_shapes,
)
from sosreg.shapes.inequality import Inequality
from sosreg.shapes.shape import Shape, inequalities

__all__ = [
    "SHAPES",
    "Bounded",
    "Concave",
    "Convex",
    "Curvature",
    "Decreasing",
    "Increasing",
    "Inequality",
    "Lipschitz",
    "Shape",
    "Slope",
    "Submodular",
    "Supermodular",
    "as_shapes",
    "inequalities",
]
