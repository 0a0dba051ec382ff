"""Each fast kernel against a naive twin."""

import numpy as np
import pytest

from sosreg.solvers.cone_steps import ConeIterate
from sosreg.solvers.layout import layout
from sosreg.solvers.program import Cone
from sosreg.solvers.projection import Projection
from sosreg.sos.gram import putinar_space

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("side", [1, 3])
def test_the_schur_complement_is_the_map_times_its_adjoint(side):
    space = putinar_space(2, 2)
    count = side * (side + 1) // 2 * space.size
    point = ConeIterate.start([Cone(space, side, RNG.normal(size=(count, 4)), np.zeros(count))] * 2, np.eye(4), 1.0)
    family = point.family
    Z = family.scaled([RNG.normal(size=R.shape) for R in point.R])
    y = RNG.normal(size=(2, count))
    adjoint = family.adjoint(y, Z)
    image = family.pair([z @ S[:, :, None] for z, S in zip(Z, adjoint)], Z)
    np.testing.assert_allclose(np.einsum("fuv,fv->fu", family.schur(Z), y), image, rtol=1e-9)
    assert np.vdot(y, image) == pytest.approx(sum(np.vdot(S, S) for S in adjoint))


def test_the_layouts_inverse_inverts_its_normal_matrix():
    flat = layout(((putinar_space(2, 1), 2, 1), (putinar_space(2, 2), 1, 2)))
    product = (flat.inverse_normal @ flat.A @ flat.adjoint).toarray()
    np.testing.assert_allclose(product, np.eye(len(product)), atol=1e-10)


def test_the_linearised_projection_is_right_to_first_order():
    flat = layout(((putinar_space(2, 2), 2, 2),))
    v, change = (flat.adjoint @ RNG.normal(size=flat.A.shape[0]) for _ in range(2))
    exact = Projection(flat, v + 1e-5 * change).z
    assert np.abs(Projection(flat, v).near(v + 1e-5 * change) - exact).max() < 1e-8
    assert np.abs(Projection(flat, v).z - exact).max() > 1e-6
