"""The half of a splitting step that meets the equations: one sparse map each way and one factored N x N system."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from sosreg.solvers.factorise import cholesky
from sosreg.solvers.layout import layout
from sosreg.solvers.objective import RIDGE
from sosreg.solvers.program import Program

STEP = 100.0  # the first weight of the equations against the objective, as a ratio of traces


class Equations:
    """The projection onto the equations, for one set of cone scales."""

    def __init__(self, program: Program) -> None:
        self.objective, families = program.objective, program.families()
        cones = [program.cones[i] for members in families for i in members]
        self.layout = layout(
            tuple((program.cones[each[0]].space, program.cones[each[0]].side, len(each)) for each in families)
        )
        weights = self.layout.equation_weights
        self._operator = sp.vstack([sp.csr_array(cone.operator) for cone in cones], format="csr")
        self._operator.data = self._operator.data * weights.repeat(np.diff(self._operator.indptr))
        self._offset = weights * np.concatenate([cone.offset for cone in cones])
        self._whitened = self.layout.inverse_normal @ self._operator
        trace = (self._operator * self._whitened).sum()
        self.rescale(np.full(len(cones), np.sqrt(STEP * np.trace(self.objective.P) / trace)))

    def rescale(self, scales: np.ndarray) -> None:
        self.scales, rows = scales, scales[self.layout.equation_cones]
        self.offset, self.identity_image = rows * self._offset, rows * self.layout.identity_image
        self.whitened = sp.diags_array(rows) @ self._whitened
        self.transposed = self.whitened.T
        normal = (self.transposed @ (sp.diags_array(rows) @ self._operator)).toarray()
        normal += self.objective.P
        normal.flat[:: len(normal) + 1] += RIDGE
        self.factor = cholesky(normal)

    def project(self, v: np.ndarray, z: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """x and g."""
        dual = z - v
        r = self.layout.A @ (z + dual) + (margin * self.identity_image - self.offset)
        x = blas.dtrsv(
            self.factor, blas.dtrsv(self.factor, self.objective.q + self.transposed @ r, lower=1), lower=1, trans=1
        )
        dual += self.layout.adjoint @ (self.whitened @ x - self.layout.inverse_normal @ r)
        return x, dual

    def grams(self, vector: np.ndarray, margin: float) -> list[np.ndarray]:
        """Each group's Q, from z + g."""
        unscaled = vector / self.scales[self.layout.element_cones]
        unscaled[self.layout.diagonal] += margin
        return [group.view(unscaled) for group in self.layout.groups]
