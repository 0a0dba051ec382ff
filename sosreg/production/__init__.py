"""The economics of a fitted production function."""

from sosreg.production.function import ProductionFunction
from sosreg.production.plans import Plan

__all__ = ["Plan", "ProductionFunction"]
