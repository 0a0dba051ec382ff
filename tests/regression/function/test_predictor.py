"""The size limit on derivatives."""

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
