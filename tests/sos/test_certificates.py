"""Certificates, and polynomials that come without data."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

from sosreg import (
    Bounded,
    Box,
    Concave,
    Convex,
    Curvature,
    Increasing,
    Lipschitz,
    Polynomial,
    Slope,
    SOSRegressor,
    bounds,
    certify,
    monomial_basis,
    sum_of_squares,
)
from tests.samples import wavy

x, y, z = sympy.symbols("x y z")
SQUARE = {x: (-1, 1), y: (-1, 1)}
MOTZKIN = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1
HALL = sympy.expand((x**2 - 3 * x * y + x * z + 2 * z**2) ** 2 + (x * z - y * z) ** 2 + (4 * y**2 - z**2) ** 2)
CHOI_LAM = x**4 * y**2 + y**4 * z**2 + z**4 * x**2 - 3 * x**2 * y**2 * z**2


@pytest.mark.parametrize("exact", [False, True])
def test_verify_fails_once_anything_is_changed(exact):
    certificate = SOSRegressor(4, [Convex(), Lipschitz(constant=6)]).fit(*wavy()).certificate_
    p, (proof, *others) = certificate.polynomial, certificate.proofs
    assert certificate.verify(exact) and certificate.violation == 0
    changes = [
        {"polynomial": Polynomial(p.coefficients - 1e-4 * (np.arange(15) == 3), p.box)},
        {"polynomial": p.on(p.box.replace({0: (0.9, 2.1)}))},
        {"polynomial": Polynomial(p.coefficients, Box(p.box.lower, p.box.upper - 0.01))},
        {"shapes": (Concave(), Lipschitz(constant=6))},
        {"shapes": (Convex(), Lipschitz(constant=5.99))},
        {"shapes": (*certificate.shapes, Increasing())},
        {"proofs": (replace(proof, factors=tuple(1.001 * F for F in proof.factors)), *others)},
        {"proofs": (replace(proof, factors=tuple(np.nan * F for F in proof.factors)), *others)},
        {"proofs": (replace(proof, scaling=0 * proof.scaling, factors=()), *others)},
        {"proofs": (replace(proof, factors=(), violation=1e9), *others)},
    ]
    assert not any(replace(certificate, **change).verify(exact) for change in changes)


def test_a_breach_between_the_points_of_a_fine_grid_is_caught():
    gap = sympy.Rational(1, 2000)  # half way between two points of a grid with step 1/1000

    def with_slope_at_least(least):
        return Polynomial.from_sympy((x - gap) ** 3 / 3 + least * x, {x: (-1, 1)})

    good, bad = with_slope_at_least(1e-7), with_slope_at_least(-1e-7)
    assert bad.gradient(np.linspace(-1, 1, 2001)).min() > 0
    certificate = certify(good, "increasing").certificate
    assert certificate.verify(exact=True)
    assert not replace(certificate, polynomial=bad).verify() and not replace(certificate, polynomial=bad).verify(
        exact=True
    )
    verdict = certify(bad, "increasing")
    assert verdict.status == "refuted" and bad.gradient([verdict.witness]) < 0


def test_only_equalities_have_a_violation_and_it_is_rounding():
    certificate = (
        SOSRegressor(3, [Slope(0, lower=0.3, upper=0.3), Curvature(1, lower=0.7, upper=0.7)]).fit(*wavy()).certificate_
    )
    assert 0 < certificate.violation < 1e-13 and certificate.verify(exact=True)


@pytest.mark.parametrize(
    "shape", [Convex(), Increasing(1), Lipschitz(constant=6), Bounded(upper=15, within={0: (1.2, 1.7)})], ids=str
)
def test_the_printed_squares_satisfy_their_identity(shape):
    identity = SOSRegressor(4, shape).fit(*wavy()).certificate_.to_sympy()[0]
    point = dict(zip([*sympy.symbols("x0 x1"), *identity.directions], [1.3, 2.2, 0.6, -0.8, 0.5]))
    total = sum(g.subs(point) * q.subs(point) ** 2 for g, squares in identity.terms for q in squares)
    assert total > 0 and abs(identity.remainder.subs(point)) < 1e-6
    assert identity.expression.subs(point) - identity.remainder.subs(point) == pytest.approx(total, rel=1e-9)


def test_a_cubic_is_convex_exactly_right_of_zero():
    verdicts = [certify(Polynomial.from_sympy(x**3, {x: (low, 2)}), "convex") for low in (0.5, 0, -0.001)]
    assert [each.status for each in verdicts] == ["proved", "within_tolerance", "refuted"]
    assert verdicts[0].certificate.verify(exact=True) and verdicts[1].certificate.verify(exact=True)
    assert -0.001 <= verdicts[2].witness[0] < 0
    with pytest.raises(TypeError, match="status"):
        bool(verdicts[0])


@pytest.mark.parametrize(
    ("expr", "shape", "holds"),
    [
        (x**2 + y, "convex", True),
        (x * y, "convex", False),
        (x * y, ["supermodular", Convex("x")], True),
        (3 * x + 4 * y, Lipschitz(constant=5), True),
        (3 * x + 4 * y, Lipschitz(constant=4.999), False),
        (x**3, Convex(within={"x": (0.1, 1)}), True),
        (MOTZKIN, Bounded(lower=0), True),
        (MOTZKIN, Bounded(lower=1e-6), False),
    ],
    ids=str,
)
def test_known_shapes_are_decided(expr, shape, holds):
    status = certify(Polynomial.from_sympy(expr, SQUARE), shape).status
    assert status in (("proved", "within_tolerance") if holds else ("refuted",))


@pytest.mark.parametrize(("reach", "highest"), [(1, 1), (2, 81)])
def test_bounds_reach_motzkins_extremes(reach, highest):
    lower, upper = bounds(Polynomial.from_sympy(MOTZKIN, dict.fromkeys(SQUARE, (-reach, reach))))
    assert -1e-6 < lower <= 0 and highest <= upper < highest + 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_bounds_enclose_a_dense_search_closely(seed):
    p = Polynomial(np.random.default_rng(seed).normal(size=len(monomial_basis(2, 5))), Box([0, -3], [1, 7]))
    values = p(np.stack(np.meshgrid(np.linspace(0, 1, 400), np.linspace(-3, 7, 400)), axis=-1).reshape(-1, 2))
    lower, upper = bounds(p)
    assert 0 <= values.min() - lower < 5e-3 and 0 <= upper - values.max() < 5e-3


@pytest.mark.parametrize(
    "expr", [HALL, MOTZKIN * (1 + x**2 + y**2), (x * y - 1) ** 2, 1e8 * x**4 + y**4 + 1, sympy.Integer(4)], ids=str
)
def test_sums_of_squares_are_decomposed(expr):
    found = sum_of_squares(expr)
    assert found.status in ("proved", "within_tolerance")
    error = max(abs(c) for c in sympy.Poly(expr - sum(q**2 for q in found.squares), x, y, z).coeffs())
    assert max(error, found.residual) < 1e-8 * max(sympy.Poly(expr, x, y, z).coeffs())


@pytest.mark.parametrize("expr", [MOTZKIN, CHOI_LAM, x**3, x**2 - sympy.Rational(1, 1000), x * y], ids=str)
def test_other_polynomials_are_no_sums_of_squares(expr):
    assert sum_of_squares(expr).status == "refuted"


@pytest.mark.parametrize(
    "expr",
    [
        (x - 10**6) ** 2 - 10_000,
        (x - 10) ** 8 - 1,
        (x - 10**9) ** 2 - 1,
        (x - 2010) ** 6 - 0.5,
        (x - 1000) ** 2 + (y + 10**5) ** 4 - sympy.Rational(1, 100),
        (x**2 - 10**8) ** 2 - 1,
        (x - y) ** 2 + (x - 500) ** 4 - 1e-3,
        (x - 1) ** 2 - sympy.Rational(1, 10**12),
    ],
    ids=str,
)
def test_a_dip_far_from_the_origin_is_no_sum_of_squares(expr):
    assert sum_of_squares(expr).status == "refuted"


@pytest.mark.parametrize(
    "expr", [x**2 - 0.2 * x + 0.01, (x - 10**6) ** 2, sympy.expand((0.3 * x - 0.7 * y) ** 4)], ids=str
)
def test_rounding_in_a_square_is_no_dip(expr):
    assert sum_of_squares(expr).status == "within_tolerance"


@pytest.mark.parametrize("depth", [0.5, sympy.sqrt(2) / 2])
def test_a_float_or_a_root_does_not_spoil_an_expression(depth):
    p = Polynomial.from_sympy((x - 2010) ** 6 - depth, {x: (2009, 2011)})
    assert p([2010, 2011]) == pytest.approx([-float(depth), 1 - float(depth)], abs=1e-14)
    assert certify(p, Bounded(lower=0)).status == "refuted"
