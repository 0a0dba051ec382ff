import numpy as np
import pytest
import scipy.sparse as sp

from sosreg.sos.parametrisation import Parametrisation

RNG = np.random.default_rng(0)
PLAIN = Parametrisation.diagonal("first", RNG.normal(size=5), np.array([2.0, 0, 3, 0.5, 1]))
A = np.array([[1.0, 1, 1, 0, 0], [0, 0, 1, -1, 0], [1, 1, 2, -1, 0]])  # the last is the sum of the others
B = np.array([1.0, 2, 3])
TIED = PLAIN.constrained("first", A, B).extended("second", np.array([0.0, 4]))


def test_equalities_hold_at_every_point_and_cost_their_rank():
    assert TIED.n_variables == 4 - 2 + 1
    np.testing.assert_allclose(A @ TIED.coefficients(RNG.normal(size=3), "first"), B)


@pytest.mark.parametrize("change", [PLAIN.extended("second", np.ones(2)), TIED, TIED.changed(RNG.normal(size=(3, 3)))])
def test_every_operation_agrees_with_the_affine_map(change):
    x, M = RNG.normal(size=change.n_variables), RNG.normal(size=(7, 7))
    step = change.coefficients(x) - change.offset
    np.testing.assert_allclose(change.variables(change.coefficients(x)), x)
    np.testing.assert_allclose(change.pull(M) @ x, M @ step)
    np.testing.assert_allclose(change.pull(sp.csr_array(M[:, 5:]), "second") @ x, M[:, 5:] @ step[5:])
    assert x @ change.pull_form(M @ M.T) @ x == pytest.approx(step @ M @ M.T @ step)
