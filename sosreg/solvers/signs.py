"""Variables that must not be negative, as cones of one number each, for the solvers that know only cones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from sosreg.solvers.program import Cone, Nodes, Program, Solution, Stack


class _Number:
    """The Gram map of a constant: one equation, and one matrix of side 1."""

    def __init__(self) -> None:
        self.size = 1
        self.dimensions = [(1, 1)]
        self.stacks = (Stack(1, 1, sp.csr_array(np.ones((1, 1))), np.zeros(1, dtype=int)),)
        self.evaluation = np.ones((1, 1))
        self.inverse_normal = np.ones((1, 1))
        self.nodes = Nodes((np.ones((1, 1, 1)),), np.ones(1))


NUMBER = _Number()


def solve_with_signs_as_cones(solve: Callable[[Program], Solution], program: Program) -> Solution:
    if not program.nonnegative:
        return solve(program)
    n_variables, n_cones = len(program.objective.q), len(program.cones)
    signs = [Cone(NUMBER, 1, np.eye(1, n_variables, place), np.zeros(1)) for place in program.nonnegative]
    found = solve(replace(program, cones=(*program.cones, *signs), nonnegative=()))
    return replace(found, x=program.with_signs(found.x), factors=found.factors[:n_cones], prices=found.prices[:n_cones])
