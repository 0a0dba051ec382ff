"""Boxes, bases and polynomials."""

from sosreg.polynomials.basis import Basis
from sosreg.polynomials.box import Box
from sosreg.polynomials.logarithms import LEVELS, Logarithms
from sosreg.polynomials.monomials import monomial_basis
from sosreg.polynomials.polynomial import Polynomial

__all__ = ["LEVELS", "Basis", "Box", "Logarithms", "Polynomial", "monomial_basis"]
