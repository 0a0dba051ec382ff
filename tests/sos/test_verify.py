"""`verify` against proofs that are made to deceive it."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

from sosreg import Bounded, Box, Certificate, Convex, Increasing, Polynomial, Slope, SOSRegressor, certify
from sosreg.sos.proof import Clique, Proof
from tests.samples import wavy

x, y = sympy.symbols("x y")


def on_the_line(expr, low=-1, high=1):
    return Polynomial.from_sympy(expr, {x: (low, high)})


def is_accepted(certificate):
    return certificate.verify() or certificate.verify(exact=True)


@pytest.mark.parametrize("scaling", [1e-200, 1e-149, 1e-5, 1.0, 1e149, 1e200])
@pytest.mark.parametrize("violation", [0.0, 1e-8, np.inf, np.nan])
@pytest.mark.parametrize("size", [1e-70, 1.0])
def test_no_scaling_hides_a_breach(scaling, violation, size):
    hill = on_the_line(-size * x**2)
    assert not is_accepted(Certificate(hill, (Convex(),), (Proof(np.array([scaling]), 0, (), violation),)))


def test_a_small_row_cannot_hide_behind_a_large_one():
    saddle = Polynomial.from_sympy(x**2 - y**2 / 10**9, {x: (-1, 1), y: (-1, 1)})
    for scaling in [1.0, 1.0], [1.0, 1e-9]:
        assert not is_accepted(Certificate(saddle, (Convex(),), (Proof(np.array(scaling), 0, (), 1e-8),)))


def test_a_large_constant_buys_no_allowance():
    dipping = on_the_line(10**9 + x / 1000)
    assert not is_accepted(Certificate(dipping, (Bounded(lower=1e9),), (Proof(np.ones(1), 0, (), 1.0),)))


def test_the_proof_of_a_square_does_not_cover_a_dip_below_it():
    square = (x - sympy.Rational(3, 10)) ** 2
    certificate = certify(on_the_line(square), Bounded(lower=0)).certificate
    assert certificate.verify(exact=True)
    generous = tuple(replace(proof, violation=1e-7) for proof in certificate.proofs)
    assert not is_accepted(
        replace(certificate, polynomial=on_the_line(square - sympy.Rational(1, 10**10)), proofs=generous)
    )


def test_one_face_is_enough_only_under_the_right_curvature():
    hill = on_the_line(-(x**2))  # it rises at its lower end
    on_the_face = Proof(np.ones(1), 0, (), face=(0, -1))
    assert not is_accepted(Certificate(hill, (Increasing(),), (on_the_face,)))
    bowl = on_the_line(x**2)  # it rises at its upper end
    proofs = Proof(np.ones(1), 0, ()), replace(on_the_face, face=(0, 1))
    assert not is_accepted(Certificate(bowl, (Convex(), Increasing()), proofs))


def test_a_division_must_leave_no_remainder():
    line = on_the_line(x + sympy.Rational(9, 10))  # (1 + x) - 0.1
    assert not is_accepted(
        Certificate(line, (Bounded(lower=0),), (Proof(np.ones(1), 0, (), 1.0, divisors=((0, -1),)),))
    )


@pytest.mark.parametrize("clique", [Clique((0, 0), (0,), 2), Clique((0, 5), (0,), 2), Clique((0, 1), (-1,), 2)])
def test_cliques_must_name_distinct_features_and_rows(clique):
    certificate = SOSRegressor(4, Increasing(0)).fit(*wavy()).certificate_
    assert not is_accepted(replace(certificate, proofs=(replace(certificate.proofs[0], cliques=(clique,)),)))


def test_an_equality_holds_to_rounding_and_no_further():
    certificate = SOSRegressor(2, Slope(0, lower=0.3, upper=0.3)).fit(*wavy()).certificate_
    p, generous = certificate.polynomial, tuple(replace(proof, violation=1.0) for proof in certificate.proofs)
    tilted = Polynomial(p.coefficients * (1 + 1e-11 * (np.arange(6) == 1)), p.box)
    assert replace(certificate, proofs=generous).verify(exact=True)
    assert not is_accepted(replace(certificate, polynomial=tilted, proofs=generous))


@pytest.mark.parametrize(
    ("expr", "low", "high"),
    [((x - 10) ** 8 - 1, 0, 20), ((x - sympy.Rational(3, 10)) ** 2 - sympy.Rational(1, 10**13), 0, 1)],
    ids=str,
)
def test_a_dip_that_is_small_beside_the_range_is_refuted(expr, low, high):
    verdict = certify(on_the_line(expr, low, high), Bounded(lower=0))
    assert verdict.status == "refuted" and expr.subs(x, sympy.Rational(verdict.witness[0])) < 0


@pytest.mark.parametrize(
    "change",
    [
        {"scaling": np.ones(2)},
        {"factors": (np.zeros((1, 2, 1)),)},
        {"cliques": (Clique((0,), (0,), -1),)},
        {"cliques": (Clique((0,), (), 0),)},
        {"cliques": (Clique((), (0,), 1),)},
        {"divisors": ((3, 1),)},
        {"divisors": ((0, 0),)},
    ],
    ids=str,
)
def test_a_malformed_proof_is_rejected_even_for_a_true_shape(change):
    proof = Proof(np.ones(1), 0, ())
    certificate = Certificate(on_the_line(x**2), (Convex(),), (proof,))
    assert certificate.verify(exact=True)
    assert not is_accepted(replace(certificate, proofs=(replace(proof, **change),)))


def test_a_shortfall_must_be_declared():
    lowered = Polynomial(np.array([1 - 1e-15, 1.0]), Box(-1, 1))
    proof = Proof(np.ones(1), 0, ())
    assert not is_accepted(Certificate(lowered, (Bounded(lower=0),), (proof,)))
    assert is_accepted(Certificate(lowered, (Bounded(lower=0),), (replace(proof, violation=1e-14),)))


def test_a_printed_certificate_names_its_face_and_its_violation():
    proofs = Proof(np.ones(1), 0, (), 1e-9), Proof(np.ones(1), 0, (), face=(0, -1))
    text = str(Certificate(on_the_line(x**2, 1, 2), (Convex(), Increasing()), proofs))
    assert "to within 1.0e-09" in text and "at the least x" in text


@pytest.mark.parametrize("scaling", [np.array([3037000500]), np.array([1j]), [1.0]])
def test_only_floats_make_a_proof(scaling):
    """The square of that integer overflows to a negative number."""
    assert not is_accepted(Certificate(on_the_line(-(x**2)), (Convex(),), (Proof(scaling, 0, ()),)))
