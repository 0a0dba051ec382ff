"""The half of a splitting step that meets the equations: one sparse map each way and one factored N x N system.

L and the offset are kept with the layout's weights. A metric's D enters by `_unmix`, and its C by `on_basis`.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.objective import RIDGE
from sosreg.solvers.program import Matrix, Program, dense, sparse
from sosreg.solvers.splitting.layout import layout_of
from sosreg.solvers.splitting.margins import Margins
from sosreg.solvers.splitting.metric import Metric
from sosreg.solvers.splitting.tuning import TUNING

DENSE_SHARE = 0.3  # an L this full, as after a change of variables, is multiplied as a dense matrix
CHUNK_ENTRIES = 2**18  # of the dense part of the curvature that is formed at a time


def _scale_rows(matrix: sp.csr_array, factors: np.ndarray) -> sp.csr_array:
    data = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _join(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0].ravel() if len(parts) == 1 else np.concatenate(parts, axis=None)


class Equations:
    """The projection onto the equations, in the families' current metrics."""

    def __init__(self, program: Program, metrics: list[Metric] | None = None) -> None:
        self.objective = program.objective
        self.q = program.objective.q
        self.layout = layout = layout_of(program)
        cones = [program.cones[i] for members in program.families() for i in members]
        self.has_offset = np.array([cone.is_offset_matrix for cone in cones])
        weights = np.concatenate([np.tile(family.weights, family.count) for family in layout.families])
        self.L = _scale_rows(sp.vstack([sparse(cone.operator) for cone in cones], format="csr"), weights)
        self.transposed = self.L.T.tocsr()
        self._single_operators = self.L.astype(np.float32), self.transposed.astype(np.float32)
        self.offset = weights * np.concatenate([cone.offset for cone in cones])
        # Each family's reach is the number of equations an entry that hold any x.
        # A matrix of odd degree leaves the top degree's equations, which are most of them, without any x.
        lengths = np.diff(self.L.indptr)
        self._reaches = [1 + family.view(lengths).nonzero()[2].max(initial=0) for family in layout.families]
        self._whitened = layout.sparse_inverse @ self.L  # G^-1 L, in the plain metric of scale 1
        self._factorise(metrics or self._first_metrics())

    def _first_metrics(self) -> list[Metric]:
        own_trace = (self.L * self._whitened).sum() or 1.0
        weight = TUNING.first_weight * (np.trace(self.objective.P) or 1.0) / own_trace
        return [Metric.plain(family, weight**-0.25) for family in self.layout.families]

    def in_metrics(self, metrics: list[Metric]) -> Self:
        equations = copy(self)
        equations._factorise(metrics)
        return equations

    def weighted(self, weight: float) -> Self:
        """The equations with a multiple of their weight against the objective. Q grows by its root."""
        equations = copy(self)
        equations._factorise([metric.shrunk(np.sqrt(weight)) for metric in self.metrics], weight * self.curvature)
        return equations

    def _factorise(self, metrics: list[Metric], curvature: Matrix | None = None) -> None:
        """`curvature` is L' G^-1 L in the metrics, if that is known."""
        if curvature is None:
            curvature = self._adapted_curvature(metrics) if metrics[0].is_adapted else self._plain_curvature(metrics)
        normal = dense(curvature) + self.objective.P
        normal.flat[:: len(normal) + 1] += RIDGE
        self.factor = cholesky(normal)
        self.metrics = metrics
        self.__dict__.pop("for_changes", None)  # a copy must not keep that of the original
        self.curvature = curvature
        self._unmixed_offset = self._unmix(self.offset)
        identity = np.zeros(self.layout.size)
        identity[self.layout.diagonal] = 1.0
        self._identity_image = self._image(identity)

    @cached_property
    def for_changes(self) -> Self:
        """The linear part of `project`, in single precision, which is enough for a change and halves what is read."""
        linear = copy(self)
        linear.layout = self.layout.single
        linear.L, linear.transposed = self._single_operators
        linear.metrics = [metric.single() for metric in self.metrics]
        linear.factor = self.factor.astype(np.float32)
        linear.q = np.zeros(len(self.q), np.float32)
        linear._unmixed_offset = np.zeros(len(self.offset), np.float32)
        linear._identity_image = self._identity_image.astype(np.float32)
        return linear

    def _plain_curvature(self, metrics: list[Metric]) -> Matrix:
        weights = [(metric.D[:, 0, 0] ** -4).repeat(metric.family.weights.size) for metric in metrics]
        weighted = _scale_rows(self._whitened, np.concatenate(weights))
        if self.L.nnz > DENSE_SHARE * np.prod(self.L.shape):
            return self.transposed.toarray() @ weighted.toarray()
        return self.transposed @ weighted

    def _adapted_curvature(self, metrics: list[Metric]) -> np.ndarray:
        n_equations, N = self.L.shape
        curvature = np.empty((N, N))
        step = max(CHUNK_ENTRIES // n_equations, 32)
        for start in range(0, N, step):
            columns = self.transposed[start : start + step].toarray()
            for metric, reach in zip(metrics, self._reaches):
                F, E, U = metric.family.shape
                part = columns[:, metric.family.equations].reshape(-1, F, E, U)[..., :reach]
                mixing = metric.unmixing.mT @ metric.unmixing
                mixed = mixing @ part if E > 1 else mixing * part
                whitened = mixed.swapaxes(0, 1).reshape(F, -1, reach) @ metric.inverse_normal[:, :reach, :reach]
                part[...] = whitened.reshape(F, -1, E, reach).swapaxes(0, 1)
            curvature[:, start : start + step] = self.transposed @ columns.T
        return curvature

    def _unmix(self, equations: np.ndarray) -> np.ndarray:
        return _join([metric.unmixing @ metric.family.view(equations) for metric in self.metrics])

    def _pull_back(self, multipliers: np.ndarray) -> np.ndarray:
        """The transpose of `_unmix`: from multipliers in the metrics to those of L and the offset."""
        return _join([metric.unmixing.mT @ metric.family.view(multipliers) for metric in self.metrics])

    def by_cone(self, multipliers: np.ndarray) -> list[np.ndarray]:
        """For each family, each cone's multipliers of the program's own equations."""
        y = self._pull_back(multipliers)
        return [family.view(y).reshape(family.count, -1) * family.weights for family in self.layout.families]

    def _whiten(self, equations: np.ndarray, from_x: bool = False) -> np.ndarray:
        """G^-1 times equations. Those that come from x are 0 past each family's reach."""
        if not self.metrics[0].is_adapted:
            return self.layout.sparse_inverse @ equations
        parts = []
        for metric, reach in zip(self.metrics, self._reaches):
            used = slice(reach if from_x else None)
            parts.append(metric.family.view(equations)[..., used] @ metric.inverse_normal[:, used])
        return _join(parts)

    def _image(self, vector: np.ndarray) -> np.ndarray:
        """A in the metrics. The vector is overwritten."""
        for metric in self.metrics:
            metric.on_basis(vector)
        return self.layout.A @ vector

    def project(self, v: np.ndarray, z: np.ndarray, margins: Margins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x, g, and the multipliers y."""
        dual = z - v
        dual[self.layout.diagonal] += margins.dual
        r = self._image(z + dual) + (float(margins.primal) * self._identity_image - self._unmixed_offset)
        y = self._whiten(r)
        right = self.q + self.transposed @ self._pull_back(y)
        solve = blas.strsv if right.dtype == np.float32 else blas.dtrsv
        x = solve(self.factor, solve(self.factor, right, lower=1), lower=1, trans=1)
        y -= self._whiten(self._unmix(self.L @ x), from_x=True)
        adjoint = self.layout.adjoint @ y
        for metric in self.metrics:
            metric.on_basis(adjoint, transposed=True)
        return x, dual - adjoint, y
