"""Equalities, logarithms and sums of terms, through the encoder alone. Each fit is measured on its values."""

import cvxpy as cp
import numpy as np
import pytest

from sosreg import (
    Bounded,
    Box,
    Concave,
    Convex,
    Decreasing,
    Homogeneous,
    Increasing,
    Lipschitz,
    Slope,
    Supermodular,
    Value,
)
from sosreg.polynomials import LEVELS, Basis, Logarithms, Polynomial
from sosreg.shapes import Above
from sosreg.solvers.objective import Quadratic
from sosreg.solvers.program import Settings
from sosreg.sos.constraint import POLYNOMIAL
from sosreg.sos.encoding import Encoding
from sosreg.sos.optimise import Optimiser
from tests.measure import breach

LEFT, RIGHT = {0: (0, 0.4)}, {0: (0.4, 1)}


def sample(n):
    U = np.random.default_rng(n).random((300, n))
    return U, np.sin(5 * U[:, 0] + 2 * U[:, -1]) + U.sum(axis=1)


def fit(shapes, basis, logarithms=LEVELS):
    """The certified least squares polynomial on the unit cube."""
    U, y = sample(basis.n_features)
    box = Box(np.zeros(basis.n_features), np.ones(basis.n_features))
    encoding = Encoding(tuple(shapes), box, basis, None, y.mean(), y.std(), logarithms)
    change, design = encoding.parametrisation, basis.design(box.to_unit(U)).T
    A, b = change.pull(design, POLYNOMIAL), y - design @ change.offset[change.blocks[POLYNOMIAL]]
    objective = Quadratic(A.T @ A / len(y), A.T @ b / len(y), b @ b / len(y) / 2)
    optimum = Optimiser(encoding, change, "auto", Settings()).certify(objective)
    assert optimum.certificate.verify(exact=True) and optimum.gap < 1e-4
    return optimum.certificate.polynomial


def assert_shapes(function, shapes, low, high):
    for shape in shapes:
        assert breach(function, shape, low, high, np.random.default_rng(0), count=500) < 1e-10, shape


@pytest.mark.parametrize("degree", [2, 3, 6])
@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize(
    "shapes",
    [
        [Increasing(0, within=LEFT), Decreasing(0, within=RIGHT)],
        [Increasing(0, within=LEFT), Decreasing(0, within=RIGHT), Concave(0)],
        [Convex(0, within=LEFT), Concave(0, within=RIGHT), Increasing()],
    ],
    ids=str,
)
def test_opposite_shapes_hold_on_regions_that_touch(shapes, n, degree):
    assert_shapes(fit(shapes, Basis.full(n, degree)), shapes, np.zeros(n), np.ones(n))


def test_a_single_peak_is_as_good_as_a_fine_grid_allows():
    U, y = sample(1)
    theta, grid = cp.Variable(7), np.linspace(0, 1, 2001)
    slopes = np.vander(grid, 6, increasing=True) * np.arange(1, 7) @ theta[1:]
    error = cp.sum_squares(np.vander(U[:, 0], 7, increasing=True) @ theta - y) / len(y)
    signs = [slopes[:800] >= 0, slopes[800] == 0, slopes[801:] <= 0]
    best = cp.Problem(cp.Minimize(error), signs).solve(solver="CLARABEL")
    p = fit([Increasing(within=LEFT), Decreasing(within=RIGHT)], Basis.full(1, 6))
    assert np.mean((p(U) - y) ** 2) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("others", [[], [Increasing()], [Bounded(lower=0)], [Concave(0), Increasing()]], ids=str)
@pytest.mark.parametrize("n", [1, 2])
def test_a_value_holds_whatever_the_other_features_are(n, others):
    p = fit([Value({0: 0}, 0), *others], Basis.full(n, 4))
    on_the_face = sample(n)[0] * (np.arange(n) > 0)
    assert np.abs(p(on_the_face)).max() < 1e-13 < 0.5 < p(sample(n)[0]).max()
    assert_shapes(p, others, np.zeros(n), np.ones(n))


@pytest.mark.parametrize(
    "shapes",
    [
        [Value({0: 0.5}, 1), Value({0: 0.5}, 2)],
        [Value({0: 0.2}, 1), Value({0: 0.5}, 0), Increasing()],
        [Value({0: 0.2}, 1), Bounded(upper=0)],
    ],
    ids=str,
)
def test_values_that_cannot_hold_are_named(shapes):
    with pytest.raises(ValueError, match=r"at odds: Value"):
        fit(shapes, Basis.full(1, 3))


@pytest.mark.parametrize("degree", [1, 2, 4])
@pytest.mark.parametrize("log_y", [False, True])
@pytest.mark.parametrize("logged", [(0,), (0, 1)])
def test_concavity_holds_in_levels(logged, log_y, degree):
    logarithms = Logarithms(dict.fromkeys(logged, 0.0), log_y)
    p = fit([Concave()], Basis.full(2, degree), logarithms)
    link = np.exp if log_y else np.asarray
    ends = logarithms.from_logs(np.array([[0.0, 0], [1, 1]]))
    assert_shapes(lambda X: link(p(logarithms.to_logs(X))), [Concave()], *ends)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize(("returns", "power"), [(1, 1), (0.7, 1), (2, 0.5), (3, 1 / 3)])
def test_homogeneous_and_concave_hold_together(returns, power, degree):
    logarithms = Logarithms(dict.fromkeys(range(3), 0.0), log_y=True)
    p = fit([Concave(power=power), Homogeneous(degree=returns)], Basis.full(3, degree), logarithms)
    U = sample(3)[0] / 2
    np.testing.assert_allclose(p(U + 0.3) - p(U), 0.3 * returns, atol=1e-12)
    assert_shapes(lambda X: np.exp(power * p(np.log(X))), [Concave(), Increasing()], np.ones(3), np.full(3, np.e))


SUM = Basis.of_terms(4, [*(((a,), 6) for a in range(4)), ((0, 1), 4), ((0, 3), 4), ((1, 2), 3)])


@pytest.mark.parametrize(
    "shapes",
    [
        [Increasing()],
        [Convex(0, 3), Increasing(0)],
        [Convex()],
        [Slope(0, lower=-1, upper=0.5), Supermodular(0, 3)],
        [Bounded(lower=1.5, upper=2.5)],
        [Lipschitz(0, 1, constant=1)],
        [Decreasing(0, within=RIGHT)],
    ],
    ids=str,
)
def test_a_sum_of_terms_has_its_shapes(shapes):
    assert_shapes(fit(shapes, SUM), shapes, np.zeros(4), np.ones(4))


def test_transfers_let_a_sum_fit_as_well_as_a_grid_of_constraints():
    basis, (U, y) = Basis.of_terms(3, [((0,), 4), ((0, 1), 2), ((0, 2), 2)]), sample(3)
    grid = np.array([[a, b, c] for a in np.linspace(-1, 1, 801) for b in (-1, 1) for c in (-1, 1)])
    theta = cp.Variable(basis.size)
    error = cp.sum_squares(basis.design(2 * U - 1).T @ theta - y) / len(y)
    rising = basis.design(grid).T @ basis.derivative((0,)) @ theta >= 0
    best = cp.Problem(cp.Minimize(error), [rising]).solve(solver="CLARABEL")
    assert np.mean((fit([Increasing(0)], basis)(U) - y) ** 2) == pytest.approx(best, rel=1e-4)


def test_one_polynomial_stays_above_another():
    floor = Polynomial([1.0, 0.5, 0.1], Box(0, 1))
    p, grid = fit([Above(polynomial=floor), Concave()], Basis.full(1, 4)), np.linspace(0, 1, 1001)
    assert 0 <= (p(grid) - floor(grid)).min() < 1e-4
