"""The largest s for which M - s I has a certificate. It finds interior points, proves shapes and bounds values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from sosreg import solvers
from sosreg.solvers.objective import Quadratic
from sosreg.solvers.program import Cone, Program, Settings, Solution
from sosreg.symmetric import entries

AIM = 2.0  # matrices are scaled to size 1, so s stays below this, and minimising (s - AIM)^2 maximises s
PENALTY = 1e-9  # keeps the other variables finite where the shapes do not
TOL = 1e-10


def maximise_margin(cones: Sequence[Cone], identity: np.ndarray | None = None) -> Solution:
    """Solve for the cones' variables and s, which comes last. `identity` is the polynomial that s multiplies."""
    shifted = []
    for cone in cones:
        a, b, _ = entries(cone.side)
        column = -np.outer(a == b, np.eye(cone.space.size, 1) if identity is None else identity).reshape(-1, 1)
        join = np.hstack if isinstance(cone.operator, np.ndarray) else lambda parts: sp.hstack(parts, format="csr")
        shifted.append(replace(cone, operator=join([cone.operator, column])))
    is_margin = np.arange(shifted[0].operator.shape[1])[::-1] == 0
    objective = Quadratic(np.diag(np.where(is_margin, 1.0, PENALTY)), AIM * is_margin, AIM**2 / 2)
    return next(solvers.attempts(Program(objective, tuple(shifted)), "interior_point", Settings(TOL)))


def largest_margin(solution: Solution) -> float:
    """The most that s could be, by the solver's bound on the optimum."""
    return AIM - float(np.sqrt(2 * max(solution.bound, 0.0)))
