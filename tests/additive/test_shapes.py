"""Shapes hold from the predictions alone: in the box and far outside, at every level, and beside missing values."""

import numpy as np
import pandas as pd
import pytest

from sosreg import (
    Bounded,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    SOSAdditiveRegressor,
    Submodular,
    Supermodular,
    Value,
)
from tests.additive.tables import GRADES, LOSSES, SIGNS, estimator, mixed_table, shaped_function, targets
from tests.measure import breach

SIGN_SHAPES = [[Increasing(0), Decreasing(1)], [Increasing(0, 1, 2)], [Increasing(0, within={1: (-np.inf, 5)})]]
OTHER_SHAPES = [
    [Convex(0)],
    [Concave(0, 1), Increasing(0)],
    [Convex(0, 1, 2), Decreasing(1)],
    [Slope(0, lower=0.2), Slope(1, lower=-0.3, upper=0.1)],
    [Lipschitz(0, 1, constant=0.4, norm=1), Concave(0)],
    [Supermodular(0, 1), Increasing(0)],
    [Submodular(0, 1, 2), Convex(1)],
    [Curvature(1, lower=0.05)],
]
CASES = [(shapes, loss) for shapes in SIGN_SHAPES[:1] for loss in LOSSES]
CASES += [(shapes, loss) for shapes in SIGN_SHAPES[1:] + OTHER_SHAPES for loss in ("squared_error", "logistic")]


@pytest.mark.parametrize("seed, shapes, loss", [(seed, *case) for seed, case in enumerate(CASES)], ids=str)
def test_shapes_hold_wherever_the_model_answers(seed, shapes, loss):
    rng = np.random.default_rng(seed)
    X, truth = mixed_table(250, seed)
    X["spare"] = np.where(rng.random(len(X)) < 0.2, np.nan, rng.random(len(X)))
    against = np.sin(X.area * X.age.fillna(5) / 2) + np.cos(2 * X.noise) * (X.spare.fillna(0) - 0.5)
    interactions = [("area", "age"), ("age", "noise"), ("area", "spare")]
    if not any(isinstance(shape, Lipschitz) for shape in shapes):
        interactions.append(("area", "region"))
    model = estimator(loss, shape=shapes, interactions="auto" if seed % 3 == 0 else interactions)
    model.fit(X, targets(truth + against.to_numpy(), loss, seed))
    assert model.certificate_.verify(exact=True)

    low, high = X.iloc[:, :3].min().to_numpy(), X.iloc[:, :3].max().to_numpy()
    others = X.iloc[:60, 3:].assign(region=rng.choice(["west", "east", "south", "never seen", None], 60))

    def function(points):
        return shaped_function(model)(pd.concat([pd.DataFrame(points, columns=X.columns[:3]), others], axis=1))

    for reach in 0, 0.3, 50:
        for shape in shapes:
            assert breach(function, shape, low - reach * (high - low), high + reach * (high - low), rng) < 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sign_orders_the_levels_even_those_without_rows(sign):
    X, truth = mixed_table()
    kept = (X.grade != "middle").to_numpy()
    y = sign * (truth - 1.2 * (X.grade == "top").to_numpy())
    model = SOSAdditiveRegressor({"grade": sign}).fit(X[kept], y[kept])
    heights = sign * model.predict(X.iloc[[0] * 4].assign(grade=GRADES))
    assert (np.diff(heights) >= 0).all()
    assert heights[-1] - heights[0] > 0.1


def test_a_sign_without_features_covers_ordered_columns():
    X, truth = mixed_table()
    model = SOSAdditiveRegressor("decreasing").fit(X[["age", "grade", "region"]], truth)
    assert model.importances_["grade"] < 1e-3


def test_a_level_keeps_its_own_slope_under_a_sign():
    X, truth = mixed_table(1500, gaps=False)
    model = SOSAdditiveRegressor(SIGNS).fit(X, targets(truth, "squared_error"))
    rows = X.iloc[[0] * 3].assign(area=1.0, region=["west", "east", "never seen"])
    west, east, unseen = model.gradient(rows)[:, 0]
    assert 0 <= west < 0.2
    assert east == pytest.approx(1, abs=0.2)
    assert west < unseen < east


@pytest.mark.parametrize("term", ["area:region", "grade"])
def test_the_certificate_fails_if_a_table_has_the_wrong_sign(term):
    X, truth = mixed_table()
    model = SOSAdditiveRegressor(SIGNS, interactions=[("area", "region")]).fit(X, truth)
    contents = model._contents()
    contents["tables"][list(map(str, model.terms_)).index(term)][1] = -5.0
    model._restore(contents)
    assert not model.certificate_.verify()


@pytest.mark.parametrize(
    "parameters, words",
    [
        ({"shape": Bounded(lower=0)}, "Bounded.*sum of terms"),
        ({"shape": Value(at={"age": 1}, equals=0)}, "Value.*sum of terms"),
        ({"shape": Homogeneous("area", "age")}, "Homogeneous"),
        ({"shape": Lipschitz("area", "age", constant=1)}, "Lipschitz.*norm=1"),
        ({"shape": Concave("area"), "loss": "gamma"}, "Concave.*logarithmic link"),
        ({"shape": Slope("area", upper=1), "loss": "poisson"}, "Slope.*logarithm"),
        ({"shape": Concave("area"), "log_x": ["area"]}, "'area'.*log_x"),
        ({"shape": {"region": 1}}, "Increasing.*'region'.*order"),
        ({"shape": Convex("grade")}, "Convex.*'grade'"),
        ({"shape": Increasing("area", within={"region": (0, 1)})}, "'region'.*labels"),
        ({"shape": [Increasing("grade"), Decreasing("grade")]}, "'grade' is both"),
        ({"shape": {"grade": 1}, "interactions": [("grade", "age")]}, "cannot keep the shapes"),
        ({"shape": Lipschitz("age", constant=1), "interactions": [("age", "region")]}, "cannot keep the shapes"),
    ],
)
def test_what_a_sum_cannot_keep_is_refused_by_name(parameters, words):
    X, truth = mixed_table(60)
    with pytest.raises(ValueError, match=words):
        SOSAdditiveRegressor(**parameters).fit(X, np.exp(truth))
