"""With given terms and penalties, the fit is the optimum of the model that the manual describes, written in CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebder, chebval

from tests.additive.tables import GRADES, LOSSES, REGIONS, estimator, mixed_table, sum_of_terms, targets

DEGREE = 4
ALPHAS = {"area": 1e-3, "age": 2e-3, "region": 0.01, "grade": 0.02, "area:age": 3e-3, "area:region": 0.004}
PAIR = [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (3, 1)]


def chebyshev(z, k, derivative=0):
    return chebval(z, chebder(np.eye(k + 1)[k], derivative))


def row_losses(loss, y, eta, threshold):
    if loss == "poisson":
        return 2 * (cp.exp(eta) - cp.multiply(y, eta) + y * np.log(np.maximum(y, 1)) - y)
    if loss == "gamma":
        return 2 * (cp.multiply(y, cp.exp(-eta)) + eta - np.log(y) - 1)
    if loss == "logistic":
        return 2 * (cp.logistic(eta) - cp.multiply(y, eta))
    if loss == "huber":
        return cp.huber(y - eta, threshold)
    if loss == "expectile":
        return 2 * (0.8 * cp.square(cp.pos(y - eta)) + 0.2 * cp.square(cp.neg(y - eta)))
    return cp.square(y - eta)


def putinar(u, v):
    """The values of a quartic that is a sum of squares, plus such sums times 1 - u^2 and 1 - v^2."""
    monomials = np.column_stack([u**0, u, v, u * u, u * v, v * v])

    def squares(basis):
        gram = cp.Variable((basis.shape[1],) * 2, PSD=True)
        return cp.sum(cp.multiply(basis @ gram, basis), axis=1)

    return squares(monomials) + sum(cp.multiply(1 - w**2, squares(monomials[:, :3])) for w in (u, v))


def written_out(X, shares, with_interactions):
    """The linear predictor, the penalty, and the shapes (area and grade up, age down) in their own variables."""
    z = {name: np.array(2 * (X[name] - X[name].min()) / np.ptp(X[name]) - 1) for name in ("area", "age")}
    nodes = [1, -1, 0, 0.6, -0.6]
    points = [(u, v) for i, u in enumerate(nodes) for v in nodes[: 5 - i]]  # these determine a quartic
    at = dict(zip(z, np.transpose(points)))

    def factor(name, k, points, along=None):
        if along == name:
            return chebyshev(points[name], k, 1)
        return chebyshev(points[name], k) - shares @ chebyshev(z[name], k)

    degrees = np.arange(1, DEGREE + 1)
    regions = np.column_stack([X.region == level for level in REGIONS]).astype(float)
    steps = np.column_stack([X.grade >= level for level in GRADES[1:]]).astype(float)
    terms = {name: (np.column_stack([factor(name, k, z) for k in degrees]), degrees**-3.0) for name in z}
    terms["region"] = regions - shares @ regions, np.ones(4)
    terms["grade"] = steps - shares @ steps, np.ones(3)
    if with_interactions:
        products = np.column_stack([factor("area", i, z) * factor("age", j, z) for i, j in PAIR])
        terms["area:age"] = products, np.prod(PAIR, axis=1) ** -2.0
        terms["area:region"] = terms["region"][0] * factor("area", 1, z)[:, None], np.ones(4)

    theta = {name: cp.Variable(len(variances)) for name, (_, variances) in terms.items()}
    eta = cp.Variable() + sum(design @ theta[name] for name, (design, _) in terms.items())
    penalty = sum(ALPHAS[name] * (cp.square(theta[name]) @ (1 / variances)) for name, (_, variances) in terms.items())
    slopes = {name: np.column_stack([factor(name, k, at, name) for k in degrees]) @ theta[name] for name in z}
    bounds = []
    if with_interactions:
        for name in z:
            crossed = [factor("area", i, at, name) * factor("age", j, at, name) for i, j in PAIR]
            slopes[name] += np.column_stack(crossed) @ theta["area:age"]
        least = cp.Variable()  # of the levels' slopes
        slopes["area"] += least - (shares @ regions) @ theta["area:region"]
        bounds = [least <= theta["area:region"]]
    signs = [slopes["area"] == putinar(*at.values()), -slopes["age"] == putinar(*at.values()), theta["grade"] >= 0]
    return eta, penalty, signs + bounds


@pytest.mark.parametrize("with_interactions", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_fit_is_the_optimum(loss, with_interactions):
    X, truth = mixed_table(120, gaps=False)
    X = X[["area", "age", "region", "grade"]]
    y = targets(truth - 0.6 * (X.grade == "high").to_numpy() + 0.5 * np.sin(X.age.to_numpy()), loss)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    shares = weights / weights.sum()
    model = estimator(
        loss,
        shape={"area": 1, "age": -1, "grade": 1},
        interactions=[("area", "age"), ("area", "region")] if with_interactions else 0,
        alpha={name: alpha for name, alpha in ALPHAS.items() if with_interactions or ":" not in name},
        degree=DEGREE,
        log_x=False,
    ).fit(X, y, weights)
    fitted = sum_of_terms(model, X)

    eta, penalty, shapes = written_out(X, shares, with_interactions)
    objective = shares @ row_losses(loss, y, eta, getattr(model._fitted.loss, "threshold", None)) + penalty
    free = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    best = cp.Problem(cp.Minimize(objective), shapes).solve(cp.CLARABEL)
    assert fitted == pytest.approx(eta.value, abs=0.005)
    assert best > 1.003 * free  # the shapes bind

    cp.Problem(cp.Minimize(penalty + 1e4 * cp.sum_squares(eta - fitted))).solve(cp.CLARABEL)  # the fit's coefficients
    assert objective.value == pytest.approx(best, rel=2e-5)
