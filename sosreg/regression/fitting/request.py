"""What can be refused before any row is summarised."""

from sosreg.limits import require_memory
from sosreg.polynomials import Basis, Box
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.tables.table import Columns
from sosreg.shapes import Bounded, Value
from sosreg.sos.encoding import Encoding, require_basis

QUICK_SUMMARY = 1e9  # operations; a summary with fewer takes so little time that the checks can wait for it
FLOATS_A_ROW = 40  # that a solver or Newton's method keeps, beside any design matrix


def check_request(
    spec: Specification, columns: Columns, box: Box, degree: int, n_rows: int, thorough: bool = False
) -> None:
    """Raise if the fit is contradictory or too large. `thorough` sizes the program even for a quick summary."""
    n_slopes, loss = len(columns.linear), spec.loss
    shapes, logarithms = spec.shapes_for(columns), spec.logarithms_for(columns)
    basis = Basis.full(box.n_features, degree)
    require_basis(basis, n_slopes)
    for shape in shapes:
        if (columns.linear or columns.fixed) and isinstance(shape, Bounded | Value):
            name = type(shape).__name__
            raise ValueError(f"{name} cannot hold once `linear` or `fixed_effects` add to the polynomial; drop one.")

    width = basis.size + n_slopes
    if loss.needs_rows:
        n_designs = (4 if columns.fixed else 2) if loss.has_row_slacks else 0
        require_memory(
            8 * n_rows * (n_designs * width + FLOATS_A_ROW),
            f"loss={loss.name!r} on {n_rows:,} rows and {width:,} coefficients",
            "Lower `degree`, use fewer rows or the squared error",
        )
    if thorough or n_rows * width**2 + width**3 > QUICK_SUMMARY:
        encoding = Encoding(shapes, logarithms.box(box), basis, spec.order, 0.0, 1.0, logarithms)
        encoding.require_size(spec.solver, n_slopes, loss.has_row_slacks)
