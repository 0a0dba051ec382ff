"""The saddle points of the Lipschitz envelope, by a primal-dual interior point method that takes all rows at once.

The unknowns are v = (e, u), each of the group's size k: the step e from the clipped row to c, in half widths, and
u = g / K. With kappa = K half_width / size(p) and t the row's distance from the box, they solve

    grad p - kappa u = the bounds' multipliers on e,        kappa (e - t) + lambda u = the bounds' multipliers on u,

where lambda is the multiplier of the ball |u| <= 1. Each row has 4 k + 1 slacks, and a multiplier for each: v's
distances to its lower bounds, those to its upper bounds, and (1 - |u|^2) / 2.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Polynomial

TOL = 1e-14  # on each complementary product, relative to the value
RESIDUAL_TOL = 1e-13  # on the change in the value that the last step made
MAX_ITER = 200
TO_BOUNDARY = 0.99  # the share of the way to the nearest bound that a step may go
FIRST_CENTRING = 0.3  # each step aims at this share of the mean complementary product
CENTRING_RANGE = (0.05, 0.9)
MOST_LAG = 100  # the products are held up once the equations' error is this many times their sum


class Step(NamedTuple):
    v: np.ndarray
    slack: np.ndarray
    dual: np.ndarray
    jacobian: np.ndarray  # of the equations in (e, u, lambda)
    change: np.ndarray  # how much the step alters the value


@dataclass(frozen=True)
class SaddleProblem:
    p: Polynomial  # on the unit box
    group: list[int]
    kappa: np.ndarray
    limits: np.ndarray  # (2, k): the bounds on u

    def solve(self, z: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For clipped rows z: each row's v, and the Jacobian of its equations there."""
        count, k = t.shape
        v, slack = self._start(z)
        dual = (1 + (1 + np.abs(t)) @ self.kappa)[:, None] / slack
        centring = np.full(count, FIRST_CENTRING)
        jacobians = np.empty((count, 2 * k + 1, 2 * k + 1))

        live = np.arange(count)
        for _ in range(MAX_ITER):
            mu = (slack[live] * dual[live]).mean(axis=1)
            scale = 1 + np.abs((t[live] - v[live, :k]) * v[live, k:]) @ self.kappa
            step = self._step(z[live], t[live], v[live], slack[live], dual[live], product=centring[live] * mu)
            steepest_fall = -np.minimum(step.slack / slack[live], step.dual / dual[live]).min(axis=1)
            length = 1 / np.maximum(1.0, steepest_fall / TO_BOUNDARY)
            v[live] += length[:, None] * step.v
            slack[live] += length[:, None] * step.slack
            dual[live] += length[:, None] * step.dual
            jacobians[live] = step.jacobian

            # Hold the products up while the equations, which are not linear, lag behind them.
            lag = step.change / (MOST_LAG * k * mu)
            centring[live] = np.clip(np.maximum((1 - length) ** 2, lag), *CENTRING_RANGE)
            live = live[(mu > TOL * scale) | (step.change > RESIDUAL_TOL * scale * k)]
            if not len(live):
                return v, jacobians
        raise RuntimeError(
            "The continuation outside the box did not converge for some rows; widen `box` to cover them."
        )

    def _start(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """v with c at the box's center and u well inside its bounds, and the slacks there."""
        k = len(self.group)
        lower, upper = self.limits
        shortest = np.clip(0, lower, upper)
        inset = np.minimum((upper - lower) / 2, (1 - np.linalg.norm(shortest)) / (2 * np.sqrt(k)))
        u = np.clip(0, lower + inset, upper - inset)
        v = np.hstack([-z[:, self.group], np.tile(u, (len(z), 1))])
        slack = np.concatenate([np.ones(k), u - lower, np.ones(k), upper - u, [(1 - u @ u) / 2]])
        return v, np.tile(slack, (len(z), 1))

    def _step(
        self, z: np.ndarray, t: np.ndarray, v: np.ndarray, slack: np.ndarray, dual: np.ndarray, product: np.ndarray
    ) -> Step:
        """Newton's step toward slack * dual = product."""
        k = len(self.group)
        lower, upper, ball = slice(0, 2 * k), slice(2 * k, 4 * k), 4 * k
        e, u = v[:, :k], v[:, k:]
        c = z.copy()
        c[:, self.group] += e
        lam = dual[:, ball]
        ratio = dual / slack
        wanted = product[:, None] / slack
        off_ball = (1 - (u * u).sum(axis=1)) / 2 - slack[:, ball]

        force_on_e = self.kappa * u - self.p.evaluate(c, 1)[:, self.group]
        force_on_u = self.kappa * (t - e) - lam[:, None] * u
        force = np.hstack([force_on_e, force_on_u]) + (wanted[:, lower] - wanted[:, upper])
        force_on_ball = (wanted[:, ball] - lam) / ratio[:, ball] - off_ball

        jacobian = self._jacobian(c, u, lam, barrier=ratio[:, lower] + ratio[:, upper], ball_ratio=ratio[:, ball])
        solution = np.linalg.solve(jacobian, np.column_stack([force, force_on_ball])[..., None])[..., 0]
        dv, dlam = solution[:, :-1], solution[:, -1]
        dslack = np.column_stack([dv, -dv, (wanted[:, ball] - lam - dlam) / ratio[:, ball]])
        change = np.abs(force * dv).sum(axis=1) + lam * np.abs(off_ball)
        return Step(v=dv, slack=dslack, dual=wanted - dual - ratio * dslack, jacobian=jacobian, change=change)

    def _jacobian(
        self, c: np.ndarray, u: np.ndarray, lam: np.ndarray, barrier: np.ndarray, ball_ratio: np.ndarray
    ) -> np.ndarray:
        # lambda stays an unknown: eliminating it would add a huge multiple of u u', and drown the rest in rounding.
        k = len(self.group)
        of_e, of_u, of_lambda = slice(0, k), slice(k, 2 * k), 2 * k
        jacobian = np.zeros((len(c), 2 * k + 1, 2 * k + 1))
        jacobian[:, of_e, of_e] = self.p.evaluate(c, 2)[:, self.group][:, :, self.group]
        jacobian[:, of_e, of_u] = -np.diag(self.kappa)
        jacobian[:, of_u, of_e] = np.diag(self.kappa)
        jacobian[:, of_u, of_u] = lam[:, None, None] * np.eye(k)
        jacobian[:, of_u, of_lambda] = u
        jacobian[:, of_lambda, of_u] = -u
        jacobian[:, of_lambda, of_lambda] = 1 / ball_ratio
        diagonal = np.arange(2 * k)
        jacobian[:, diagonal, diagonal] += barrier
        return jacobian
