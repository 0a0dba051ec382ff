"""The penalty c'Cc: the mean over the box of the squared Hessian in z, weighed more where there are no rows."""

import numpy as np

from sosreg.regression.fitting.row_summary import RowSummary

BEYOND_THE_ROWS = 1e4  # no row checks a bend there, and no validation loss sees it, so the penalty alone must


def curvature_penalty(summary: RowSummary, degree: int) -> np.ndarray:
    """C, for a fit of this degree to these rows."""
    basis, box = summary.basis_of(degree), summary.design.box
    whole = basis.penalty()
    lower, upper = np.clip(box.to_unit(summary.extent), -1.0, 1.0)
    is_covered = (summary.extent[0] <= box.lower) & (summary.extent[1] >= box.upper)
    if is_covered.all():
        return whole
    among_rows = basis.penalty((np.where(is_covered, -1.0, lower), np.where(is_covered, 1.0, upper)))
    return among_rows + BEYOND_THE_ROWS * (whole - among_rows)
