"""The fitted function, inside its box and outside it."""
