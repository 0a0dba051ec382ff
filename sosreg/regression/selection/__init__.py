"""Choosing the degree and the penalty."""
