"""The half of a splitting step that meets the equations: one sparse map each way and one factored N x N system."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.objective import RIDGE
from sosreg.solvers.program import Matrix, Program, dense, sparse
from sosreg.solvers.splitting.layout import layout
from sosreg.solvers.splitting.metric import Metric
from sosreg.symmetric import entries

STEP = 100.0  # the first weight of the equations against the objective, as a ratio of traces
CHUNK_ENTRIES = 2**18  # of the dense part of the curvature that is formed at a time


def _scale_rows(matrix: sp.csr_array, factors: np.ndarray) -> sp.csr_array:
    data = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


class Equations:
    """The projection onto the equations, in the families' current metrics."""

    def __init__(self, program: Program, metrics: list[Metric] | None = None) -> None:
        self.objective, members = program.objective, program.families()
        self.layout = layout(tuple((*program.sizes[each[0]], len(each)) for each in members))
        cones = [program.cones[i] for each in members for i in each]
        self.has_offset = np.array([cone.side > 1 and cone.offset.any() for cone in cones], dtype=int)
        weights = np.concatenate([np.tile(family.weights, family.count) for family in self.layout.families])
        self.L = _scale_rows(sp.vstack([sparse(cone.operator) for cone in cones], format="csr"), weights)
        self.transposed = self.L.T.tocsr()
        self._offset = weights * np.concatenate([cone.offset for cone in cones])
        self._whitened = (
            sp.block_diag([family.sparse_inverse for family in self.layout.families], format="csr") @ self.L
        )
        weight = STEP * (np.trace(self.objective.P) or 1.0) / ((self.L * self._whitened).sum() or 1.0)
        self.measure_in(metrics or [Metric.plain(family, weight**-0.25) for family in self.layout.families])

    def measure_in(self, metrics: list[Metric], curvature: Matrix | None = None) -> None:
        """Change the metrics. `curvature` is L' G^-1 L in them, if that is known."""
        curvature = self._curvature(metrics) if curvature is None else curvature
        normal = dense(curvature) + self.objective.P
        normal.flat[:: len(normal) + 1] += RIDGE
        self.factor, self.metrics, self.curvature = cholesky(normal), metrics, curvature
        self.offset = self._unmix(self._offset)
        identity = np.zeros(self.layout.size)
        identity[self.layout.diagonal] = 1.0
        self.identity_image = self._image(identity)

    def _curvature(self, metrics: list[Metric]) -> Matrix:
        if not metrics[0].C:
            weights = [(each.D[:, 0, 0] ** -4).repeat(each.family.weights.size) for each in metrics]
            return self.transposed @ _scale_rows(self._whitened, np.concatenate(weights))
        # A matrix of odd degree leaves the top degree's equations, which are most of them, without any x.
        N, lengths = self.L.shape[1], np.diff(self.L.indptr)
        reach = [1 + each.family.view(lengths).nonzero()[2].max(initial=0) for each in metrics]
        curvature, step = np.empty((N, N)), max(CHUNK_ENTRIES // self.L.shape[0], 32)
        for start in range(0, N, step):
            columns = self.transposed[start : start + step].toarray()
            for metric, used in zip(metrics, reach):
                F, E, U = metric.family.shape
                part = columns[:, metric.family.equations].reshape(-1, F, E, U)[..., :used]
                mixing = metric.unmixing.mT @ metric.unmixing
                mixed = mixing @ part if E > 1 else mixing * part
                whitened = mixed.swapaxes(0, 1).reshape(F, -1, used) @ metric.inverse_normal[:, :used, :used]
                part[...] = whitened.reshape(F, -1, E, used).swapaxes(0, 1)
            curvature[:, start : start + step] = self.transposed @ columns.T
        return curvature

    def _by_family(self, parts: list[np.ndarray]) -> np.ndarray:
        return parts[0].ravel() if len(parts) == 1 else np.concatenate(parts, axis=None)

    def _unmix(self, equations: np.ndarray) -> np.ndarray:
        return self._by_family([metric.unmixing @ metric.family.view(equations) for metric in self.metrics])

    def _whiten(self, equations: np.ndarray) -> list[np.ndarray]:
        return [metric.whiten(equations) for metric in self.metrics]

    def _pull_back(self, parts: list[np.ndarray]) -> np.ndarray:
        return self._by_family([metric.unmixing.mT @ part for metric, part in zip(self.metrics, parts)])

    def _image(self, vector: np.ndarray) -> np.ndarray:
        """A in the metrics. The vector is overwritten."""
        for metric in self.metrics:
            metric.on_basis(vector)
        return self.layout.A @ vector

    def project(self, v: np.ndarray, z: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """x, g, and each family's multipliers."""
        dual = z - v
        r = self._image(z + dual) + (margin * self.identity_image - self.offset)
        right = self.objective.q + self.transposed @ self._pull_back(self._whiten(r))
        x = blas.dtrsv(self.factor, blas.dtrsv(self.factor, right, lower=1), lower=1, trans=1)
        multipliers = self._whiten(self._unmix(self.L @ x) - r)
        change = self.layout.adjoint @ self._by_family(multipliers)
        for metric in self.metrics:
            metric.on_basis(change, transposed=True)
        return x, dual + change, multipliers

    def prices(self, multipliers: list[np.ndarray]) -> list[np.ndarray]:
        """For each family, how fast the objective would fall if I were added to each cone's matrix."""
        original = self._pull_back(multipliers)
        return [-f.view(original)[:, entries(f.side)[2].diagonal(), 0].sum(axis=1) for f in self.layout.families]
