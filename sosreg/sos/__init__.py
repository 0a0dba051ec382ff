"""Sums of squares: the encoder, presolve, repair, and certificates."""
