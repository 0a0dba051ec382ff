"""The continuation of a convex polynomial under a Euclidean Lipschitz bound K, on a group of its features:

    f(x) = min over c in the box of  max over g in S of  p(c) + g'(x - c),

where S is the ball of radius K cut by the bounds on the slopes. f is convex, equals p on the box, and has its
gradient in S. A concave polynomial is handled through its negative.

Each row's saddle point is found by a primal-dual interior point method, all rows at once. Its unknowns are
v = (e, u): the step e from the clipped row to c, in half widths, and u = g / K. With kappa = K h / size(p) and t the
row's distance from the box, they solve

    grad p - kappa u = the bounds' multipliers on e,        kappa (e - t) + lambda u = the bounds' multipliers on u.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.polynomials import Polynomial

TOL = 1e-14  # on each complementary product, relative to the value
RESIDUAL_TOL = 1e-13  # on the change in the value that the last step made
MAX_ITER = 200
CHUNK_ROWS = 4096
NO_ROOM = 1e-12  # a set of slopes that is thinner than this is a single point


@dataclass(frozen=True)
class Envelope:
    polynomial: Polynomial
    group: list[int]
    sign: int  # 1 if convex, -1 if concave
    radius: float
    slope_bounds: np.ndarray  # (2, len(group))

    def evaluate(self, rows: np.ndarray, order: int) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2), with the other features clipped to the box."""
        result = np.empty((len(rows),) + (rows.shape[1],) * order)
        for start in range(0, len(rows), CHUNK_ROWS):
            result[start : start + CHUNK_ROWS] = self._evaluate(rows[start : start + CHUNK_ROWS], order)
        return result

    def _evaluate(self, rows: np.ndarray, order: int) -> np.ndarray:
        box, group, k = self.polynomial.box, self.group, len(self.group)
        size = np.abs(self.polynomial.coefficients[1:]).sum() or self.radius * box.scale[group].min() or 1.0
        # The search runs on the unit box, where a step far smaller than the rows' own rounding still counts.
        c = self.sign * self.polynomial.coefficients / size
        unit = Polynomial(np.r_[0.0, c[1:]], type(box)(-np.ones(box.n_features), np.ones(box.n_features)))
        clipped = box.clip(rows)
        z, t = box.to_unit(clipped), ((rows - clipped) / box.scale)[:, group]
        kappa = self.radius * box.scale[group] / size
        limits = np.clip(np.sort(self.sign * self.slope_bounds / (self.radius or 1.0), axis=0), -2, 2)
        corner = np.clip(0, *limits)
        if self.radius == 0 or corner @ corner > 1 - NO_ROOM:
            v, jacobian = np.hstack([0 * t, 0 * t + corner]), None
        else:
            v, jacobian = _saddle(unit, group, z, t, kappa, limits)
        e, u = v[:, :k], v[:, k:]
        z[:, group] += e

        if order == 0:
            return self.polynomial.coefficients[0] + self.sign * size * (unit.evaluate(z) + (u * (t - e)) @ kappa)
        if order == 1:
            gradient = unit.evaluate(z, 1)
            gradient[:, group] = kappa * u
            return self.sign * size * gradient / box.scale
        hessian = unit.evaluate(z, 2)
        if jacobian is not None:  # differentiate the saddle point's equations along each feature
            coupling = np.pad(-hessian[:, group], [(0, 0), (0, k + 1), (0, 0)])
            coupling[:, :, group] = np.eye(2 * k + 1, k, -k) * kappa
            motion = np.linalg.solve(jacobian, coupling)
            moved = hessian[:, :, group] @ motion[:, :k]
            hessian[:, :, group] = 0.0
            hessian += moved
            hessian[:, group] = kappa[:, None] * motion[:, k:-1]
        return self.sign * size * (hessian + hessian.mT) / 2 / box.scale / box.scale[:, None]


def _saddle(
    p: Polynomial, group: list[int], z: np.ndarray, t: np.ndarray, kappa: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's v, and the Jacobian of its equations there."""
    count, k = t.shape
    corner = np.clip(0, *limits)
    inset = np.minimum((limits[1] - limits[0]) / 2, (1 - np.linalg.norm(corner)) / (2 * np.sqrt(k)))
    start = np.clip(0, limits[0] + inset, limits[1] - inset)
    v = np.hstack([-z[:, group], np.tile(start, (count, 1))])
    # The distances to the lower bounds, to the upper bounds and to the ball, and their multipliers.
    ones = np.ones(k)
    slack = np.tile(np.r_[ones, start - limits[0], ones, limits[1] - start, (1 - start @ start) / 2], (count, 1))
    dual = (1 + (1 + np.abs(t)) @ kappa)[:, None] / slack
    centring, jacobians = np.full(count, 0.3), np.empty((count, 2 * k + 1, 2 * k + 1))
    lower, upper, diagonal = slice(0, 2 * k), slice(2 * k, 4 * k), np.arange(2 * k)

    active = np.arange(count)
    for _ in range(MAX_ITER):
        e, u, s, y = v[active, :k], v[active, k:], slack[active], dual[active]
        point = z[active]
        point[:, group] += e
        mu = (s * y).mean(axis=1)
        ratio, wanted = y / s, (centring[active] * mu)[:, None] / s
        off_ball = (1 - (u * u).sum(axis=1)) / 2 - s[:, -1]
        pull = kappa * (t[active] - e)
        force = np.hstack([kappa * u - p.evaluate(point, 1)[:, group], pull - y[:, -1:] * u])
        force += wanted[:, lower] - wanted[:, upper]
        force = np.column_stack([force, (wanted[:, -1] - y[:, -1]) / ratio[:, -1] - off_ball])

        # lambda stays an unknown: eliminating it would add a huge multiple of u u', and drown the rest in rounding.
        jacobian = np.zeros((len(active), 2 * k + 1, 2 * k + 1))
        jacobian[:, :k, :k] = p.evaluate(point, 2)[:, group][:, :, group]
        jacobian[:, :k, k:-1], jacobian[:, k:-1, :k] = -np.diag(kappa), np.diag(kappa)
        jacobian[:, k:-1, k:-1] = y[:, -1, None, None] * np.eye(k)
        jacobian[:, k:-1, -1], jacobian[:, -1, k:-1], jacobian[:, -1, -1] = u, -u, 1 / ratio[:, -1]
        jacobian[:, diagonal, diagonal] += ratio[:, lower] + ratio[:, upper]
        jacobians[active] = jacobian
        step = np.linalg.solve(jacobian, force[..., None])[..., 0]
        dv = step[:, :-1]
        ds = np.column_stack([dv, -dv, (wanted[:, -1] - y[:, -1] - step[:, -1]) / ratio[:, -1]])
        dy = wanted - y - ratio * ds
        length = 1 / np.maximum(1.0, -np.minimum(ds / s, dy / y).min(axis=1) / 0.99)
        v[active] += length[:, None] * dv
        slack[active] += length[:, None] * ds
        dual[active] += length[:, None] * dy

        scale = 1 + np.abs(pull * u).sum(axis=1)
        change = np.abs(force[:, :-1] * dv).sum(axis=1) + y[:, -1] * np.abs(off_ball)
        # Hold the products up while the equations, which are not linear, lag behind them.
        lag = np.minimum(change / (100 * k * mu), 1.0)
        centring[active] = np.clip(np.maximum((1 - length) ** 2, lag), 0.05, 0.9)
        active = active[(mu > TOL * scale) | (change > RESIDUAL_TOL * scale * k)]
        if not len(active):
            return v, jacobians
    raise RuntimeError("The continuation outside the box did not converge for some rows; widen `box` to cover them.")
