"""Splitting's fast kernels against their naive twins."""

import numpy as np

from sosreg.solvers.splitting.anderson import Anderson
from sosreg.solvers.splitting.layout import Layout
from sosreg.solvers.splitting.metric import Metric
from sosreg.solvers.splitting.projection import Projection
from sosreg.sos.spaces import putinar_space

RNG = np.random.default_rng(0)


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
    at_v = Projection(flat, v)
    assert np.abs(at_v.z + at_v.change((1e-5 * change).astype(np.float32)) - exact).max() < 1e-8
    assert np.abs(Projection(flat, v).z - exact).max() > 1e-6


def test_acceleration_solves_a_small_linear_map_in_as_many_steps():
    rates, fixed_point = np.array([0.01, 0.1, 0.5]), np.array([1.0, -2.0, 3.0])
    anderson, v = Anderson(3), np.zeros(3)
    for _ in range(8):
        v = anderson.step(v, rates * (fixed_point - v))
    np.testing.assert_allclose(v, fixed_point, atol=1e-2)  # plain steps would be 92% short in the first


def test_acceleration_takes_a_plain_step_where_the_residual_does_not_change():
    anderson, v = Anderson(2), np.zeros(2)
    for _ in range(3):
        v = anderson.step(v, np.ones(2))
    np.testing.assert_array_equal(v, [3, 3])
