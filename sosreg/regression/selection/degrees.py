"""The degrees that a search tries unless it is given some."""

import warnings

from sosreg.polynomials import Basis, Box
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.selection.repeats import Repeats
from sosreg.regression.tables.table import Columns, Table
from sosreg.sos.presolve import ShapeConflictError

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 44)
MOST_COEFFICIENTS = 130  # a search fits each degree several times; this keeps it to seconds
MOST_QUADRATIC_COEFFICIENTS = 500  # quadratics have far smaller certificates
HIGHEST_NEEDED = 8  # shapes that no polynomial of this degree has are taken to contradict each other


def _is_affordable(n_features: int, degree: int) -> bool:
    return Basis.full(n_features, degree).size <= (MOST_COEFFICIENTS if degree > 2 else MOST_QUADRATIC_COEFFICIENTS)


def default_degrees(n_features: int, repeats: Repeats) -> list[int]:
    """Degree 1, and those above it that are quick to fit and leave the rows a residual."""
    ladder = list(LADDER)
    if not _is_affordable(n_features, 6):
        ladder = [1, 2, 3, 4, 5]  # the last step is then too large to leave out
    # A few doses, or a few switches, may need more coefficients than there are points; the penalty settles the rest.
    most = (repeats.n_observations if repeats.is_replicated else repeats.n_points) - 1
    return [1] + [d for d in ladder[1:] if _is_affordable(n_features, d) and Basis.full(n_features, d).size <= most]


def with_the_shapes(degrees: list[int], spec: Specification, columns: Columns, rows: Table, box: Box) -> list[int]:
    """The default degrees from the lowest at which a polynomial can have the shapes; or else a quadratic."""
    last_hope = max(min(degrees[-1], HIGHEST_NEEDED), 2)
    for lowest in range(1, last_hope + 1):
        try:
            Problem(spec, columns, spec.summarise(columns, rows, box, lowest), lowest, rows)
        except ShapeConflictError:
            if lowest == last_hope:
                raise
        else:
            break
    return [degree for degree in degrees if degree >= lowest] or [lowest]


def warn_of_planes_alone(n_features: int, repeats: Repeats) -> None:
    """Say why no curve was tried, unless a plane already passes through every point."""
    if repeats.n_points <= n_features + 1:
        return
    if _is_affordable(n_features, 2):
        reason = f"too many for {repeats.n_points:,} distinct rows"
    else:
        reason = f"over the {MOST_QUADRATIC_COEFFICIENTS} that a default search affords"
    size = Basis.full(n_features, 2).size
    warnings.warn(
        f"Only degree 1, a plane, was tried: a quadratic has {size:,} coefficients here, {reason}. "
        "SOSAdditiveRegressor fits curves in many features, as a sum of terms. Or set `degrees` yourself.",
        stacklevel=3,
    )
