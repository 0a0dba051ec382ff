"""Transforms, and approximation from below with a proved error."""
