"""Each fast kernel against a naive twin."""

import numpy as np
import pytest

from sosreg.solvers.interior_point.nodal import NodalMap
from sosreg.solvers.interior_point.packed import PackedMap
from sosreg.solvers.splitting.layout import Layout
from sosreg.solvers.splitting.metric import Metric
from sosreg.solvers.splitting.projection import Projection
from sosreg.sos.spaces import putinar_space

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "plain",
    [
        NodalMap(putinar_space(2, 2), 1, 2),
        NodalMap(putinar_space(2, 2), 3, 2),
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


def test_an_adapted_metric_inverts_its_normal_matrix_and_keeps_the_iterate():
    flat = Layout(((putinar_space(2, 2), 2, 2),))
    family, v = flat.families[0], flat.adjoint @ RNG.normal(size=flat.A.shape[0])
    z = Projection(flat, v).z
    metric, moved = Metric.plain(family, 1.0).adapted(z, z - v, np.ones(2))
    for group, T in zip(family.groups, metric.transforms()):
        np.testing.assert_allclose(T @ group.view(Projection(flat, moved).z) @ T.mT, group.view(z), atol=1e-9)

    y = RNG.normal(size=flat.A.shape[0])
    vector = flat.adjoint @ y
    metric.on_basis(vector, transposed=True)
    metric.on_basis(vector)
    np.testing.assert_allclose(family.view(flat.A @ vector) @ metric.inverse_normal, family.view(y), atol=1e-9)


def test_the_linearised_projection_is_right_to_first_order():
    flat = Layout(((putinar_space(2, 2), 2, 2),))
    v, change = (flat.adjoint @ RNG.normal(size=flat.A.shape[0]) for _ in range(2))
    exact = Projection(flat, v + 1e-5 * change).z
    assert np.abs(Projection(flat, v).near(v + 1e-5 * change) - exact).max() < 1e-8
    assert np.abs(Projection(flat, v).z - exact).max() > 1e-6
