"""Estimators, and the path from rows to a fitted model."""
