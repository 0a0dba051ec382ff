"""The regression as a plain CVXPY model, in monomials. It shares no numerical code with the library.

It is the oracle of the tests and the peer of the speed comparisons, so it is written as an expert would write it:
features mapped to [-1, 1], rows compressed by QR, and one sparse product for each Gram matrix.
"""

from functools import cache
from itertools import combinations, combinations_with_replacement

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


def _derivative(n, degree, axes, place, face):
    """The map to a derivative's coefficients. `face` is {axis: z} for any features that are then held fixed."""
    rows, columns, factors = [], [], []
    for column, power in enumerate(powers(n, degree)):
        power, factor = list(power), 1
        for axis in axes:
            factor, power[axis] = factor * power[axis], power[axis] - 1
        if factor:
            for axis, z in face.items():
                factor, power[axis] = factor * z ** power[axis], 0
            rows.append(place[tuple(power)]), columns.append(column), factors.append(factor)
    return sp.csr_array((factors, (rows, columns)), shape=(len(place), len(powers(n, degree))), dtype=float)


def _semidefinite(theta, n, degree, side, entries, order, region, face):
    """Putinar's identity for a matrix. Its entry (a, b) is ([(weight, derivative), ...], constant), or 0."""
    place = {power: i for i, power in enumerate(powers(n, 2 * order))}
    pairs = [(a, b) for a in range(side) for b in range(a, side)]
    listed = [entries.get(pair, ([], 0.0)) for pair in pairs]
    zero = sp.csr_array((len(place), len(powers(n, degree))))
    maps = [sum((w * _derivative(n, degree, axes, place, face) for w, axes in terms), zero) for terms, _ in listed]
    left = sp.vstack(maps) @ theta + np.kron([constant for _, constant in listed], np.arange(len(place)) == 0)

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


def _curvature_in_levels(axes, sign, h, spread, logged, power):
    """With g and H the derivatives in logarithms, sign (H - G); given a power, bordered by g and 1 / power."""
    entries = {}
    for (i, a), (j, b) in combinations_with_replacement(enumerate(axes), 2):
        first = [(-sign * h[a], (a,))] if a == b and a in logged else []
        entries[i, j] = [(sign, (a, b)), *first], 0.0
    if power is None:
        return len(axes), entries
    corner = len(axes)
    entries |= {(i, corner): ([(1.0, (a,))], 0.0) for i, a in enumerate(axes)}
    return corner + 1, entries | {(corner, corner): ([], 1 / (power * spread))}


def _matrices(shape, h, mean, spread, logged, log_y):
    """Each matrix of a shape, as (side, entries), for y standardised and x = h z."""
    name = type(shape).__name__
    axes = list(shape.features or range(len(h)))
    if name == "Lipschitz" and shape.norm == 2:
        entries = {(0, i + 1): ([(spread / h[a] / shape.constant, (a,))], 0.0) for i, a in enumerate(axes)}
        yield len(axes) + 1, entries | {(i, i): ([], 1.0) for i in range(len(axes) + 1)}
        return
    if name in ("Convex", "Concave") and (logged or log_y):
        power = (shape.power or 1.0) if log_y else None
        yield _curvature_in_levels(axes, 1 if name == "Convex" else -1, h, spread, logged, power)
        scaled = [a for a in axes if a in logged]
        if log_y and scaled:
            yield from ((1, {(0, 0): ([(1.0, (a,))], 0.0)}) for a in scaled)
            yield 1, {(0, 0): ([(-spread / h[a], (a,)) for a in scaled], 1 / power)}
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
            yield 1, {(0, 0): ([(sign, ())], sign * (mean - (np.log(bound) if log_y else bound)) / spread)}
        elif name in ("Convex", "Concave", "Curvature"):
            entries = {}
            for (i, a), (j, b) in combinations_with_replacement(enumerate(axes), 2):
                entries[i, j] = [(sign, (a, b))], -sign * bound * h[a] ** 2 / spread * (a == b)
            yield len(axes), entries
        else:
            for chosen in combinations(axes, 2 if name.endswith("modular") else 1):
                yield 1, {(0, 0): ([(sign, chosen)], -sign * bound * h[list(chosen)].prod() / spread)}


def _deciding_face(side, entries, shapes, n):
    """Where a bound on one slope is nearest to failing, if a shape on the whole box says which way the slope goes."""
    terms = entries[0, 0][0]
    if side > 1 or len(terms) > 1 or len(terms[0][1]) != 1:
        return {}
    sign, (axis,) = terms[0]
    for shape in shapes:
        name = type(shape).__name__
        if name in ("Convex", "Concave") and not shape.within and axis in (shape.features or range(n)):
            return {axis: -np.sign(sign) if name == "Convex" else np.sign(sign)}
    return {}


def _equations(shape, theta, degree, center, h, mean, spread, logged, log_y):
    """Homogeneous or Value, as equations between coefficients."""
    n = len(h)
    place = {power: i for i, power in enumerate(powers(n, degree))}
    constant = np.eye(len(place))[0]
    if type(shape).__name__ == "Homogeneous":
        total = sum(spread / h[a] * _derivative(n, degree, (a,), place, {}) for a in shape.features or range(n))
        return total @ theta == shape.degree * constant
    face = {a: ((np.log(x) if a in logged else x) - center[a]) / h[a] for a, x in shape.at}
    value = np.log(shape.equals) if log_y else shape.equals
    return _derivative(n, degree, (), place, face) @ theta == (value - mean) / spread * constant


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


def fit(
    X,
    y,
    degree,
    shapes,
    solver="CLARABEL",
    order=0,
    quantile=None,
    extra=None,
    weights=None,
    loss=None,
    log_x=(),
    log_y=False,
    on_faces=False,
):
    """The fitted values. Features are given by position; `extra` holds columns with free coefficients.

    `loss` is a name and its level, such as ("huber", 0.5). `log_x` lists features. With `on_faces`, a slope of a convex
    or concave fit is bounded only on the face that decides it, as in the library; that admits more polynomials.
    """
    name, level = loss or ("quantile" if quantile else "squared_error", quantile)
    has_log_link = name in ("poisson", "gamma")
    X = np.column_stack([np.log(column) if a in log_x else column for a, column in enumerate(X.T)])
    y = np.log(y) if log_y else y
    log_y = log_y or has_log_link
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
        if type(shape).__name__ in ("Homogeneous", "Value"):
            constraints.append(_equations(shape, theta[:size], degree, center, h, mean, spread, log_x, log_y))
            continue
        region = np.tile([-1.0, 1.0], (n, 1))
        for axis, ends in shape.within:
            ends = np.log(ends) if axis in log_x else np.array(ends)
            region[axis] = np.clip((ends - center[axis]) / h[axis], -1, 1)
        for side, entries in _matrices(shape, h, mean, spread, log_x, log_y):
            lowest = min(len(axes) for terms, _ in entries.values() for _, axes in terms)
            r = max(order, (degree - lowest + 1) // 2)
            face = _deciding_face(side, entries, shapes, n) if on_faces and not shape.within else {}
            constraints.append(_semidefinite(theta[:size], n, degree, side, entries, r, region, face))
    cp.Problem(cp.Minimize(objective), constraints).solve(solver=solver)
    fitted = mean + spread * (A @ theta.value)
    return np.exp(fitted) if log_y else fitted
