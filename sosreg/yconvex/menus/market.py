"""The seller's problem on arrays, free of units.

An offer is a point z of the unit box and a price r. With money in units of s, the spread of the best product's
surplus over the types, a buyer's utility is u_j = a(x)'b(z_j) - r_j and the seller's margin m_j = r_j - cost(z_j).
Taking nothing has u = m = 0. With W the softmax of tau u, the smoothed profit and its derivatives are the means of

    M = sum_j W_j m_j,        dM/dm_j = W_j,        dM/du_j = tau W_j (m_j - M).

The searches move the markup t_j = r_j - mean Phi(x, z_j) in place of the price, so that changing a product leaves the
average buyer's utility alone. Then u_j = (a - mean a)'b(z_j) - t_j, which is small enough for single precision.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sosreg.maxima.branching import to_rows
from sosreg.polynomials.factors import Factors, blocks

TIE = 1e-9  # utilities this close, as a share of the surplus, are tied
DIFFERENCE_STEP = 1e-5  # for the slope of the cost, in spans: about the cube root of the rounding error
LOWEST_EXPONENT = -30.0  # single precision is slow on smaller weights


class Offers(NamedTuple):
    """Products z, of shape (k, n), and their markups t, of shape (k,)."""

    z: np.ndarray
    markup: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Offers":
        return Offers(self.z[which], self.markup[which])


class Outcome(NamedTuple):
    """With hard choices, each type's purchase (-1 for nothing), its utility, and the seller's margin on it."""

    purchase: np.ndarray
    utility: np.ndarray
    margin: np.ndarray


def stand_ins(weights: np.ndarray) -> np.ndarray:
    """As many indices as there are weights, each repeated in about proportion to its weight."""
    return np.searchsorted(weights.cumsum() / weights.mean(), np.arange(len(weights)) + 0.5)


def choose(utility: np.ndarray, margins: np.ndarray, tie: float) -> np.ndarray:
    """Each row's purchase, or -1 for nothing. Among tied options it is the best for the seller."""
    top = np.maximum(utility.max(axis=1, initial=-np.inf), 0.0) - tie
    earned = np.column_stack([np.where(utility >= top[:, None], margins, -np.inf), np.where(top <= 0, 0.0, -np.inf)])
    best = earned.argmax(axis=1)
    return np.where(best < len(margins), best, -1)


@dataclass(frozen=True, eq=False)
class Market:
    """Buyers and technology, in units of s."""

    tastes: np.ndarray  # (a - mean a) / s, of shape (n_types, R)
    weights: np.ndarray  # positive, with a mean of 1
    average: np.ndarray  # mean a / s, of shape (R,)
    b: Factors
    cost: Callable[[np.ndarray], np.ndarray] | None  # of rows in the user's units, over s
    span: np.ndarray  # the distance in z that counts as far, for each feature

    def subset(self, which: np.ndarray) -> "Market":
        return replace(self, tastes=self.tastes[which], weights=self.weights[which] / self.weights[which].mean())

    def describe(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """b(z), and the margin at a markup of zero."""
        rows = to_rows(self.b.box, z)
        loadings = self.b(rows)
        return loadings, loadings @ self.average - (0.0 if self.cost is None or not len(z) else self.cost(rows))

    def _cost_slopes(self, z: np.ndarray) -> np.ndarray | float:
        if self.cost is None:
            return 0.0
        n = z.shape[1]
        ends = np.clip(z[:, None] + DIFFERENCE_STEP * self.span * np.stack([np.eye(n), -np.eye(n)])[:, None], -1, 1)
        high, low = self.cost(to_rows(self.b.box, ends.reshape(-1, n))).reshape(2, *z.shape)
        return (high - low) / np.einsum("kii->ki", ends[0] - ends[1])

    def outcome(self, offers: Offers) -> Outcome:
        loadings, base = self.describe(offers.z)
        margins = base + offers.markup
        purchase = np.empty(len(self.tastes), dtype=np.intp)
        utility = np.empty(len(self.tastes))
        for part in blocks(len(purchase), len(margins)):
            table = self.tastes[part] @ loadings.T - offers.markup
            purchase[part], utility[part] = choose(table, margins, TIE), table.max(axis=1, initial=0.0)
        return Outcome(purchase, utility, np.append(margins, 0.0)[purchase])

    def profit(self, offers: Offers) -> float:
        return float(self.weights @ self.outcome(offers).margin / len(self.weights))

    def buyers(self, offers: Offers) -> np.ndarray:
        """The weight of the types that buy each offer."""
        return np.bincount(self.outcome(offers).purchase + 1, self.weights, len(offers.z) + 1)[1:]

    def columns(self) -> np.ndarray:
        """The types as `smoothed_profit` takes them: in single precision, a column of tastes, a 1 and the weight."""
        return np.vstack([self.tastes.T, np.ones(len(self.tastes)), self.weights]).astype(np.float32, order="C")

    def smoothed_profit(self, offers: Offers, tau: float, columns: np.ndarray) -> tuple[float, Offers]:
        """The smoothed profit over some columns of tastes, and its gradient."""
        loadings, base = self.describe(offers.z)
        columns, weights = columns[:-1], columns[-1]
        k, n_types = len(base), columns.shape[1]
        scaled, margins = np.zeros((k + 1, len(columns)), np.float32), np.ones((2, k + 1), np.float32)
        scaled[:k, :-1], scaled[:k, -1] = tau * loadings, -tau * offers.markup
        margins[0, :k], margins[0, k] = base + offers.markup, 0.0
        R, profit, sums = len(columns), 0.0, np.zeros((k + 1, 2 * len(columns)))
        for part in blocks(n_types, k + 1):
            W = scaled @ columns[:, part]
            W -= W.max(axis=0)
            earned, total = margins @ np.exp(np.maximum(W, LOWEST_EXPONENT, out=W), out=W)
            M, weighted = earned / total, columns[:, part] * (weights[part] / total)
            sums += W @ np.vstack([weighted, weighted * M]).T
            profit += (M * weights[part]).sum(dtype=float)
        share = sums[:k, R - 1] / n_types
        pull = tau * (margins[0, :k, None] * sums[:k, :R] - sums[:k, R:]) / n_types
        slopes = self.b.gradient(to_rows(self.b.box, offers.z)) * self.b.box.scale[:, None]
        along_z = np.einsum("kir,kr->ki", slopes, pull[:, :-1] + share[:, None] * self.average)
        return profit / n_types, Offers(along_z - share[:, None] * self._cost_slopes(offers.z), share - pull[:, -1])
