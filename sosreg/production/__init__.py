"""The economics of a fitted production function or cost function."""

from sosreg.production.cost import CostFunction
from sosreg.production.function import ProductionFunction
from sosreg.production.plans.plan import Plan

__all__ = ["CostFunction", "Plan", "ProductionFunction"]
