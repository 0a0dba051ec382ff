"""Warnings about a fit that is certified, but may not be the one that the user wants."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sosreg.regression.fitting.least_squares import LeastSquares
from sosreg.regression.fitting.level_totals import ABSORBED
from sosreg.regression.fitting.methods import Answer
from sosreg.regression.tables.table import Columns
from sosreg.sos.optimise import Optimiser

USERS_FRAME = 5  # above the warning: this module, the problem, the estimator's solve, and its fit


def is_out_of_reach(answer: Answer, squares: LeastSquares, optimiser: Optimiser) -> bool:
    """Whether crowded rows have kept floating point from the optimum."""
    if answer.objective.forgone == np.inf:
        return True
    return answer.gap > optimiser.enough and not optimiser.settings.max_iter and squares.crowding.is_severe


def warn_out_of_reach(squares: LeastSquares, degree_used: int) -> None:
    box, axis = squares.summary.box, squares.crowding.axis
    instead = f", and has degree {degree_used}, which fits better" if degree_used < squares.degree else ""
    warnings.warn(
        f"Floating point cannot determine the optimum of degree {squares.degree}: most rows of {box.labels[axis]!r} "
        f"lie in too small a part of its range [{box.lower[axis]:.6g}, {box.upper[axis]:.6g}]. The fit is certified"
        f"{instead}. Look for an extreme value in that column, narrow `box`, use `log_x`, or lower `degree`.",
        ConvergenceWarning,
        stacklevel=USERS_FRAME,
    )


def warn_if_short(answer: Answer, optimiser: Optimiser) -> None:
    """Warn if a certified answer may lie well above the optimum."""
    solution, descent = answer.solution, answer.descent
    was_cut_off = not solution.converged and solution.n_iter == optimiser.settings.max_iter
    if answer.gap <= optimiser.enough and not was_cut_off:
        return
    stopped = f"The solver {solution.solver!r} stopped after {solution.n_iter} iterations."
    advice = "Raise `max_iter` or `alpha`, lower `degree`, or try another `solver`."
    if descent is not None and not descent.converged:
        stopped = f"Newton's method stopped after {descent.n_steps} steps."
        advice = "Raise `alpha`, or lower `degree`."
    warnings.warn(
        f"{stopped} The fit is certified, but the gap to the optimum may be {answer.gap:.1e} of its objective. "
        f"{advice}",
        ConvergenceWarning,
        stacklevel=USERS_FRAME,
    )


def warn_if_undetermined(answer: Answer, squares: LeastSquares, columns: Columns, is_penalised: bool) -> None:
    """Warn if other coefficients fit the rows as well, and name the cause where one is known."""
    if answer.objective.is_determined:
        return
    if absorbed := _absorbed_columns(squares, columns):
        cause = (
            f"The fixed effects absorb the columns {absorbed}, so their slopes are arbitrary. Drop those columns, or "
            "the fixed effects."
        )
    elif is_penalised:
        cause = "The penalty settles only the curvature. Drop constant or collinear columns, or add rows."
    else:
        cause = "Set `alpha` above 0, lower `degree`, or drop collinear columns."
    warnings.warn(
        f"The rows do not determine all {squares.parametrisation.n_variables} coefficients, so other fits are as good "
        f"as this one and may predict differently. {cause}",
        stacklevel=USERS_FRAME,
    )


def _absorbed_columns(squares: LeastSquares, columns: Columns) -> list[str]:
    """The numeric columns that vary between the levels of the fixed effects, and not within them."""
    summary, basis = squares.summary, squares.summary.basis
    places = list(range(basis.size, summary.design.width - 1))
    positions = columns.linear
    if squares.degree:
        places = basis.places(np.eye(basis.n_features, dtype=int)).tolist() + places
        positions = columns.numeric
    is_absorbed = summary.variances_within[places] < ABSORBED * summary.variances[places]
    return [columns.label(position) for position, absorbed in zip(positions, is_absorbed) if absorbed]
