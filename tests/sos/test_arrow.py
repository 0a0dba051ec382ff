"""The smaller certificate of a Euclidean Lipschitz bound."""

import numpy as np
import pytest

from sosreg import Lipschitz, SOSRegressor
from sosreg.sos.arrow import arrow_space
from tests import oracle
from tests.measure import breach
from tests.samples import mse, wavy


@pytest.mark.parametrize("degree", [2, 3])
def test_its_equations_agree_with_its_nodes_and_its_start_is_the_identity(degree):
    space, rng = arrow_space(2, 3, degree), np.random.default_rng(0)
    for stack, values in zip(space.stacks, space.nodes.values):
        Q = rng.normal(size=(stack.count, stack.size, stack.size))
        at_nodes = np.einsum("jup,jpq,juq->u", values, Q, values)
        np.testing.assert_allclose(space.evaluation @ (stack.map @ Q.ravel()), at_nodes, atol=1e-10)
        adjoints = np.einsum("u,jup,juq->jpq", space.nodes.start, values, values)
        np.testing.assert_allclose(adjoints, np.broadcast_to(np.eye(stack.size), adjoints.shape), atol=1e-10)


@pytest.mark.parametrize("solver", ["interior_point", "splitting"])
def test_it_is_exact_and_fits_as_well_as_one_order_for_all_rows(solver):
    (X, y), shape = wavy(300, 3), Lipschitz(constant=6)
    model = SOSRegressor(4, shape, solver=solver).fit(X, y)
    assert model.certificate_.proofs[0].order == 3 and model.certificate_.verify(exact=True)
    assert breach(model.predict, shape, X.min(axis=0), X.max(axis=0), np.random.default_rng(0)) < 1e-12
    assert mse(model, X, y) < (1 + 1e-4) * np.mean((oracle.fit(X, y, 4, [shape]) - y) ** 2)
