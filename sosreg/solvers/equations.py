"""The half of a splitting step that meets the equations: one sparse map each way and one factored N x N system."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.layout import layout
from sosreg.solvers.objective import RIDGE
from sosreg.solvers.program import Program, sparse

STEP = 100.0  # the first weight of the equations against the objective, as a ratio of traces


def _scale_rows(matrix: sp.csr_array, factors: np.ndarray) -> sp.csr_array:
    data = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


class Equations:
    """The projection onto the equations, for one set of cone scales."""

    def __init__(self, program: Program) -> None:
        self.objective, families = program.objective, program.families()
        cones = [program.cones[i] for members in families for i in members]
        self.layout = layout(tuple((*program.sizes[members[0]], len(members)) for members in families))
        self.has_offset = np.array([cone.side > 1 and cone.offset.any() for cone in cones], dtype=int)
        weights = self.layout.equation_weights
        self._operator = _scale_rows(sp.vstack([sparse(cone.operator) for cone in cones], format="csr"), weights)
        self._offset = weights * np.concatenate([cone.offset for cone in cones])
        self._whitened = self.layout.inverse_normal @ self._operator
        trace = (self._operator * self._whitened).sum()
        self.rescale(np.full(len(cones), np.sqrt(STEP * (np.trace(self.objective.P) or 1.0) / (trace or 1.0))))

    def rescale(self, scales: np.ndarray) -> None:
        self.scales, rows = scales, scales[self.layout.equation_cones]
        self.offset, self.identity_image = rows * self._offset, rows * self.layout.identity_image
        self.whitened = _scale_rows(self._whitened, rows)  # G^-1 L
        self.transposed = self.whitened.T.tocsr()
        curvature = (self.transposed @ _scale_rows(self._operator, rows)).tocoo()
        normal = self.objective.P.copy()
        normal[curvature.row, curvature.col] += curvature.data
        normal.flat[:: len(normal) + 1] += RIDGE
        self.factor = cholesky(normal)

    def project(self, v: np.ndarray, z: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """x and g."""
        dual = z - v
        r = self.layout.A @ (z + dual) + (margin * self.identity_image - self.offset)
        half = blas.dtrsv(self.factor, self.objective.q + self.transposed @ r, lower=1)
        x = blas.dtrsv(self.factor, half, lower=1, trans=1)
        dual += self.layout.adjoint @ (self.whitened @ x - self.layout.inverse_normal @ r)
        return x, dual
