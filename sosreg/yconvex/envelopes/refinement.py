"""What both approximations share: their budget, the halving of the worst cells, and their result."""

from dataclasses import dataclass

import numpy as np

from sosreg.checks import whole
from sosreg.maxima.cells import Cells
from sosreg.yconvex.arguments import positive
from sosreg.yconvex.functions.finite import FiniteYConvex

DEFAULT_POINTS = 256
MOST_POINTS = 20_000  # the budget when only a tolerance is given
WORST_SHARE = 0.5  # each round halves the cells whose error is above this share of the worst


@dataclass(frozen=True, eq=False)
class Approximation:
    """A function from below, and how far below it can be.

    Attributes
    ----------
    function : FiniteYConvex
    error_bound : float
        Proved over the whole box.
    """

    function: FiniteYConvex
    error_bound: float


def targets(n_points: int | None, tol: float | None) -> tuple[int, float]:
    """The budget of points, and the error at which to stop (0: spend the budget)."""
    default = DEFAULT_POINTS if tol is None else MOST_POINTS
    budget = default if n_points is None else whole("n_points", n_points, 1)
    return budget, 0.0 if tol is None else positive(tol, "tol")


def checked_result(function: FiniteYConvex, error: float, budget: int, tol: float) -> Approximation:
    if 0 < tol < error:
        raise ValueError(
            f"The tolerance {tol:.3g} cannot be met within the budget of {budget:,} points: the error bound is still "
            f"{error:.3g}. Raise tol or n_points."
        )
    return Approximation(function, float(error))


def worst_cells(errors: np.ndarray, floor: float) -> np.ndarray:
    """The cells to halve next, the worst first."""
    chosen = np.flatnonzero(errors > max(floor, WORST_SHARE * errors.max()))
    return chosen[np.argsort(-errors[chosen], kind="stable")]


def halved(cells: Cells, chosen: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, Cells, Cells]:
    """Which cells stay, the halves of the chosen ones, and both together in that order."""
    stay = np.delete(np.arange(len(axis)), chosen)
    new = cells.take(chosen).halves(axis[chosen])
    return stay, new, Cells(*map(np.vstack, zip(cells.take(stay), new)))
