"""The unconstrained fit that all inference rests on, and its covariance. It sees arrays, never a model."""
