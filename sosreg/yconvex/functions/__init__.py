"""A surplus, and the finitely Y-convex functions that it defines."""
