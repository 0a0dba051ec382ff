"""The regression as a plain CVXPY model, in monomials. It shares no numerical code with the library.

It is the oracle of the tests and the peer of the speed comparisons, so it is written as an expert would write it:
features mapped to [-1, 1], rows compressed by QR, and one sparse product for each Gram matrix.
"""

from functools import cache
from itertools import combinations

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


@cache
def powers(n, degree):
    if n == 0:
        return [()]
    return [(k, *rest) for k in range(degree + 1) for rest in powers(n - 1, degree - k)]


def monomials(Z, degree):
    table = Z[:, :, None] ** np.arange(degree + 1)
    result = 1.0
    for axis, column in enumerate(np.array(powers(Z.shape[1], degree)).T):
        result = result * table[:, axis, column]
    return result


def _derivative(n, degree, axes, place):
    rows, columns, factors = [], [], []
    for column, power in enumerate(powers(n, degree)):
        power, factor = list(power), 1
        for axis in axes:
            factor, power[axis] = factor * power[axis], power[axis] - 1
        if factor:
            rows.append(place[tuple(power)]), columns.append(column), factors.append(factor)
    return sp.csr_array((factors, (rows, columns)), shape=(len(place), len(powers(n, degree))), dtype=float)


def _semidefinite(theta, n, degree, side, terms, order, region):
    """Putinar's identity for the matrix whose entry (a, b) is weight * derivative + constant, as `terms` lists."""
    place = {power: i for i, power in enumerate(powers(n, 2 * order))}
    pairs = [(a, b) for a in range(side) for b in range(a, side)]
    listed = [terms.get(pair, (0.0, (0,) * (degree + 1), 0.0)) for pair in pairs]
    left = sp.vstack([weight * _derivative(n, degree, axes, place) for weight, axes, _ in listed]) @ theta
    left += np.kron([constant for *_, constant in listed], np.arange(len(place)) == 0)

    unit, (first, second) = np.eye(n, dtype=int), np.array(pairs).T[:, :, None]
    multipliers = [(order, [(0, 1.0)])]
    for j, (low, high) in enumerate(region if order else []):  # (z_j - low) (high - z_j)
        multipliers.append((order - 1, [(0, -low * high), (unit[j], low + high), (2 * unit[j], -1.0)]))
    right = 0
    for basis_degree, multiplier in multipliers:
        basis = np.array(powers(n, basis_degree))
        k = len(basis)
        p, q = np.indices((k, k)).reshape(2, -1)
        columns = ((first * k + p) * side * k + second * k + q).ravel()
        gram = sp.csr_array((len(pairs) * len(place), (side * k) ** 2))
        for power, weight in multiplier:
            if weight:
                within = np.array([place[tuple(e)] for e in (basis[p] + basis[q] + power).tolist()])
                rows = (np.arange(len(pairs))[:, None] * len(place) + within).ravel()
                gram += sp.csr_array((np.full(len(rows), weight), (rows, columns)), shape=gram.shape)
        right += gram @ cp.vec(cp.Variable((side * k, side * k), PSD=True), order="C")
    return left == right


def _matrices(shape, h, mean, spread):
    """Each matrix of a shape, as (side, order of the derivative, terms), for y standardised and x = h z."""
    name = type(shape).__name__
    axes = list(shape.features or range(len(h)))
    if name == "Lipschitz" and shape.norm == 2:
        terms = {(0, i + 1): (spread / h[a] / shape.constant, (a,), 0.0) for i, a in enumerate(axes)}
        yield len(axes) + 1, 1, terms | {(i, i): (0.0, (0,), 1.0) for i in range(len(axes) + 1)}
        return
    lower, upper = getattr(shape, "lower", None), getattr(shape, "upper", None)
    if name == "Lipschitz":
        lower, upper = -shape.constant, shape.constant
    lower = 0.0 if name in ("Convex", "Increasing", "Supermodular") else lower
    upper = 0.0 if name in ("Concave", "Decreasing", "Submodular") else upper
    for sign, bound in (1, lower), (-1, upper):
        if bound is None:
            continue
        if name == "Bounded":
            yield 1, 0, {(0, 0): (sign, (), sign * (mean - bound) / spread)}
        elif name in ("Convex", "Concave", "Curvature"):
            pairs = [(i, a, j, b) for i, a in enumerate(axes) for j, b in enumerate(axes) if i <= j]
            yield (
                len(axes),
                2,
                {(i, j): (sign, (a, b), -sign * bound * h[a] ** 2 / spread * (a == b)) for i, a, j, b in pairs},
            )
        else:
            for chosen in combinations(axes, 2 if name.endswith("modular") else 1):
                yield 1, len(chosen), {(0, 0): (sign, chosen, -sign * bound * h[list(chosen)].prod() / spread)}


def _loss(name, level, fitted, target, w):
    """The mean loss. `level` is a quantile, or Huber's threshold."""
    residuals = target - fitted
    if name == "quantile":
        return w @ cp.maximum(level * residuals, (level - 1) * residuals)
    if name == "huber":
        return w @ cp.huber(residuals, level)
    if name == "expectile":
        return 2 * w @ (level * cp.pos(residuals) ** 2 + (1 - level) * cp.neg(residuals) ** 2)
    if name == "poisson":
        return 2 * w @ (cp.exp(fitted) - cp.multiply(target, fitted))
    assert name == "gamma"
    return 2 * w @ (cp.multiply(target, cp.exp(-fitted)) + fitted)


def fit(X, y, degree, shapes, solver="CLARABEL", order=0, quantile=None, extra=None, weights=None, loss=None):
    """The fitted values. Features are given by position; `extra` holds columns with free coefficients.

    `loss` is a name and its level, such as ("huber", 0.5). For "poisson" and "gamma" the shapes are those of the
    fit's logarithm.
    """
    name, level = loss or ("quantile" if quantile else "squared_error", quantile)
    has_log_link = name in ("poisson", "gamma")
    mean, spread = (0.0, 1.0) if has_log_link else (y.mean(), y.std())
    center, h, n = (X.max(axis=0) + X.min(axis=0)) / 2, np.ptp(X, axis=0) / 2, X.shape[1]
    A = monomials((X - center) / h, degree)
    size, target = A.shape[1], (y - mean) / spread
    A = A if extra is None else np.hstack([A, extra])
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    theta = cp.Variable(A.shape[1])
    if name == "squared_error":
        R = np.linalg.qr(np.column_stack([A, target]) * np.sqrt(w)[:, None], mode="r")
        objective = cp.sum_squares(R[:, :-1] @ theta - R[:, -1])
    else:
        objective = _loss(name, level / spread if name == "huber" else level, A @ theta, target, w)
    constraints = []
    for shape in shapes:
        region = np.tile([-1.0, 1.0], (n, 1))
        for axis, ends in shape.within:
            region[axis] = np.clip((np.array(ends) - center[axis]) / h[axis], -1, 1)
        for side, drop, terms in _matrices(shape, h, mean, spread):
            r = max(order, (degree - drop + 1) // 2)
            constraints.append(_semidefinite(theta[:size], n, degree, side, terms, r, region))
    cp.Problem(cp.Minimize(objective), constraints).solve(solver=solver)
    fitted = mean + spread * (A @ theta.value)
    return np.exp(fitted) if has_log_link else fitted
