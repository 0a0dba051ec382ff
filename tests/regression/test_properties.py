"""Random shapes, degrees, units and awkward data: every fit is certified or refused, and keeps its shapes."""

import os
from itertools import product

import numpy as np
import pytest

from sosreg import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Increasing,
    Lipschitz,
    Slope,
    SOSRegressor,
    Submodular,
    Supermodular,
    Value,
)
from tests.measure import breach

pytestmark = [
    pytest.mark.filterwarnings("ignore:The rows do not determine"),
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
SEEDS = range(int(os.environ.get("SOSREG_PROPERTY_CASES", 120)))
TOLERANCE = 1e-9
LOSSES = [
    {"loss": "squared_error"},
    {"loss": "quantile", "quantile": 0.8},
    {"loss": "expectile", "quantile": 0.3},
    {"loss": "huber"},
]


def awkward_data(rng):
    n = rng.integers(1, 4)
    X = rng.uniform(size=(rng.choice([3, 8, 40, 200]), n))
    for i in range(n):
        kind = rng.integers(10)
        X[:, i] = [
            np.round(4 * X[:, i]),
            X[:, 0],
            np.ones(len(X)),
            X[:, i] > 0.5,
            rng.standard_t(1.5, len(X)),
            X[:, 0] + 1e-3 * X[:, i],
            X[:, i],
        ][min(kind, 6)]
    Z = (X - X.min(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    y = np.sin(Z @ rng.normal(0, 2, n)) + (Z @ rng.normal(size=n)) ** 2
    y += rng.choice([0, 0.1, 1]) * rng.standard_t(3, len(X))
    reach = rng.choice([0, 2, 6])
    X = (X + rng.choice([0, 100], n)) * 10.0 ** rng.uniform(-reach, reach, n)
    return X, (y + rng.choice([0, 100])) * 10.0 ** rng.uniform(-reach, reach)


def any_shape(rng, X, y):
    n, widths = X.shape[1], np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    features = [] if rng.random() < 0.5 else rng.permutation(n)[: rng.integers(1, n + 1)].tolist()
    width, where = widths[rng.choice(features or n)], {}
    if rng.random() < 0.15:
        i = int(rng.integers(n))
        where = {
            "within": {i: tuple(X[:, i].min() + widths[i] * np.sort(rng.choice([0, 0.3, 0.5, 1], 2, replace=False)))}
        }

    def ends(unit, around=0.0):
        lower, upper = around + unit * np.sort(rng.choice([-1, -0.2, 0, 0.2, 1], 2))
        return [{"lower": lower}, {"upper": upper}, {"lower": lower, "upper": upper}][rng.integers(3)]

    return [
        lambda: rng.choice([Convex, Concave])(*features, **where),
        lambda: rng.choice([Increasing, Decreasing])(*features, **where),
        lambda: rng.choice([Supermodular, Submodular])(*(features if len(features) > 1 else []), **where),
        lambda: Slope(*features, **ends(np.ptp(y) / width), **where),
        lambda: Curvature(*features, **ends(np.ptp(y) / width**2), **where),
        lambda: Lipschitz(*features, constant=np.ptp(y) / width, norm=rng.choice([1, 2]), **where),
        lambda: Bounded(**ends(y.std(), y.mean()), **where),
        lambda: Value({i: X[0, i] for i in features or range(n)}, equals=y[0]),
    ][rng.integers(8)]()


def assert_holds(model, shapes, rng, widths_beyond):
    box = model.box_
    reach = widths_beyond * np.where(box.upper > box.lower, box.upper - box.lower, np.abs(box.upper))
    for shape in shapes:
        if not (shape.within and widths_beyond):
            assert breach(model.predict, shape, box.lower - reach, box.upper + reach, rng) < TOLERANCE, shape


@pytest.mark.parametrize("seed", SEEDS)
def test_any_combination_holds_or_is_refused(seed):
    rng = np.random.default_rng([1, seed])
    X, y = awkward_data(rng)
    shapes = [any_shape(rng, X, y) for _ in range(rng.integers(1, 4))]
    loss = rng.choice(LOSSES) if rng.random() < 0.4 else {}
    model = SOSRegressor(degree=int(rng.integers(1, 6)), shape=shapes, alpha=rng.choice([0, 0.01]), **loss)
    try:
        model.fit(X, y)
    except ValueError as error:
        assert any(repr(shape) in str(error) for shape in shapes)
        return
    assert model.certificate_.verify(exact=True)
    assert_holds(model, shapes, rng, 0)
    for extrapolation, widths in product(["shape", "faces"], [0.2, 5]):
        try:
            assert_holds(model.set_params(extrapolation=extrapolation), shapes, rng, widths)
        except ValueError as error:
            assert "iden `box`" in str(error)


@pytest.mark.parametrize("seed", SEEDS)
def test_curvature_monotone_and_lipschitz_always_fit_and_answer(seed):
    rng = np.random.default_rng([2, seed])
    X, y = awkward_data(rng)
    slope = np.ptp(y) / (rng.choice(np.ptp(X, axis=0)) or 1)
    shapes = [rng.choice([Convex, Concave])(), rng.choice([Increasing, Decreasing])()]
    shapes += [Lipschitz(constant=slope * 10 ** rng.uniform(-2, 1), norm=norm) for norm in (2, 1)]
    shapes = [shape for shape, chance in zip(shapes, [0.8, 0.6, 0.7, 0.3]) if rng.random() < chance]
    model = SOSRegressor(degree=int(rng.integers(1, 6)), shape=shapes).fit(X, y)
    assert model.certificate_.verify(exact=True)
    for widths in 0, 0.2, 5:
        assert_holds(model, shapes, rng, widths)
    assert_holds(model.set_params(extrapolation="faces"), shapes, rng, 5)
