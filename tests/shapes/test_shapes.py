import pickle

import numpy as np
import pandas as pd
import pytest

from sosreg import (
    Bounded,
    Box,
    Concave,
    Convex,
    Curvature,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    Supermodular,
    Value,
)
from sosreg.polynomials import Logarithms
from sosreg.shapes import as_shapes, inequalities


def test_shapes_are_immutable_hashable_values():
    shape = Slope("a", 1, lower=0, within={"b": (0, 1)})
    assert {shape, pickle.loads(pickle.dumps(shape)), Slope("a", 1, lower=0.0, within={"b": [0, 1]})} == {shape}
    assert Convex() != Concave() and as_shapes(["convex", Convex()]) == (Convex(),)
    assert repr(shape) == "Slope('a', 1, lower=0.0, within={'b': (0.0, 1.0)})"
    with pytest.raises(AttributeError):
        shape.lower = 1


@pytest.mark.parametrize(
    "make",
    [
        Slope,
        lambda: Slope(lower=2, upper=1),
        lambda: Bounded(lower=float("nan")),
        lambda: Lipschitz(constant=-1),
        lambda: Lipschitz(constant=1, norm=3),
        lambda: Convex([["a"], 0.5]),
        lambda: Convex(within={"a": 1}),
        lambda: Supermodular(0).inequalities(Box([0, 0], [1, 1])),
    ],
)
def test_meaningless_shapes_are_refused(make):
    with pytest.raises(ValueError):
        make()


def test_features_may_come_in_lists_and_an_empty_list_means_none():
    assert Convex(["a", "b"], 2) == Convex(pd.Index(["a", "b"]), np.array([2])) == Convex("a", "b", 2)
    assert as_shapes([Increasing([0]), Decreasing([])]) == (Increasing(0),)
    assert Decreasing([]) != Decreasing() and not Decreasing([]).inequalities(Box(0, 1))


def test_a_dictionary_gives_each_features_sign():
    assert as_shapes({"a": 1, "b": -1, "c": 0, "d": 1}) == (Increasing("a", "d"), Decreasing("b"))
    assert as_shapes([{"a": 0}, "convex"]) == (Convex(),)
    with pytest.raises(ValueError, match="'a': 2"):
        as_shapes({"a": 2})


@pytest.mark.parametrize(
    "shape", [["increasing", Decreasing(0)], [Increasing("a"), Decreasing()], ["decreasing", {0: 1}]]
)
def test_a_sign_on_all_features_has_no_exceptions(shape):
    with pytest.raises(ValueError, match="covers all features"):
        as_shapes(shape)


LOG_X, LOG_Y = Logarithms({0: 0.0}), Logarithms({0: 0.0, 1: 0.0}, log_y=True)


@pytest.mark.parametrize(
    ("shapes", "logarithms"),
    [
        ([Convex()], LOG_Y),
        ([Supermodular()], LOG_Y),
        ([Slope(0, upper=2)], LOG_X),
        ([Slope(1, upper=2)], Logarithms(log_y=True)),
        ([Lipschitz(constant=1)], LOG_X),
        ([Curvature(0, lower=1)], LOG_X),
        ([Bounded(upper=0)], LOG_Y),
        ([Value({0: 2}, 0)], LOG_Y),
        ([Value({0: 5}, 1)], LOG_X),
        ([Concave(power=0.5)], LOG_X),
        ([Concave(), Decreasing(1)], LOG_Y),
        ([Homogeneous()], LOG_X),
        ([Homogeneous()], Logarithms({0: 1.0, 1: 0.0}, log_y=True)),
        ([Homogeneous(degree=2), Concave()], LOG_Y),
        ([Homogeneous(0), Concave()], LOG_Y),
    ],
    ids=str,
)
def test_what_logarithms_cannot_keep_is_refused_by_name(shapes, logarithms):
    with pytest.raises(ValueError) as error:
        inequalities(shapes, Box([0, 0], [1, 1]), logarithms)
    assert all(repr(shape) in str(error.value) for shape in shapes)


def test_regions_and_bounds_are_given_in_levels():
    (bound,) = inequalities([Bounded(lower=0, upper=np.e**2, within={0: (-5, np.e)})], Box([0, 0], [3, 1]), LOG_Y)
    assert (bound.lower, bound.upper) == (-np.inf, pytest.approx(2)) and bound.faces == {(0, -1)}
    assert bound.box.upper == pytest.approx([1, 1])
