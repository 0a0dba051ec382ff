"""Branch and bound for many maxima at once:  max over the box of h_j(x) - g(x),  with each h_j a polynomial.

A cell is dropped once its upper bound is within the tolerance of the best value found, and halved otherwise.

For g = max_i g_i, with polynomial pieces, any weights w >= 0 that sum to one give  h - g <= h - sum_i w_i g_i,  a
polynomial. The weights come from the linear program of the pieces' tangent planes, so the bound is exact at once
where the pieces are linear. For an L-Lipschitz g,  h - g <= h - g(center) + L |radius|.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sosreg.maxima.cells import Cells, cube_maximum, localize, most_curved_axis, rounding, shrinkage
from sosreg.maxima.minimax import maximin
from sosreg.polynomials import Basis, Box
from sosreg.polynomials.factors import Factors, blocks, padded

MAX_CELLS = 100_000  # the default budget for each maximum
MOST_LIVE_CELLS = 2**16  # past this, the maxima are finished in two groups, which caps the memory
FINEST = 4  # a bracket cannot be narrower than this many allowances for rounding


@dataclass(frozen=True, eq=False)
class Bracket:
    """Bounds on one maximum for each point.

    Attributes
    ----------
    lower, upper : ndarray of shape (n_points,)
        The true maximum lies between them.
    maximizers : ndarray of shape (n_points, n_features)
        Where `lower` is reached.
    """

    lower: np.ndarray
    upper: np.ndarray
    maximizers: np.ndarray


class Findings(NamedTuple):
    """For each cell: an upper bound, a value and the point z that reaches it, and the axis to cut next."""

    upper: np.ndarray
    value: np.ndarray
    z: np.ndarray
    axis: np.ndarray


class Gaps(Protocol):
    """Functions to maximise on one box."""

    box: Box
    slack: np.ndarray  # for each function, an allowance for rounding
    width: int  # how many numbers the examination of one cell holds

    def examine(self, owner: np.ndarray, cells: Cells) -> Findings:
        """Bound function `owner[i]` on cell i."""


class PieceGaps:
    """The functions h_j - max_i g_i."""

    def __init__(self, h: Factors, g: Factors) -> None:
        n = h.box.n_features
        self.box = h.box
        self.degree = max(h.degree, g.degree)
        self.basis = Basis.full(n, self.degree)
        size = self.basis.size
        tops, pieces = padded(h.coefficients, size), padded(g.coefficients, size)
        shared = pieces[:, [pieces[0].argmax()]]  # what all pieces have in common would only loosen the bounds
        self.h, self.g = tops - shared, pieces - shared
        self.slopes = [self.basis.derivative((i,)).T for i in range(n)]
        self.spread = np.ptp(self.g, axis=1)[:, None] * (np.arange(size) > 0)[:, None]
        self.variation = np.abs(self.h[1:]).sum(axis=0) + self.spread.sum()
        self.slack = rounding(np.abs(tops) + np.abs(shared) + self.spread, n, self.degree)
        self.width = size + n * n + (n + 1) * pieces.shape[1]

    def _values(self, h: np.ndarray, z: np.ndarray) -> np.ndarray:
        basis = self.basis.design(z)
        return np.einsum("em,em->m", basis, h) - (basis.T @ self.g).max(axis=1)

    def examine(self, owner: np.ndarray, cells: Cells) -> Findings:
        h = mixed = self.h[:, owner]
        trials = []
        if self.g.shape[1] > 1:
            basis = self.basis.design(cells.center)
            tangents = [basis] + [D @ basis * radius for D, radius in zip(self.slopes, cells.radius.T)]
            planes = np.stack([np.einsum("em,em->m", T, h)[:, None] - T.T @ self.g for T in tangents], axis=1)
            u, binding, weights = maximin(planes[:, 0], planes[:, 1:])
            mixed = h - np.einsum("emb,mb->em", self.g[:, binding], weights)
            trials = [cells.center, cells.center + cells.radius * u]
        local = localize(mixed, self.degree, cells)
        upper, u = cube_maximum(local, self.box.n_features, self.degree)
        z = np.stack([*trials, cells.center + cells.radius * u])
        values = np.stack([self._values(h, trial) for trial in z])
        sizes = np.abs(local) + self.spread * shrinkage(cells.radius, self.degree) if trials else local
        best = z[values.argmax(axis=0), np.arange(len(owner))]
        return Findings(upper, values.max(axis=0), best, most_curved_axis(sizes, self.degree, cells.radius))


class LipschitzGaps:
    """The functions h_j - g, for any g with a known Lipschitz constant."""

    def __init__(self, h: Factors, g: Callable[[np.ndarray], np.ndarray], constant: float, g_size: float) -> None:
        self.box = h.box
        self.degree = h.degree
        self.basis = h.basis
        self.h = h.coefficients
        self.g = g
        self.constant = constant
        n = h.box.n_features
        self.slack = rounding(self.h, n, self.degree) + rounding(np.array([[g_size]]), n, 0)
        self.width = len(self.h) + n

    def examine(self, owner: np.ndarray, cells: Cells) -> Findings:
        h = self.h[:, owner]
        g = self.g(to_rows(self.box, cells.center))
        local = localize(h, self.degree, cells)
        reach = self.constant * cells.radius * self.box.scale
        upper = local[0] + np.abs(local[1:]).sum(axis=0) - g + np.linalg.norm(reach, axis=1)
        value = np.einsum("em,em->m", self.basis.design(cells.center), h) - g
        variation = np.abs(local).T @ self.basis.exponents
        return Findings(upper, value, cells.center, (reach + variation).argmax(axis=1))


def to_rows(box: Box, z: np.ndarray) -> np.ndarray:
    """Points of the unit box in the user's units, never outside the box by rounding."""
    return box.clip(box.from_unit(z))


def maximize(
    gaps: Gaps,
    tol: np.ndarray | float,
    max_cells: int,
    insist: bool,
    start: Bracket | None = None,
    suspects: tuple[np.ndarray, Cells] | None = None,
) -> Bracket:
    """Bracket each maximum to within `tol`. Where that cannot be done, raise if `insist`, or leave it wider.

    `start` holds values that are known to be reached. `suspects`, as (owner, cells), are the only cells in which those
    might be beaten; by default, the whole box.
    """
    k, box = len(gaps.slack), gaps.box
    if insist and np.any(tol < FINEST * gaps.slack):
        raise ValueError(
            f"A tolerance of {np.min(tol):.3g} is below the rounding error of these values, about "
            f"{FINEST * gaps.slack.max():.3g}. Raise tol."
        )
    allowed = np.maximum(tol, FINEST * gaps.slack) - 2 * gaps.slack
    lower = np.full(k, -np.inf)  # the best value found
    upper = np.full(k, -np.inf)  # the greatest bound on a dropped cell
    spent = np.zeros(k, dtype=int)
    rows = np.empty((k, box.n_features))
    if start is not None:
        lower[:] = start.lower
        rows[:] = start.maximizers
    stack = [suspects or (np.arange(k), Cells.whole(box, k))] if k else []
    while stack:
        owner, cells = stack.pop()
        if len(owner) > MOST_LIVE_CELLS and owner.min() < owner.max():
            early = owner <= (owner.min() + owner.max()) // 2
            stack += [(owner[group], cells.take(group)) for group in (~early, early)]
            continue
        parts = [gaps.examine(owner[part], cells.take(part)) for part in blocks(len(owner), gaps.width)]
        found = Findings(*map(np.concatenate, zip(*parts)))
        np.maximum.at(lower, owner, found.value)
        best = found.value == lower[owner]
        rows[owner[best]] = to_rows(box, found.z[best])

        excess = found.upper - lower[owner]
        loose = excess > allowed[owner]
        spent += 2 * np.bincount(owner[loose], minlength=k)
        exhausted = loose & (spent[owner] > max_cells)
        if insist and exhausted.any():
            raise ValueError(
                f"The tolerance {np.min(tol):.3g} cannot be met within the budget of {max_cells:,} cells a point: a "
                f"bracket is still {excess[exhausted].max():.3g} wide. Raise tol or max_cells."
            )
        loose &= ~exhausted
        np.maximum.at(upper, owner[~loose], found.upper[~loose])
        if loose.any():
            stack.append((np.tile(owner[loose], 2), cells.take(loose).halves(found.axis[loose])))
    return Bracket(lower - gaps.slack, np.maximum(upper, lower) + gaps.slack, rows)
