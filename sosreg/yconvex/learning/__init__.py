"""Y-convex functions fitted to data."""
