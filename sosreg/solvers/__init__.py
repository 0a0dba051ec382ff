"""Solvers for the program: arrays in, arrays out."""

from sosreg.solvers.choice import SOLVERS, attempts, require_size

__all__ = ["SOLVERS", "attempts", "require_size"]
