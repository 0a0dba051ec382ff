"""What shapes force, and which of them are named when they cannot all hold."""

import numpy as np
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
from sosreg.polynomials import LEVELS, Basis, Logarithms, Polynomial
from sosreg.shapes import Above, inequalities
from sosreg.sos import equalities
from sosreg.sos.encoding import Encoding
from sosreg.sos.interior import _is_interior, _plain_quadratic, interior
from sosreg.sos.matrices import matrix_inequalities
from sosreg.sos.presolve import Presolve, ShapeConflictError
from sosreg.sos.repair import Candidate

SQUARE, FLAT = Box([0, 0], [1, 1]), Box([0, 2], [1, 2])
LEFT, RIGHT, FAR_RIGHT = {0: (0, 0.4)}, {0: (0.4, 1)}, {0: (0.6, 1)}


def presolved(shapes, degree=3, box=SQUARE, logarithms=LEVELS):
    return Presolve(inequalities(tuple(shapes), box, logarithms), box, Basis.full(2, degree))


def encoded(shapes, degree=3, logarithms=LEVELS):
    return Encoding(tuple(shapes), SQUARE, Basis.full(2, degree), None, 0.0, 1.0, logarithms)


@pytest.mark.parametrize(
    ("shapes", "degree"),
    [
        ([Curvature(0, lower=1)], 1),
        ([Slope(0, lower=1, upper=1), Curvature(0, lower=1)], 3),
        ([Slope(0, lower=2, within=LEFT), Slope(0, upper=1, within=RIGHT)], 3),
        ([Slope(0, lower=2, within=LEFT), Slope(0, upper=1, within=FAR_RIGHT)], 1),
        ([Slope(0, lower=3), Slope(1, lower=4), Lipschitz(constant=4.9)], 3),
    ],
    ids=str,
)
def test_a_contradiction_is_found_without_a_solver_and_names_its_shapes(shapes, degree):
    with pytest.raises(ShapeConflictError) as error:
        presolved(shapes, degree)
    assert all(repr(shape) in str(error.value) for shape in shapes)


def test_a_derivative_cannot_be_pinned_to_two_values():
    presolve = presolved([Slope(0, lower=1, upper=1)])
    with pytest.raises(ShapeConflictError, match="another"):
        presolve._pin((0,), 2.0, ("another",))


def test_slopes_that_use_up_a_lipschitz_constant_are_pinned():
    presolve = presolved([Slope(0, lower=3), Slope(1, upper=-4), Lipschitz(constant=5)])
    assert [presolve.known(axes).value for axes in [(0,), (1,), (0, 1)]] == [3, -4, 0]


def test_a_constant_column_has_no_slope_unless_an_equation_tells_it():
    assert presolved([Convex()], box=FLAT).known((1,)).value == 0
    in_logs = Logarithms({0: 0.0, 1: 0.0}, True)
    assert presolved([Homogeneous()], box=FLAT, logarithms=in_logs).known((1,)) is None


@pytest.mark.parametrize(
    ("shapes", "count"),
    [
        ([Increasing(0, within=LEFT), Decreasing(0, within=RIGHT)], 1),
        ([Increasing(0, within=LEFT), Increasing(0, within=RIGHT)], 0),
        ([Increasing(0, within=LEFT), Decreasing(1, within=RIGHT)], 0),
        ([Increasing(0, within=LEFT), Concave(0, within=RIGHT)], 0),
        ([Increasing(0, within=LEFT), Slope(0, upper=1, within=RIGHT)], 0),
    ],
    ids=str,
)
def test_only_opposite_bounds_on_one_derivative_meet_in_an_equality(shapes, count):
    matrices = matrix_inequalities(inequalities(tuple(shapes), SQUARE), SQUARE, Basis.full(2, 3))
    assert len(equalities.vanishing(matrices)) == count


def test_a_matrix_is_divided_only_at_a_face_where_an_equality_lies():
    encoding = encoded([Increasing(0, within=LEFT), Decreasing(0, within=RIGHT)])
    shapes = encoding.shapes
    left, right = matrix_inequalities(inequalities(shapes, SQUARE), SQUARE, encoding.basis)
    elsewhere = Increasing(0, within={0: (0, 0.2)}), Decreasing(0, within={0: (0.2, 1)})
    others = matrix_inequalities(inequalities(elsewhere, SQUARE), SQUARE, encoding.basis)
    zeros, change = equalities.vanishing([left, right]), encoding.parametrisation
    assert equalities.divided(left, change, zeros).divisors == ((0, 1),)
    assert equalities.divided(left, change, equalities.vanishing(others)).divisors == ()
    assert equalities.divided(zeros[0], change, zeros).divisors == ()


def test_only_the_shapes_that_leave_no_room_are_named():
    shapes = [Supermodular(), Bounded(lower=0, upper=1), Slope(0, lower=2)]
    with pytest.raises(ShapeConflictError) as error:
        interior(encoded(shapes, 2))
    assert [repr(shape) in str(error.value) for shape in shapes] == [False, True, True]


def test_a_conflict_in_logarithms_suggests_fewer_of_them():
    shapes = [Value({0: 1.5, 1: 0.5}, 5.0), Bounded(upper=1)]
    with pytest.raises(ShapeConflictError, match="fewer features in logarithms"):
        interior(encoded(shapes, 2, Logarithms({0: 0.0}, False)))


def test_room_of_the_size_of_rounding_is_no_interior():
    encoding = encoded([Convex()])
    inside = interior(encoding)
    assert _is_interior(encoding, inside)
    assert not _is_interior(encoding, Candidate(inside.c, inside.proofs, np.full_like(inside.slack, 1e-12)))


def test_a_start_above_another_polynomial_needs_no_solver():
    other = Polynomial(np.full(10, 7.0), SQUARE)
    encoding = encoded([Above(polynomial=other)])
    assert _is_interior(encoding, Candidate.measure(encoding, _plain_quadratic(encoding), None))
