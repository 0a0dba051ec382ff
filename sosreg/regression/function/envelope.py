"""The continuation of a convex polynomial under a Euclidean Lipschitz bound K, on a group of its features:

    f(x) = min over c in the box of  max over g in S of  p(c) + g'(x - c),

where S is the ball of radius K cut by the bounds on the slopes. f is convex, equals p on the box, and has its
gradient in S. A concave polynomial is handled through its negative. saddle.py finds c and g, and defines the symbols.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosreg.maxima.cells import unit_box
from sosreg.polynomials import Polynomial
from sosreg.regression.function.saddle import SaddleProblem

CHUNK_ROWS = 4096
NO_ROOM = 1e-12  # a set of slopes that is thinner than this is a single point
BEYOND_THE_BALL = 2.0  # stands in for an absent bound on u, whose length is at most 1


@dataclass(frozen=True)
class Envelope:
    polynomial: Polynomial
    group: list[int]
    sign: int  # 1 if convex, -1 if concave
    radius: float
    slope_bounds: np.ndarray  # (2, len(group))

    label = "Lipschitz envelope"

    @cached_property
    def _size(self) -> float:
        """How much p varies; for a constant, any positive size."""
        variation = np.abs(self.polynomial.coefficients[1:]).sum()
        return float(variation or self.radius * self.polynomial.box.scale[self.group].min() or 1.0)

    @cached_property
    def _problem(self) -> SaddleProblem:
        """On the unit box, where a step far smaller than the rows' own rounding still counts."""
        coefficients = self.sign * self.polynomial.coefficients / self._size
        coefficients[0] = 0.0
        limits = np.sort(self.sign * self.slope_bounds / (self.radius or 1.0), axis=0)
        return SaddleProblem(
            p=Polynomial(coefficients, unit_box(self.polynomial.n_features), self.polynomial.basis),
            group=self.group,
            kappa=self.radius * self.polynomial.box.scale[self.group] / self._size,
            limits=np.clip(limits, -BEYOND_THE_BALL, BEYOND_THE_BALL),
        )

    def evaluate(self, rows: np.ndarray, order: int, roughly: bool) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2), with the other features clipped. None are rough."""
        starts = range(0, len(rows), CHUNK_ROWS)
        return np.concatenate([self._evaluate(rows[start : start + CHUNK_ROWS], order) for start in starts])

    def _evaluate(self, rows: np.ndarray, order: int) -> np.ndarray:
        box, problem = self.polynomial.box, self._problem
        clipped = box.clip(rows)
        c = box.to_unit(clipped)
        t = ((rows - clipped) / box.scale)[:, self.group]
        shortest = np.clip(0, *problem.limits)
        if self.radius == 0 or shortest @ shortest > 1 - NO_ROOM:
            e = np.zeros_like(t)
            u = np.tile(shortest, (len(t), 1))
            jacobian = None
        else:
            v, jacobian = problem.solve(c, t)
            e, u = np.hsplit(v, 2)
        c[:, self.group] += e

        unit = self.sign * self._size
        if order == 0:
            return self.polynomial.coefficients[0] + unit * (problem.p.evaluate(c) + (u * (t - e)) @ problem.kappa)
        if order == 1:
            gradient = problem.p.evaluate(c, 1)
            gradient[:, self.group] = problem.kappa * u
            return unit * gradient / box.scale
        hessian = problem.p.evaluate(c, 2)
        if jacobian is not None:
            hessian = self._follow_saddle(hessian, jacobian)
        return unit * hessian / np.outer(box.scale, box.scale)

    def _follow_saddle(self, hessian: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """f's Hessian from p's, by differentiating the saddle point's equations along each feature."""
        k, kappa = len(self.group), self._problem.kappa
        # A feature outside the group pushes on e's equations through p. One inside pushes on u's through t.
        push = np.zeros((len(hessian), 2 * k + 1, hessian.shape[2]))
        push[:, :k] = -hessian[:, self.group]
        push[:, :k, self.group] = 0.0
        push[:, k : 2 * k, self.group] = np.diag(kappa)
        motion = np.linalg.solve(jacobian, push)

        result = hessian.copy()
        result[:, :, self.group] = 0.0
        result += hessian[:, :, self.group] @ motion[:, :k]
        result[:, self.group] = kappa[:, None] * motion[:, k : 2 * k]
        return (result + result.mT) / 2
