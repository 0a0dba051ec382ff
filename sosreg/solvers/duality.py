"""A lower bound on a program's optimum, from any multipliers at all.

If a cone's multipliers y have a positive semidefinite adjoint A*(y), every feasible x has y'(L x + offset) >= 0. And a
row's quantile loss is at least s times its residual, for any s between w (tau - 1) and w tau. So

    optimum >= the least value over all x of  quadratic(x) + s'residuals(x) - sum y'(L x + offset).

A solver's multipliers meet those conditions only roughly. So s is clipped, and y is raised by the least multiple of
the multipliers whose adjoint is I: those of the diagonal entries' constant coefficients.
"""

from collections.abc import Sequence

import numpy as np

from sosreg.solvers.factorise import least_eigenvalues
from sosreg.solvers.frame import Frame, linear_fall
from sosreg.solvers.objective import RIDGE
from sosreg.solvers.program import Cone, Program, join_blocks
from sosreg.symmetric import entries


def lower_bound(
    program: Program,
    x: np.ndarray,
    multipliers: Sequence[np.ndarray],
    effects: np.ndarray | None = None,
    row_multipliers: np.ndarray | None = None,
) -> float:
    """The bound from each cone's multipliers, of shape (E U,), and from the rows' if there are rows."""
    objective, rows = program.objective, program.rows
    lagrangian = objective.value(x)
    gradient = objective.P @ x + RIDGE * x - objective.q
    for cone, given in zip(program.cones, multipliers):
        y = _raised(cone, given)
        lagrangian -= y @ (cone.operator @ x + cone.offset)
        gradient -= cone.operator.T @ y
    if rows is None or row_multipliers is None:
        frame = Frame(objective)
        return float(lagrangian - frame.fall(frame.in_coordinates(gradient), frame.from_x(x)))

    s = np.clip(row_multipliers, (rows.quantile - 1) * rows.weights, rows.quantile * rows.weights)
    lagrangian += s @ rows.residuals(x, effects)
    fall = linear_fall(gradient - s @ rows.design, x)
    if rows.levels and effects is not None:
        fall += linear_fall(s @ rows.levels.indicators, effects)
    return float(lagrangian - fall)


def price(cone: Cone, y: np.ndarray) -> float:
    """How fast the objective would fall if I were added to the cone's matrix."""
    return float(y[_identity_places(cone)].sum())


def _identity_places(cone: Cone) -> np.ndarray:
    _, _, place = entries(cone.side)
    return place.diagonal() * cone.space.size


def _raised(cone: Cone, y: np.ndarray) -> np.ndarray:
    a, b, _ = entries(cone.side)
    by_entry = y.reshape(len(a), -1).T * np.where(a == b, 1.0, 0.5)  # an entry off the diagonal stands for two blocks
    adjoints = [join_blocks(stack.map.T @ by_entry, cone.side, stack) for stack in cone.space.stacks]
    raised = y.copy()
    raised[_identity_places(cone)] -= min(least_eigenvalues(S).min(initial=0.0) for S in adjoints)
    return raised
