"""The margins that keep rounding from passing for a proof, or for a breach."""

from dataclasses import replace

import numpy as np
import pytest

from sosreg import Bounded, Box, Convex, Polynomial
from sosreg.polynomials import LEVELS, Basis
from sosreg.shapes import Above, inequalities
from sosreg.sos.encoding import Encoding
from sosreg.sos.interior import interior
from sosreg.sos.matrices import matrix_inequalities
from sosreg.sos.proof import Proof, constant_proof
from sosreg.sos.repair import repair
from sosreg.sos.search import LowPoint, Search

LINE = Box(-1, 1)
BARE, LIVE = Proof(np.ones(1), 0, ()), np.ones(1, dtype=bool)


def matrix_of(shape, degree, box=LINE):
    return matrix_inequalities(inequalities((shape,), box), box, Basis.full(box.n_features, degree))[0]


@pytest.mark.parametrize(
    ("matrix", "c"),
    [
        (matrix_of(Bounded(lower=1e9), 1), [1e9 + 2e-7, 0]),
        (replace(matrix_of(Bounded(lower=0), 1), face=(0, -1)), [1e9 + 2e-7, 1e9]),
        (matrix_of(Bounded(lower=0, within={0: (-1, -1 + 1e-9)}), 1), [1e9 + 2e-7, 1e9]),
        (matrix_of(Above(polynomial=Polynomial([0, 1e9], LINE)), 1), [2e-7, 1e9]),
        (matrix_of(Above(polynomial=Polynomial([1e9, 0], LINE)), 1), [1e9 + 2e-7, 0]),
    ],
    ids=["bound", "face", "region", "steep reference", "high reference"],
)
def test_the_last_digits_of_numbers_that_cancel_are_no_slack(matrix, c):
    assert BARE.safe_slack(matrix, np.array(c, dtype=float), LIVE) < 0
    assert BARE.safe_slack(matrix, np.add(c, [1, 0]), LIVE) > 0


def test_a_constant_matrix_that_is_not_diagonally_dominant_gets_squares():
    matrix = matrix_of(Convex(), 2, Box([-1, -1], [1, 1]))
    c = np.array([0, 0, 0, 0.25, 2, 1.25])  # the Hessian is [[1, 2], [2, 5]]
    proof = constant_proof(matrix, np.ones(2), c)
    assert proof.violation == 0 and (proof.shortfall(matrix, c, exact=True) <= 0).all()


@pytest.mark.parametrize(("deficit", "least", "most"), [(1.0, 0.5001, 0.501), (1e9, 1.0, 1.0)])
def test_a_repair_goes_a_little_past_the_boundary_but_never_past_the_interior(deficit, least, most):
    encoding = Encoding((Convex(),), LINE, Basis.full(1, 4), None, 0.0, 1.0, LEVELS)
    inside = interior(encoding)
    _, share = repair(encoding, replace(inside, slack=-deficit * inside.slack), inside)
    assert least <= share <= most


@pytest.mark.parametrize(("dip", "is_breach"), [(-1.0, False), (2e-16, False), (1e-13, True)])
def test_a_witness_needs_an_exact_breach_beyond_rounding(dip, is_breach):
    search = Search(matrix_of(Bounded(lower=0), 1), np.array([1 - dip, 1]))
    assert (search.witness(LowPoint(-1.0, -np.ones(1))) is not None) == is_breach


def test_a_witness_lies_in_the_box():
    for low, high in np.sort(np.random.default_rng(0).normal(size=(40, 2))):
        search = Search(matrix_of(Bounded(lower=0), 1, Box(low, high)), np.array([-2.0, 1]))
        assert all(low <= search.witness(LowPoint(-1.0, np.array([z])))[0] <= high for z in (-1.0, 1.0))


def test_a_matrix_is_not_magnified_far_beyond_the_constants_that_cancel_in_it():
    matrix, c = matrix_of(Bounded(lower=1), 1), np.array([1, 1e-30])
    assert Search(matrix, c).bare.scaling[0] < 1e4
