"""Polynomial regression whose shape is proved by a sum-of-squares certificate."""

from sosreg.polynomials import Box, Polynomial, monomial_basis

__all__ = ["Box", "Polynomial", "monomial_basis"]
