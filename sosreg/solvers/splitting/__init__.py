"""Douglas-Rachford splitting: many cheap iterations, for programs too large for Newton's method."""

from sosreg.solvers.splitting.method import solve

__all__ = ["solve"]
