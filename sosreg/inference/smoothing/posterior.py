"""Penalised least squares with free columns and blocks, each block averaged over its own priors and penalties.

The fit is theta = M b. The free columns are eliminated first. The blocks are then visited in turn. With
A = M[:, j] inverse(M[j, j]), which says how all coefficients follow those of block j, that block alone faces the
normal equations (G A)[j] theta_j = A' b. `priors` averages its fits to give a new M[j, j], and

    M  <-  M + A (new M[j, j] - old M[j, j]) A'.

One visit is exact for a single block. With several, this is expectation propagation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dgemm

from sosreg.inference.smoothing.priors import Mixture, Spectrum

SWEEPS = 2  # over several blocks; more change no interval visibly
COLLINEAR = 1e-9  # a combination of columns that keeps less of its sum of squares than this is not determined
ROUNDING = 1e-13  # of y's sum of squares; the residuals' cannot be told from zero below it
FIRST_PENALTY = 1e-3  # of a block's sum of squares: weak, so that no block starts by doing another's work


@dataclass(frozen=True)
class Block:
    """Coefficients that share a penalty. Each root R is a prior, with a covariance proportional to R R'."""

    columns: np.ndarray
    roots: tuple[np.ndarray, ...]


@dataclass(frozen=True)
class NormalEquations:
    G: np.ndarray
    b: np.ndarray
    squares: float  # y's sum of squares
    count: float  # rows, less the fixed effects that have been taken out
    sizes: np.ndarray  # the diagonal of G before that
    noise: float | None = None  # the variance of a row of weight 1; None to integrate over it

    def log_likelihood(self, explained: np.ndarray, by_others: float, n_free: int) -> np.ndarray:
        if self.noise is not None:
            return explained / (2 * self.noise)
        least = max(ROUNDING * self.squares, np.finfo(float).tiny)
        return -(self.count - n_free) / 2 * np.log(np.maximum(self.squares - by_others - explained, least))


@dataclass(frozen=True)
class Average:
    """The fit M b, and the covariance that comes from not knowing the priors and penalties."""

    M: np.ndarray
    selection: np.ndarray


@dataclass(frozen=True)
class _Alone:
    """The problem that one block faces, given the others' penalties."""

    A: np.ndarray
    b: np.ndarray
    spectra: list[Spectrum]


class Posterior:
    """The probabilities of every block's priors and penalties. Columns in no block are free.

    Attributes
    ----------
    undetermined : ndarray of shape (size, directions)
        Changes of the free coefficients that no row would show.
    """

    def __init__(self, equations: NormalEquations, blocks: Sequence[Block]) -> None:
        self.equations = equations
        is_free = np.ones(len(equations.b), dtype=bool)
        for block in blocks:
            is_free[block.columns] = False
        self._free, self.undetermined = _whiten(equations, np.flatnonzero(is_free))
        self.n_free = self._free.shape[1]

        # What is left of the problem once the free columns have fitted all that they can.
        self._cross = self._free.T @ equations.G
        free_fit = self._free.T @ equations.b
        self._G = equations.G - self._cross.T @ self._cross
        self._b = equations.b - self._cross.T @ free_fit
        self._by_free = float(free_fit @ free_fit)
        self._blocks = [block for block in blocks if self._is_visible(block)]

        self._M = self._start()
        self._averages: dict[float, Average] = {}
        self._mixtures: dict[int, Mixture] = {}
        self._last: dict[int, tuple[_Alone, np.ndarray]] = {}  # each block's problem, and the spread of its fits
        self.weigh(equations.noise)

    def weigh(self, noise: float | None) -> None:
        """Find the probabilities for this noise, or with None for an unknown one."""
        self.equations = replace(self.equations, noise=noise)
        self._averages.clear()
        for _ in range(SWEEPS if len(self._blocks) > 1 else 1):
            for j in range(len(self._blocks)):
                self._choose(j)

    def apparent_noise(self, covariance: np.ndarray) -> float:
        """The noise at which independent rows would make the blocks' fit vary as much as this covariance does."""
        smoothing = self._M @ self._G
        unit = float(np.vdot(smoothing, smoothing.T))
        return float(np.vdot(covariance, self._G)) / unit if unit > 0 else 0.0

    def average(self, relaxation: float = 1.0) -> Average:
        """The averaged fit, with every penalty divided by `relaxation`."""
        if relaxation not in self._averages:
            self._averages[relaxation] = self._average(relaxation)
        return self._averages[relaxation]

    def _average(self, relaxation: float) -> Average:
        M = self._M.copy()
        followers, spreads = [np.empty((len(M), 0))], [np.empty((len(M), 0))]
        for j, block in enumerate(self._blocks):
            alone, spread = self._last[j]
            if relaxation != 1:
                alone = self._isolate(j, M)
                own, spread = self._mixtures[j].relaxed(relaxation).average(alone.spectra, alone.b)
                _replace(M, block, alone.A, own)
            followers.append(alone.A)
            spreads.append(alone.A @ spread)
        selection = np.hstack(spreads) @ np.hstack(followers).T
        return Average(self._free @ self._free.T + self._with_free(M), self._with_free(selection))

    def _is_visible(self, block: Block) -> bool:
        """Whether the free columns leave the block anything to fit."""
        left = self._G.diagonal()[block.columns].sum()
        return bool(left > COLLINEAR * self.equations.sizes[block.columns].sum())

    def _start(self) -> np.ndarray:
        """M under each block's first prior and a weak penalty."""
        M = np.zeros(self._G.shape)
        if len(self._blocks) < 2:
            return M
        roots, GR = [], []
        for block in self._blocks:
            root = block.roots[0]
            size = np.trace(root.T @ self._G[np.ix_(block.columns, block.columns)] @ root)
            roots.append(root / np.sqrt(FIRST_PENALTY * size))
            GR.append(self._G[:, block.columns] @ roots[-1])
        columns = np.concatenate([block.columns for block in self._blocks])
        R = sp.block_diag(roots, format="csr")
        whitened = R.T @ np.hstack(GR)[columns] + np.eye(len(columns))
        M[np.ix_(columns, columns)] = R @ (R @ np.linalg.inv(whitened)).T
        return M

    def _isolate(self, j: int, M: np.ndarray) -> _Alone:
        if len(self._blocks) == 1 and self._last:  # no other block can have changed what it faces
            return self._last[j][0]
        block = self._blocks[j]
        own = block.columns
        A = np.zeros((len(M), len(own)))
        if len(self._blocks) > 1:
            scale = np.sqrt(M.diagonal()[own])  # prior variances span many orders of magnitude
            correlation = M[np.ix_(own, own)] / scale / scale[:, None]
            A = (M[:, own] / scale) @ np.linalg.inv(correlation) / scale
        A[own] = np.eye(len(own))
        G = self._G[own] @ A
        return _Alone(A, self._b @ A, [Spectrum.of(G, root) for root in block.roots])

    def _choose(self, j: int) -> None:
        """Weigh block j's priors and penalties, given the other blocks'."""
        block = self._blocks[j]
        alone = self._isolate(j, self._M)
        by_block = alone.b @ self._M[np.ix_(block.columns, block.columns)] @ alone.b
        by_others = self._by_free + self._b @ self._M @ self._b - by_block
        log_likelihood = partial(self.equations.log_likelihood, by_others=by_others, n_free=self.n_free)
        self._mixtures[j] = Mixture.of(alone.spectra, alone.b, log_likelihood)
        own, spread = self._mixtures[j].average(alone.spectra, alone.b)
        self._last[j] = alone, spread
        _replace(self._M, block, alone.A, own)

    def _with_free(self, covariance: np.ndarray) -> np.ndarray:
        """A covariance of the blocks' coefficients, extended to the free ones, which move to make up for them."""
        moved = covariance - self._free @ (self._cross @ covariance)
        return moved - (moved @ self._cross.T) @ self._free.T


def _replace(M: np.ndarray, block: Block, A: np.ndarray, own: np.ndarray) -> None:
    """Update M in place. A temporary of its size for each of a hundred blocks would cost more than the product."""
    change = A @ (own - M[np.ix_(block.columns, block.columns)])
    dgemm(1.0, A, change, beta=1.0, c=M.T, trans_b=True, overwrite_c=True)


def _whiten(equations: NormalEquations, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions F among the free columns with F' G F = I, and the remaining ones, which G does not see."""
    scale = np.sqrt(np.where(equations.sizes[free] > 0, equations.sizes[free], 1.0))
    values, vectors = np.linalg.eigh(equations.G[np.ix_(free, free)] / scale / scale[:, None])
    directions = np.zeros((len(equations.b), len(free)))
    directions[free] = vectors / scale[:, None]
    seen = values > COLLINEAR
    unseen = directions[:, ~seen]
    return directions[:, seen] / np.sqrt(values[seen]), unseen / np.linalg.norm(unseen, axis=0)
