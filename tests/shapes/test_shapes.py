import pickle

import pytest

from sosreg import Bounded, Box, Concave, Convex, Lipschitz, Slope, Supermodular
from sosreg.shapes import as_shapes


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
