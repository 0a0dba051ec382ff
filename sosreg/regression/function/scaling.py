"""Scaling a group of logged features back toward the box, for a polynomial in log y. With x for x + offset,

    f(x) = s^rho F(x / s),      s = min_i x_i / lower_i  over the group,

where F follows the face formula, and is needed only above the lower faces. That makes f homogeneous of degree rho.

Under concavity alone, s is at most 1. The fit then has elasticities g >= 0 with sum(g) <= r, so s F^(1/r)(x / s) rises
with s. f^(1/r) is its maximum over the s that keep x / s above the lower faces, and the maximum of a jointly concave
function is concave. So rho = r keeps f concave, and growth.py may prove that a smaller rho does too.

In logarithms u, with t = log s, the map is linear on each piece:  log f(u) = rho t + log F(u - t).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosreg.polynomials import Box, Polynomial
from sosreg.regression.function.faces import FaceFormula


class Scaled(NamedTuple):
    rows: np.ndarray  # u - t
    t: np.ndarray
    leader: np.ndarray  # (n_rows, n): the gradient of t, which is 1 in the feature that sets s


@dataclass(frozen=True)
class Scaling:
    group: list[int]
    degree: float  # rho
    homogeneous: bool
    returns: float  # r

    def apply(self, rows: np.ndarray, box: Box) -> Scaled:
        """Scale rows, given in logarithms as the box is."""
        lower, upper = box.lower[self.group], box.upper[self.group]
        u = rows[:, self.group]
        heights = u - lower
        moved = (heights < 0).any(axis=1)
        if self.homogeneous:
            moved |= (u > upper).any(axis=1)
        t = np.where(moved, heights.min(axis=1), 0.0)
        scaled = rows.copy()
        scaled[:, self.group] = np.maximum(u - t[:, None], lower)
        leader = np.zeros_like(rows)
        leader[np.arange(len(rows)), np.take(self.group, heights.argmin(axis=1))] = moved
        return Scaled(scaled, t, leader)

    def undo(self, scaled: Scaled, result: np.ndarray, order: int) -> np.ndarray:
        """From log F at the scaled rows to log f at the first ones: values (order 0), gradients (1) or Hessians (2)."""
        if order == 0:
            return result + self.degree * scaled.t
        if order == 1:
            return result + scaled.leader * (self.degree - result[:, self.group].sum(axis=1, keepdims=True))
        n = scaled.rows.shape[1]
        in_group = np.isin(np.arange(n), self.group)
        jacobian = np.eye(n) - in_group[:, None] * scaled.leader[:, None, :]
        return jacobian.mT @ result @ jacobian


def scaled_faces(
    polynomial: Polynomial, scalings: list[Scaling], formula: FaceFormula, rows: np.ndarray, order: int
) -> np.ndarray:
    """log f (order 0), its gradients (1) or its Hessians (2), with each of some disjoint groups scaled."""
    steps = []
    for scaling in scalings:
        steps.append(scaling.apply(rows, polynomial.box))
        rows = steps[-1].rows
    clipped = polynomial.box.clip(rows)
    result = formula.extend(rows - clipped, polynomial.evaluate(clipped, order), order)
    for scaling, step in zip(scalings, steps):
        result = scaling.undo(step, result, order)
    return result
