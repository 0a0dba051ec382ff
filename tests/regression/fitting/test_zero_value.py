import numpy as np
import pytest

from sosreg import SOSRegressor, Value


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("size", [0.0, 1.0])
def test_a_value_of_zero_needs_no_other_shape(seed, size):
    rng = np.random.default_rng(seed)
    X = rng.random((50, 1))
    model = SOSRegressor(1 + seed % 4, Value({0: 0}, 0)).fit(X, size * (3 * np.sqrt(X[:, 0]) + rng.random(50)))
    assert model.certificate_.verify(exact=True) and abs(model.predict([[0]])[0]) < 1e-14
