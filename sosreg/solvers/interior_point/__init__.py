"""A primal-dual interior point method: few iterations, each of which factors Newton's equations."""

from sosreg.solvers.interior_point.method import solve

__all__ = ["solve"]
