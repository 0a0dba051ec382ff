"""Random shapes, losses and logarithms on awkward positive data: every fit is certified or refused, and keeps its
shapes in levels from a hundredth of its box to a hundred times it.
"""

import numpy as np
import pytest

from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.shapes import (
    Bounded,
    Concave,
    Convex,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Submodular,
    Supermodular,
    Value,
)
from tests.measure import breach
from tests.regression.test_properties import LOSSES, SEEDS, TOLERANCE

pytestmark = [
    pytest.mark.filterwarnings("ignore:The rows do not determine"),
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
REACHES = 1, 2, 100  # the shapes are measured from the box's lower ends over this, to its upper ends times this
LINKED_LOSSES = [{"loss": "poisson"}, {"loss": "gamma"}]


def awkward_firms(rng):
    n = rng.integers(1, 4)
    U = rng.normal(size=(rng.choice([8, 40, 200]), n)) * rng.choice([0.1, 0.5, 1.5], n)
    for i in range(n):
        kinds = [np.arange(len(U)) % 3, U[:, 0] + 0.01 * U[:, i], np.zeros(len(U)), U[:, i]]
        U[:, i] = kinds[min(rng.integers(12), 3)]
    logs = U @ rng.uniform(-0.2, 0.8, n) + rng.choice([0, 0.3]) * np.sin(U @ rng.normal(size=n))
    logs += rng.choice([0, 0.05, 0.3]) * rng.normal(size=len(U))
    reach = rng.choice([0, 2, 6])
    return np.exp(U) * 10.0 ** rng.uniform(-reach, reach, n), np.exp(logs) * 10.0 ** rng.uniform(-reach, reach)


def some_features(rng, n):
    return [] if rng.random() < 0.6 else rng.permutation(n)[: rng.integers(1, n + 1)].tolist()


def any_shape(rng, X, y, log_y):
    n = X.shape[1]
    features = some_features(rng, n)
    point = {i: X[0, i] for i in some_features(rng, n) or range(n)}
    anywhere = [
        lambda: Concave(*features),
        lambda: rng.choice([Increasing, Increasing, Decreasing])(*features),
        lambda: Bounded(**{rng.choice(["lower", "upper"]): np.median(y)}),
        lambda: Value(point, equals=y[0]),
    ]
    with_log_y = [
        lambda: Concave(*features, power=rng.choice([0.5, 2])),
        lambda: Homogeneous(*features, degree=rng.choice([1, 1, 0.5, 0, -1])),
    ]
    without_log_y = [
        lambda: Convex(*features),
        lambda: rng.choice([Supermodular, Submodular])(),
        lambda: Lipschitz(*features, constant=y.max() / X.max()),
    ]
    return rng.choice(anywhere + (with_log_y if log_y else without_log_y))()


def any_logarithms(rng, X):
    chosen = some_features(rng, X.shape[1])
    if not chosen:
        return True
    return chosen if rng.random() < 0.5 else {i: np.median(X[:, i]) for i in chosen}


def assert_holds(model, shapes, rng, reach):
    box = model.box_
    for shape in shapes:
        worst = breach(model.predict, shape, box.lower / reach, box.upper * reach, rng, logged=range(box.n_features))
        assert worst < TOLERANCE, shape


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_any_combination_holds_or_is_refused(seed):
    rng = np.random.default_rng([3, seed])
    X, y = awkward_firms(rng)
    log_y = bool(rng.random() < 0.6)
    shapes = [any_shape(rng, X, y, log_y) for _ in range(rng.integers(1, 4))]
    loss = rng.choice(LINKED_LOSSES) if log_y and rng.random() < 0.2 else rng.choice(LOSSES) | {"log_y": log_y}
    model = SOSRegressor(int(rng.integers(1, 5)), shapes, alpha=0.01, log_x=any_logarithms(rng, X), **loss)
    try:
        model.fit(X, y)
    except ValueError as error:
        assert any(repr(shape) in str(error) for shape in shapes)
        return
    assert model.certificate_.verify(exact=True)
    assert_holds(model, shapes, rng, 1)
    for reach in REACHES[1:]:
        try:
            assert_holds(model, shapes, rng, reach)
        except ValueError as error:
            assert "iden `box`" in str(error) or "overflows" in str(error)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_production_and_cost_functions_always_fit_and_answer(seed):
    rng = np.random.default_rng([4, seed])
    X, y = awkward_firms(rng)
    features, power = some_features(rng, X.shape[1]), rng.choice([1, 0.5])
    shapes = [Concave(*features, power=power), Increasing()]
    if rng.random() < 0.5 and np.ptp(X[:, features or slice(None)], axis=0).any():
        shapes.append(Homogeneous(*features, degree=rng.choice([1, 0.7]) / power))
    gradients = rng.uniform(0, 0.6, X.shape) * y[:, None] / X if rng.random() < 0.2 else None
    model = SOSRegressor(int(rng.integers(1, 5)), shapes, alpha=rng.choice([0, 0.01]), log_x=True, log_y=True)
    model.fit(X, y, gradients=gradients)
    assert model.certificate_.verify(exact=True)
    for reach in REACHES:
        assert_holds(model, shapes, rng, reach)


@pytest.mark.parametrize("seed", SEEDS[::8])
def test_quantiles_keep_their_shapes_and_never_cross(seed):
    rng = np.random.default_rng([5, seed])
    X, y = awkward_firms(rng)
    shapes = [shape for shape in (Concave(), Increasing()) if rng.random() < 0.7]
    logarithms = rng.choice([{}, {"log_x": True}, {"log_x": True, "log_y": True}])
    estimator = SOSRegressor(int(rng.integers(1, 4)), shapes, alpha=0.01, **logarithms)
    model = NonCrossingQuantiles(estimator, [0.3, 0.5, 0.6]).fit(X, y)
    for reach in REACHES:
        low, high = X.min(axis=0) / reach, X.max(axis=0) * reach
        rows = low * (high / low) ** rng.random((100, len(low)))
        assert (np.diff(model.predict(rows), axis=1) >= 0).all()
        for shape in shapes:
            column = rng.integers(3)
            assert breach(lambda X, j=column: model.predict(X)[:, j], shape, low, high, rng, 20) < TOLERANCE
