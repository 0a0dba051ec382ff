"""Solvers for the program: arrays in, arrays out."""

from sosreg.solvers.choice import SOLVERS, plan, require_size, solve

__all__ = ["SOLVERS", "plan", "require_size", "solve"]
