"""Boxes, bases and polynomials."""

from sosreg.polynomials.box import Box
from sosreg.polynomials.monomials import monomial_basis
from sosreg.polynomials.polynomial import Polynomial

__all__ = ["Box", "Polynomial", "monomial_basis"]
