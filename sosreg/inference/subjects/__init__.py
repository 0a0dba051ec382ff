"""What inference needs to know of each kind of model."""
