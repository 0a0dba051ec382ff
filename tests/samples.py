"""Seeded data for the tests."""

import numpy as np


def wavy(n_rows=150, n_features=2, seed=0):
    """A truth with no shape at all, in unequal units, so that every constraint binds."""
    rng = np.random.default_rng(seed)
    U = rng.uniform(size=(n_rows, n_features))
    y = np.sin(5 * U[:, 0] + 2 * U[:, -1]) + 2 * U.sum(axis=1) ** 2 / n_features + 0.2 * rng.normal(size=n_rows)
    return 1 + U * (1 + np.arange(n_features)), 3 * y + 10


def bowl(n_rows=300, n_features=3, seed=0):
    """A convex and increasing truth."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, n_features))
    s = 1 + X.sum(axis=1)
    return X, s * np.log(s) + 0.3 * rng.normal(size=n_rows)


def mse(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def firms(n_rows=150, n_features=2, seed=0):
    """Lognormal inputs, and an output with proportional noise that is neither concave nor homogeneous."""
    rng = np.random.default_rng(seed)
    U = rng.normal(size=(n_rows, n_features))
    log_y = 1 + U @ np.linspace(0.9, 0.3, n_features) + 0.4 * np.sin(2 * U[:, 0] - U[:, -1]) + 0.1 * U[:, -1] ** 2
    return np.exp(U + np.arange(n_features)), np.exp(log_y + 0.1 * rng.normal(size=n_rows))
