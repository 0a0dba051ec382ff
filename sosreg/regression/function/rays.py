"""Growth along rays, above the box, for a fit that is concave in one group of logged features with y in logarithms.

Let F be the power 1/r of the scaled face formula (scaling.py), which is concave but may be flat above the box. Then

    f(x)^(1/r) = G(x) = max over s >= 1 of  s F(x / s) - toll (s - 1)

is s copies of a smaller firm, less a toll for each extra one. The expression is jointly concave, so G is concave, with
F's signs of slopes. The expression's slope in s is psi(x / s) - toll, where psi = F (1 - sum(g) / r) and g
holds the elasticities. A toll of at least psi on the whole box keeps s = 1 there. Elsewhere, bisection finds s.

In logarithms, with W = s F(x / s), H the Hessian beside g, 1 the group's indicator and v the gradient of log s,

    grad G = W g / r,        Hessian of G = W (A + b v' + v b' - (1'b) v v'),

where A = H / r + g g' / r^2 and b = g / r - A 1. At a smooth maximum v = b / 1'b. At a kink of F, v is the kink's
normal, scaled to 1'v = 1, and g is the mixture of its two sides for which psi = toll.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sosreg.maxima.cells import Cells, cube_maximum, localize, rounding
from sosreg.polynomials import Polynomial
from sosreg.polynomials.factors import blocks
from sosreg.regression.function.faces import FaceFormula
from sosreg.regression.function.scaling import Scaling, scaled_faces

BISECTIONS = 52  # one for each bit of log s
ROUGH_SCALES = 12  # values of s that a rough answer tries
PAST_THE_FACE = 1e-11  # the greatest log s takes a row this far into the box, so that it has the polynomial's slopes
KINK = 1e-9  # a greater fall in sum(g) across the last bracket is a kink
LARGEST_LOG_RATIO = 50.0  # of the toll to F; any more would change nothing, and could overflow
GRID_ENTRIES = 2**14  # cells times coefficients, on the grid that bounds psi
MOST_CUTS = 8  # of that grid, along each axis


class Optimum(NamedTuple):
    log_s: np.ndarray
    g: np.ndarray
    jump: np.ndarray  # in g, across a kink; 0 where there is none


@dataclass(frozen=True)
class Rays:
    polynomial: Polynomial
    scaling: Scaling
    formula: FaceFormula

    label = "scaled along its ray"

    @property
    def group(self) -> list[int]:
        return self.scaling.group

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.isin(np.arange(self.polynomial.n_features), self.group).astype(float)

    @cached_property
    def _log_toll(self) -> float:
        """From bounds on the two factors of psi, over each cell of a grid."""
        basis, box, r = self.polynomial.basis, self.polynomial.box, self.scaling.returns
        n, p = basis.n_features, self.polynomial.coefficients
        share = -np.sum([basis.derivative((i,)) @ p / box.scale[i] for i in self.group], axis=0) / r
        share[0] += 1
        cuts = int((GRID_ENTRIES / basis.size) ** (1 / n))
        cells = Cells.grid(n, min(max(cuts, 1), MOST_CUTS))
        count = len(cells.center)
        both = np.column_stack([p / r, share])
        twice = Cells(*(np.tile(each, (2, 1)) for each in cells))
        bounds, _ = cube_maximum(localize(np.repeat(both, count, axis=1), basis.degree, twice), n, basis.degree)
        log_f, shares = bounds.reshape(2, count) + rounding(both, n, basis.degree)[:, None]
        return float((log_f + np.log(np.clip(shares, np.finfo(float).tiny, 1))).max())

    def _formula(self, rows: np.ndarray, log_s: np.ndarray, order: int) -> np.ndarray:
        """r log F at x / s, or its derivatives."""
        smaller = rows - log_s[:, None] * self._ones
        return scaled_faces(self.polynomial, [self.scaling], self.formula, smaller, order)

    def _toll_ratio(self, values: np.ndarray) -> np.ndarray:
        """toll / F, from r log F."""
        return np.exp(np.minimum(self._log_toll - values / self.scaling.returns, LARGEST_LOG_RATIO))

    def _gain(self, rows: np.ndarray, log_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(psi - toll) / F at x / s, and g there."""
        g = self._formula(rows, log_s, 1)
        return 1 - g @ self._ones / self.scaling.returns - self._toll_ratio(self._formula(rows, log_s, 0)), g

    def _excess(self, rows: np.ndarray) -> np.ndarray:
        """The log s that takes each row just under the upper faces."""
        return (rows - self.polynomial.box.upper)[:, self.group].max(axis=1).clip(min=0) + PAST_THE_FACE

    def _optimum(self, rows: np.ndarray) -> Optimum:
        log_s = np.zeros(len(rows))
        gain, g = self._gain(rows, log_s)
        jump = np.zeros_like(g)
        gaining = gain > 0
        if not gaining.any():
            return Optimum(log_s, g, jump)

        rows = rows[gaining]
        low, high = log_s[gaining], self._excess(rows)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            rises = self._gain(rows, middle)[0] > 0
            low = np.where(rises, middle, low)
            high = np.where(rises, high, middle)
        gain_low, g_low = self._gain(rows, low)
        gain_high, g_high = self._gain(rows, high)
        is_kink = gain_low - gain_high > KINK
        weight = np.divide(gain_low, gain_low - gain_high, out=np.zeros(len(rows)), where=is_kink)
        log_s[gaining] = low
        jump[gaining] = (g_high - g_low) * is_kink[:, None]
        g[gaining] = g_low + weight[:, None] * jump[gaining]
        return Optimum(log_s, g, jump)

    def _net_share(self, values: np.ndarray, log_s: np.ndarray) -> np.ndarray:
        """G / W, which is what the toll leaves."""
        return np.maximum(1 + self._toll_ratio(values) * np.expm1(-log_s), np.finfo(float).tiny)

    def _values(self, rows: np.ndarray, log_s: np.ndarray) -> np.ndarray:
        values = self._formula(rows, log_s, 0)
        return values + self.scaling.returns * (log_s + np.log(self._net_share(values, log_s)))

    def evaluate(self, rows: np.ndarray, order: int, roughly: bool) -> np.ndarray:
        """log f (order 0), its gradients (1) or its Hessians (2), with the other features clipped to the box."""
        rows = np.where(self._ones, rows, self.polynomial.box.clip(rows))
        if roughly and order == 0:
            return np.concatenate([self._estimate(rows[part]) for part in blocks(len(rows), ROUGH_SCALES)])
        best = self._optimum(rows)
        if order == 0:
            return self._values(rows, best.log_s)
        gross = 1 / self._net_share(self._formula(rows, best.log_s, 0), best.log_s)  # W / G
        gradient = gross[:, None] * best.g
        if order == 1:
            return gradient
        r = self.scaling.returns
        return r * gross[:, None, None] * self._curvature(rows, best) - _outer(gradient, gradient) / r

    def _curvature(self, rows: np.ndarray, best: Optimum) -> np.ndarray:
        """The Hessian of G, over W."""
        r = self.scaling.returns
        A = self._formula(rows, best.log_s, 2) / r + _outer(best.g, best.g) / r**2
        b = best.g / r - A @ self._ones
        normal = np.where(best.jump.any(axis=1, keepdims=True), best.jump, b)
        along = normal @ self._ones
        moves = (best.log_s > 0) & (along != 0)
        v = np.divide(normal, along[:, None], out=np.zeros_like(b), where=moves[:, None])
        return A + _outer(b, v) + _outer(v, b) - (b @ self._ones)[:, None, None] * _outer(v, v)

    def _estimate(self, rows: np.ndarray) -> np.ndarray:
        log_s = np.outer(self._excess(rows), np.linspace(0, 1, ROUGH_SCALES))
        values = self._values(np.repeat(rows, ROUGH_SCALES, axis=0), log_s.ravel())
        return values.reshape(log_s.shape).max(axis=1)


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[:, :, None] * b[:, None, :]
