"""The change from a solver's variables x, which are of order 1, to coefficients:  c = offset + Z x.

c is made of named blocks, such as "polynomial" and "slopes". As a rule Z is diagonal, but for the coefficients that
are fixed: variable i moves the coefficient free[i] by scale[i]. Equalities, or a change of variables, make it dense.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr, solve_triangular

INDEPENDENT = 1e-11  # an equation, scaled to length 1, says something new if it leaves the others by this much


@dataclass(frozen=True, eq=False)
class Parametrisation:
    blocks: Mapping[str, slice]  # of c
    offset: np.ndarray
    free: np.ndarray  # the coefficients that determine the others, in rising order
    scale: np.ndarray  # of each of those
    dense: np.ndarray | None = None  # Z, where it is not diagonal
    mixing: np.ndarray | None = None  # W, where the free coefficients move by scale * (W x)

    @classmethod
    def diagonal(cls, name: str, offset: np.ndarray, scale: np.ndarray) -> "Parametrisation":
        """One block. A coefficient of scale 0 is fixed."""
        free = np.flatnonzero(scale)
        return cls({name: slice(0, len(offset))}, offset, free, scale[free])

    @property
    def n_variables(self) -> int:
        return len(self.free)

    @property
    def Z(self) -> np.ndarray:
        """The dense matrix, of shape (len(c), n_variables)."""
        if self.dense is not None:
            return self.dense
        Z = np.zeros((len(self.offset), self.n_variables))
        Z[self.free, np.arange(self.n_variables)] = self.scale
        return Z

    def columns(self, name: str) -> slice:
        """A block's own variables. After `changed`, they may move other blocks too."""
        block = self.blocks[name]
        return slice(*self.free.searchsorted((block.start, block.stop)).tolist())

    def extended(self, name: str, scale: np.ndarray) -> "Parametrisation":
        """With one more block, whose offset is 0. It is an error after `changed`."""
        assert self.mixing is None
        start, new = len(self.offset), np.flatnonzero(scale)
        longer = Parametrisation(
            blocks={**self.blocks, name: slice(start, start + len(scale))},
            offset=np.concatenate([self.offset, np.zeros(len(scale))]),
            free=np.concatenate([self.free, start + new]),
            scale=np.concatenate([self.scale, scale[new]]),
        )
        if self.dense is None:
            return longer
        Z = longer.Z
        Z[:start, : self.n_variables] = self.dense
        return replace(longer, dense=Z)

    def changed(self, W: np.ndarray) -> "Parametrisation":
        """The same coefficients in variables x', with x = W x' for an invertible W."""
        return replace(self, dense=self.Z @ W, mixing=W if self.mixing is None else self.mixing @ W)

    def constrained(self, name: str, A: np.ndarray, b: np.ndarray) -> "Parametrisation":
        """The coefficients whose block meets A c = b. Equations that depend on the others are left out, unchecked."""
        assert self.mixing is None
        left, right = self.pull(A, name), b - A @ self.offset[self.blocks[name]]
        lengths = np.linalg.norm(left, axis=1)
        used = lengths > 0
        if not used.any():
            return self
        Q, R, order = qr(left[used] / lengths[used, None], mode="economic", pivoting=True)
        rank = int((np.abs(R.diagonal()) > INDEPENDENT).sum())
        tied, kept = order[:rank], order[rank:]
        targets = Q[:, :rank].T @ (right[used] / lengths[used])
        solved = solve_triangular(R[:rank, :rank], np.column_stack([targets, R[:rank, rank:]]))
        Z, rising = self.Z, np.argsort(kept)
        dense = Z[:, kept] - Z[:, tied] @ solved[:, 1:]
        offset = self.offset + Z[:, tied] @ solved[:, 0]
        return Parametrisation(self.blocks, offset, self.free[kept[rising]], self.scale[kept[rising]], dense[:, rising])

    def coefficients(self, x: np.ndarray, name: str | None = None) -> np.ndarray:
        """c, or one block of it."""
        if self.dense is None:
            c = self.offset.copy()
            c[self.free] += self.scale * x
        else:
            c = self.offset + self.dense @ x
        return c if name is None else c[self.blocks[name]]

    def variables(self, c: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`. Only the free coefficients are read."""
        x = (c - self.offset)[self.free] / self.scale
        return x if self.mixing is None else np.linalg.solve(self.mixing, x)

    def pull(self, matrix: Any, name: str | None = None) -> Any:
        """matrix @ Z, for a vector or a dense or sparse matrix whose columns stand for c, or for one block of it."""
        block = slice(0, len(self.offset)) if name is None else self.blocks[name]
        if self.dense is not None:
            return matrix @ self.dense[block]
        own = slice(0, self.n_variables) if name is None else self.columns(name)
        used = self.free[own] - block.start
        if sp.issparse(matrix):
            places = used, np.arange(own.start, own.stop)
            return sp.csr_array(matrix @ sp.csr_array((self.scale[own], places), (matrix.shape[1], self.n_variables)))
        scaled = (matrix if len(used) == matrix.shape[-1] else matrix[..., used]) * self.scale[own]
        if len(used) == self.n_variables:
            return scaled
        padded = np.zeros((*matrix.shape[:-1], self.n_variables))
        padded[..., own] = scaled
        return padded

    def pull_form(self, form: np.ndarray) -> np.ndarray:
        """Z' form Z, for a symmetric form in c."""
        return np.ascontiguousarray(self.pull(self.pull(form).T).T)
