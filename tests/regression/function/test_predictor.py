"""The limits on what a model is asked to evaluate."""

import tracemalloc

import numpy as np
import pytest

from sosreg import SOSRegressor


def test_hessians_past_the_memory_limit_are_refused_before_they_are_made(monkeypatch):
    X = np.random.default_rng(0).random((20_000, 30))
    model = SOSRegressor(1).fit(X[:100], X[:100, 0])
    monkeypatch.setenv("SOSREG_MEMORY_GB", "0.1")
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"Hessians in 30 columns at 20,000 rows.*fewer rows"):
            model.hessian(X)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes
        assert model.hessian(X[:5000]).shape == (5000, 30, 30)
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()


def test_a_row_too_far_to_compute_with_is_named():
    X = np.random.default_rng(0).random((50, 2))
    model = SOSRegressor(2, "convex").fit(X, (X**2).sum(axis=1))
    assert model.gradient([[1e100, 0.5]])[0, 0] == pytest.approx(2 * X[:, 0].max(), rel=1e-3)
    with pytest.raises(ValueError, match=r"'x1' has the value -1.7e\+308.*too far"):
        model.predict([[0.5, -1.7e308]])
