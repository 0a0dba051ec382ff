"""Functions that are Y-convex for a polynomial surplus: transforms, approximation, transport and menus."""

from sosreg.maxima.branching import Bracket
from sosreg.yconvex.approximation import Approximation, approximate, as_yconvex
from sosreg.yconvex.functions import FiniteYConvex, SmoothedYConvex
from sosreg.yconvex.matching import Transport, transport
from sosreg.yconvex.menus import Menu, fit_menu
from sosreg.yconvex.surplus import Surplus
from sosreg.yconvex.transforms import transform

__all__ = [
    "Approximation",
    "Bracket",
    "FiniteYConvex",
    "Menu",
    "SmoothedYConvex",
    "Surplus",
    "Transport",
    "approximate",
    "as_yconvex",
    "fit_menu",
    "transform",
    "transport",
]
