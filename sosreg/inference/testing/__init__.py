"""The test of shapes: local averages of what a shape bounds, compared with their simulated law."""
