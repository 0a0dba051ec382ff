"""Bases, against numpy's Chebyshev series and closed forms."""

import pickle

import numpy as np
import pytest
from numpy.polynomial.chebyshev import Chebyshev

from sosreg import Box, Polynomial
from sosreg.polynomials import Basis

SUM = Basis.of_terms(4, [((0,), 5), ((2,), 3), ((0, 2), 3), ((1, 3), 2), ((3,), 1)], caps=[5, 1, 3, 2])
BASES = [Basis.full(4, 3), SUM]
Z = np.random.default_rng(0).uniform(-1, 1, (7, 4))


def by_numpy(basis, axes=()):
    factors = [[Chebyshev.basis(k).deriv(axes.count(a))(Z[:, a]) for a, k in enumerate(e)] for e in basis.exponents]
    return np.prod(factors, axis=1)


@pytest.mark.parametrize("axes", [(), (0,), (1,), (0, 2), (2, 2), (0, 1)])
@pytest.mark.parametrize("basis", BASES)
def test_the_design_and_its_derivatives_are_products_of_chebyshev_polynomials(basis, axes):
    np.testing.assert_allclose(basis.derivative(axes).T @ basis.design(Z), by_numpy(basis, axes), atol=1e-12)
    assert basis.survives(axes) == by_numpy(basis, axes).any()


def test_a_sum_holds_each_exponent_of_its_terms_once_in_graded_order():
    full = Basis.full(4, 5)
    places = full.embedding(SUM)
    assert SUM.size == 1 + 5 + 3 + 3 + 4 and (np.diff(places) > 0).all()
    assert (full.exponents[places] == SUM.exponents).all()
    assert pickle.loads(pickle.dumps(SUM)) == SUM and Basis.of_terms(2, [((1, 0), 3), ((0,), 2)]) == Basis.full(2, 3)


def test_a_sum_of_terms_is_the_polynomial_that_it_embeds_as():
    full, box = Basis.full(4, 5), Box([0, 1, 2, 3], [2, 2, 5, 9])
    c = np.random.default_rng(1).normal(size=SUM.size)
    sparse, dense = Polynomial(c, box, SUM), Polynomial(np.bincount(full.embedding(SUM), c, full.size), box)
    X = box.from_unit(Z)
    for order in range(3):
        np.testing.assert_allclose(
            sparse.on(box.replace({0: (-1, 4)})).evaluate(X, order), dense.evaluate(X, order), atol=1e-9
        )
    low, high = sparse.enclosure()
    assert low < dense(X).min() < dense(X).max() < high


def test_the_penalty_integrates_the_squared_hessian():
    c = np.zeros(10)
    c[[4, 6]] = 1  # x y + T_3(x), whose squared Hessian is (24 x)^2 + 2
    basis, corner = Basis.full(2, 3), (np.zeros(2), np.array([0.5, 1]))
    assert c @ basis.penalty() @ c == pytest.approx(24**2 / 3 + 2)
    assert c @ basis.penalty(corner) @ c == pytest.approx((24**2 / 12 + 2) / 8)


def test_a_plane_in_many_features_is_enclosed_exactly():
    assert Polynomial(np.ones(71), Box(np.zeros(70), np.ones(70))).enclosure() == (-69, 71)
