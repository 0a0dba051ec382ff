"""Functions that are Y-convex for a polynomial surplus: transforms, approximation, regression, transport and menus."""

from sosreg.maxima.branching import Bracket
from sosreg.yconvex.envelopes.approximation import approximate
from sosreg.yconvex.envelopes.paraboloids import as_yconvex
from sosreg.yconvex.envelopes.refinement import Approximation
from sosreg.yconvex.envelopes.transforms import transform
from sosreg.yconvex.functions.finite import FiniteYConvex, SmoothedYConvex
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.learning.regressor import YConvexRegressor
from sosreg.yconvex.matching.transport import Transport, transport
from sosreg.yconvex.menus.design import fit_menu
from sosreg.yconvex.menus.menu import Menu

__all__ = [
    "Approximation",
    "Bracket",
    "FiniteYConvex",
    "Menu",
    "SmoothedYConvex",
    "Surplus",
    "Transport",
    "YConvexRegressor",
    "approximate",
    "as_yconvex",
    "fit_menu",
    "transform",
    "transport",
]
