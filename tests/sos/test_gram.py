"""The encoder, against direct evaluation."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import Chebyshev

from sosreg import gram_map, monomial_basis
from sosreg.polynomials import chebyshev
from sosreg.sos.spaces import putinar_space

RNG = np.random.default_rng(0)


def test_gram_map_gives_the_coefficients_of_the_quadratic_form():
    basis, point = monomial_basis(3, 2)[[0, 2, 5, 9]], RNG.normal(size=3)
    Q, b = RNG.normal(size=(4, 4)), (point**basis).prod(axis=1)
    assert (point ** monomial_basis(3, 4)).prod(axis=1) @ (gram_map(basis) @ Q.ravel()) == pytest.approx(b @ Q @ b)


@pytest.mark.parametrize(("n", "order"), [(1, 4), (2, 1), (3, 3)])
def test_putinar_maps_match_their_definition_and_their_nodes(n, order):
    space, z = putinar_space(n, order), RNG.uniform(-1, 1, n)

    def factor(k, axis, j):  # the derivative of T_{k+1} is (k + 1) U_k
        return (Chebyshev.basis(k + 1).deriv() / (k + 1) if axis == j else Chebyshev.basis(k))(z[axis])

    for (basis, axes), plain, stack, values in zip(
        space.plain.bases, space.plain.plain_maps, space.stacks, space.nodes.values
    ):
        Q = RNG.normal(size=(len(axes), len(basis), len(basis)))
        b = np.array([[np.prod([factor(k, i, j) for i, k in enumerate(e)]) for e in basis] for j in axes])
        expected = np.einsum("j,jp,jpq,jq", [1 if j is None else 1 - z[j] ** 2 for j in axes], b, Q, b)
        assert chebyshev.design(z[None], 2 * order)[:, 0] @ (plain @ Q.ravel()) == pytest.approx(expected)
        at_nodes = np.einsum("jup,jpq,juq->u", values, Q, values)
        np.testing.assert_allclose(space.evaluation @ (stack.map @ Q.ravel()), at_nodes, atol=1e-10)
