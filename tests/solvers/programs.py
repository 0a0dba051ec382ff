"""Seeded programs for the solvers' tests, and their optima by a CVXPY model that shares no code with the solvers."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from numpy.polynomial.chebyshev import chebder, chebvander

from sosreg.polynomials.monomials import monomial_basis
from sosreg.solvers.objective import Quadratic, QuantileRows
from sosreg.solvers.program import Cone, Program
from sosreg.sos.spaces import affine_space, putinar_space


def derivative(n, degree, axes, order):
    """From Chebyshev coefficients to those of a derivative, up to degree 2 * order."""
    source, target = monomial_basis(n, degree), monomial_basis(n, 2 * order)
    matrix = np.ones((len(target), len(source)))
    for axis in range(n):
        single = np.zeros((max(degree, 2 * order) + 1, degree + 1))
        part = chebder(np.eye(degree + 1), axes.count(axis))
        single[: len(part)] = part
        matrix *= single[np.ix_(target[:, axis], source[:, axis])]
    return matrix


def convex(n, degree):
    order = (degree - 1) // 2
    L = np.vstack([derivative(n, degree, (a, b), order) for a in range(n) for b in range(a, n)])
    return [Cone(putinar_space(n, order), n, sp.csr_array(L), np.zeros(len(L)))]


def increasing(n, degree):
    space = putinar_space(n, degree // 2)
    return [Cone(space, 1, derivative(n, degree, (a,), degree // 2), np.zeros(space.size)) for a in range(n)]


def lipschitz(n, degree, constant=1.5):
    """[[1, g'], [g, I]] >= 0, with g the gradient over the constant."""
    space = putinar_space(n, degree // 2)
    a, b = np.triu_indices(n + 1)
    L = np.zeros((len(a), space.size, len(monomial_basis(n, degree))))
    L[1 : n + 1] = [derivative(n, degree, (axis,), degree // 2) / constant for axis in range(n)]
    offset = np.outer(a == b, np.eye(1, space.size)).ravel()
    return [Cone(space, n + 1, L.reshape(len(offset), -1), offset)]


def increasing_quadratic(n, degree):
    """The slopes of a quadratic as linear programs."""
    slopes = [derivative(n, degree, (a,), 1)[: n + 1] for a in range(n)]
    return [Cone(affine_space(n), 1, L, np.zeros(n + 1)) for L in slopes]


def sample(n, degree, seed=0, kind="uniform", n_rows=400):
    """The design in the Chebyshev basis, and a target of spread 1 that is neither convex nor increasing."""
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(n_rows, n)) if kind == "heavy-tailed" else rng.random((n_rows, n))
    if kind == "collinear":
        X = X[:, :1] + 0.1 * X
    Z = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1
    y = np.sin(3 * Z[:, 0]) + Z.sum(axis=1) ** 2 / n + 0.3 * rng.normal(size=n_rows)
    columns = [chebvander(z, degree)[:, powers] for z, powers in zip(Z.T, monomial_basis(n, degree).T)]
    return np.prod(columns, axis=0), (y - y.mean()) / y.std()


def least_squares(design, y, ridge=0.0):
    P = design.T @ design / len(y) + ridge * np.eye(design.shape[1])
    return Quadratic(P, design.T @ y / len(y), y @ y / len(y) / 2)


def regression(shape, n, degree, ridge=0.0, **options):
    return Program(least_squares(*sample(n, degree, **options), ridge), tuple(shape(n, degree)))


def quantile_regression(shape, n, degree, ridge=1e-4, levels=None, **options):
    design, y = sample(n, degree, **options)
    penalty = Quadratic(ridge * np.eye(design.shape[1]), np.zeros(design.shape[1]), 0.0)
    return Program(penalty, tuple(shape(n, degree)), QuantileRows(design, y, np.full(len(y), 1 / len(y)), 0.8, levels))


def whitened(program):
    """The same program in variables whose P is I."""
    objective = program.objective
    W = np.linalg.inv(np.linalg.cholesky(objective.P)).T
    cones = tuple(Cone(cone.space, cone.side, cone.operator @ W, cone.offset) for cone in program.cones)
    return Program(Quadratic(np.eye(len(W)), objective.q @ W, objective.constant), cones)


def optimum(program):
    objective, rows = program.objective, program.rows
    x = cp.Variable(len(objective.q))
    value = cp.quad_form(x, cp.psd_wrap(objective.P)) / 2 - objective.q @ x + objective.constant
    if rows is not None:
        r = rows.target - rows.design @ x
        if rows.levels:
            r -= sum(cp.Variable(size)[codes] for size, codes in zip(rows.levels.sizes, rows.levels.codes.T))
        value += rows.weights @ cp.maximum(rows.quantile * r, (rows.quantile - 1) * r)
    constraints = [x[i] >= 0 for i in program.nonnegative]
    for cone in program.cones:
        squares = [0] * (cone.side * (cone.side + 1) // 2)
        for stack in cone.space.stacks:
            k = stack.size
            for j in range(stack.count):
                Q, part = cp.Variable((cone.side * k,) * 2, PSD=True), stack.map[:, j * k * k : (j + 1) * k * k]
                for e, (a, b) in enumerate(zip(*np.triu_indices(cone.side))):
                    squares[e] += part @ cp.vec(Q[a * k : (a + 1) * k, b * k : (b + 1) * k], order="C")
        constraints.append(cp.hstack(squares) == cone.operator @ x + cone.offset)
    return cp.Problem(cp.Minimize(value), constraints).solve("CLARABEL")


def largest_breach(program, solution):
    """The largest error in the cones' equations, from the factors that a solver returned."""
    worst = 0.0
    for cone, factors in zip(program.cones, solution.factors):
        wanted = (cone.operator @ solution.x + cone.offset).reshape(-1, cone.space.size)
        for stack, F in zip(cone.space.stacks, factors):
            blocks = (F @ F.mT).reshape(stack.count, cone.side, stack.size, cone.side, stack.size)
            for e, (a, b) in enumerate(zip(*np.triu_indices(cone.side))):
                wanted[e] -= stack.map @ blocks[:, a, :, b].ravel()
        worst = max(worst, np.abs(wanted).max())
    return worst
