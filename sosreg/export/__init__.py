"""Fitted models as sympy expressions, and inside CVXPY problems."""
