"""The established estimators that a shaped polynomial is compared with."""

from sosreg.baselines.cobb_douglas import CobbDouglas
from sosreg.baselines.convex_least_squares import ConvexLeastSquares

__all__ = ["CobbDouglas", "ConvexLeastSquares"]
