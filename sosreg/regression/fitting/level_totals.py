"""The fixed effects' part of a summary of rows.

With D the levels' indicators and W the weights, it holds T = D'WA and N = D'WD. The intercepts that fit each column of
A best are N^-1 T, and they explain T' N^-1 T of A'WA.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from sosreg.limits import require_memory
from sosreg.polynomials import chebyshev
from sosreg.regression.fitting.design import Design
from sosreg.regression.fitting.moments import RESOLUTION
from sosreg.regression.tables.levels import Level
from sosreg.regression.tables.table import Table
from sosreg.solvers.levels import Levels, level_solver

ABSORBED = 1e-9  # a direction that keeps less of its variance than this within the levels is constant in each


def levels_of(table: Table) -> Levels | None:
    if not table.factors:
        return None
    codes = np.column_stack([factor.codes for factor in table.factors])
    return Levels(codes, tuple(len(factor.levels) for factor in table.factors))


@dataclass(frozen=True)
class LevelTotals:
    labels: tuple[tuple[Level, ...], ...]  # each column's levels
    totals: np.ndarray  # T, of shape (all levels, len(a)); its first column holds each level's weight
    normal: sp.csr_array  # N

    @classmethod
    def of(cls, table: Table, design: Design) -> "LevelTotals":
        levels = levels_of(table)
        assert levels is not None
        count = sum(levels.sizes)
        require_memory(24 * count * design.width, f"Fixed effects with {count:,} levels", "Lower `degree`")
        weights = np.ones(len(table)) if table.weights is None else table.weights
        totals = np.zeros((count, design.width))
        for part in chebyshev.chunks(len(table), design.width):
            columns = levels.columns[part]
            present, codes = np.unique(columns, return_inverse=True)
            in_chunk = Levels(codes.reshape(columns.shape), (len(present),))
            totals[present] += in_chunk.weighted(weights[part]) @ design.vectors(table, part).T
        labels = tuple(factor.levels for factor in table.factors)
        return cls(labels, totals, levels.weighted(weights) @ levels.indicators)

    @property
    def sizes(self) -> list[int]:
        return [len(levels) for levels in self.labels]

    def shifted(self, shift: np.ndarray) -> "LevelTotals":
        """The totals once `shift` is added to the last entries of each row."""
        totals = self.totals.copy()
        totals[:, -len(shift) :] += totals[:, :1] * shift
        return replace(self, totals=totals)

    def __add__(self, other: "LevelTotals") -> "LevelTotals":
        labels = tuple(tuple(dict.fromkeys(mine + theirs)) for mine, theirs in zip(self.labels, other.labels))
        place_of = {key: place for place, key in enumerate(_keys(labels))}
        count = len(place_of)
        totals = np.zeros((count, self.totals.shape[1]))
        normal = sp.csr_array((count, count))
        for part in (self, other):
            places = np.array([place_of[key] for key in _keys(part.labels)])
            embedding = Levels(places[:, None], (count,)).indicators
            totals[places] += part.totals
            normal += embedding.T @ part.normal @ embedding
        return LevelTotals(labels, totals, normal.tocsr())

    @cached_property
    def fits(self) -> np.ndarray:
        """N^-1 T."""
        return level_solver(self.normal, self.sizes)(self.totals)

    def explained(self) -> np.ndarray:
        """T' N^-1 T."""
        return np.asarray(self.totals.T @ self.fits)

    def root_within(self, root: np.ndarray) -> np.ndarray:
        """From a root of A'WA, one of what is left of it by intercepts that sum to 0 over the rows.

        The subtraction is done where A'WA is the identity, so that weak directions survive it.
        """
        lengths = np.linalg.norm(root, axis=0)
        lengths[lengths == 0] = 1.0
        _, strengths, directions = np.linalg.svd(root / lengths)
        seen = strengths > RESOLUTION
        strengths, directions = strengths[seen, None], directions[seen]

        totals = self.totals @ (directions / strengths / lengths).T
        overall = totals[: self.sizes[0]].sum(axis=0)
        total_weight = self.totals[: self.sizes[0], 0].sum()
        explained = totals.T @ level_solver(self.normal, self.sizes)(totals)
        left = np.eye(len(overall)) - explained + np.outer(overall, overall) / total_weight
        shares, axes = np.linalg.eigh(left)
        shares[shares < ABSORBED] = 0.0
        return np.asarray((axes * np.sqrt(shares)).T @ (directions * strengths * lengths))

    def centred(self, effects: np.ndarray) -> tuple[tuple[dict[Level, float], ...], float]:
        """Each column's intercepts by level, less their mean over the rows; and the sum of those means."""
        cuts = np.cumsum(self.sizes)[:-1]
        intercepts, removed = [], 0.0
        for labels, values, weights in zip(self.labels, np.split(effects, cuts), np.split(self.totals[:, 0], cuts)):
            mean = float(weights @ values / weights.sum())
            intercepts.append(dict(zip(labels, (values - mean).tolist())))
            removed += mean
        return tuple(intercepts), removed


def _keys(labels: tuple[tuple[Level, ...], ...]) -> list[tuple[int, Level]]:
    return [(column, level) for column, levels in enumerate(labels) for level in levels]
