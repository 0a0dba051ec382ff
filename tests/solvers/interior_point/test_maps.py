"""Each fast Gram map against its naive twin."""

import numpy as np
import pytest

from sosreg.solvers.interior_point.nodal import NodalMap
from sosreg.solvers.interior_point.packed import PackedMap
from sosreg.sos.spaces import affine_space, putinar_space

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "plain",
    [
        NodalMap(putinar_space(2, 2), 1, 2),
        NodalMap(putinar_space(2, 2), 3, 2),
        NodalMap(affine_space(20), 1, 2),
        PackedMap([(putinar_space(2, 1), 2), (putinar_space(2, 2), 1)]),
    ],
)
def test_the_schur_complement_is_the_map_times_its_adjoint(plain):
    scaled = plain.scaled([RNG.normal(size=shape) for shape in plain.shapes])
    y = RNG.normal(size=plain.start.shape)
    y[1, 15:] = 0  # the second packed cone has only 15 equations
    adjoint, upper = scaled.adjoint(y), scaled.schur()
    H = np.triu(upper) + np.triu(upper, 1).mT
    np.testing.assert_allclose(np.einsum("fuv,fv->fu", H, y), scaled.image(adjoint), rtol=1e-9)
    assert np.vdot(y, scaled.image(adjoint)) == pytest.approx(sum(np.vdot(S, S) for S in adjoint))
    np.testing.assert_allclose([A.T @ A for A in scaled.transposes()], H, atol=1e-9 * H.max())
