"""Optimal transport between rows and points."""
