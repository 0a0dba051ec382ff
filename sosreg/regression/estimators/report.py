"""The text of `summary()`."""

from collections.abc import Sequence

from sosreg.regression.function.continuation import Continuation, Face
from sosreg.regression.function.model import Model
from sosreg.regression.tables.table import Level


def _columns(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths))).rstrip() for row in rows]


def _beyond(continuation: Continuation, feature: int, face: Face) -> str:
    if face.closed_by:
        return "no answer"
    if continuation.envelope and feature in continuation.envelope.group:
        return "Lipschitz envelope"
    return f"{face.slope + 0:.6g}" + (f", curvature {face.curvature:.6g}" if face.curvature else "")


def _spread(values: dict[Level, float]) -> str:
    return f"{len(values):,} levels, from {min(values.values()):.6g} to {max(values.values()):.6g}"


def describe(model: Model, extrapolation: str) -> str:
    predictor, certificate, fit = model.predictor, model.certificate, model.diagnostics
    polynomial, box, columns = predictor.polynomial, predictor.polynomial.box, predictor.columns
    loss = f"{fit.quantile:g}-quantile loss" if fit.loss == "quantile" else fit.loss.replace("_", " ")
    lines = [
        f"Polynomial of degree {polynomial.degree}, fitted to {fit.n_rows:,} rows with alpha={fit.alpha:g}",
        f"  mean {loss} {fit.training_loss:.6g}",
        f"  solver {fit.solver}: {fit.n_iter} iterations, relative gap to the optimum {fit.gap:.0e}",
    ]

    shapes = []
    for matrix, proof, binds in zip(certificate.matrices(), certificate.proofs, fit.binding):
        tight = proof.violation > 0 or not proof.target(matrix, polynomial.coefficients).any()
        status = "binds" if binds else "holds with equality" if tight else "does not bind"
        shapes.append((matrix.inequality.source, str(matrix), status))
    lines += ["Shapes, proved on the box", *_columns(shapes)] if shapes else ["No shape"]

    table = [("feature", "lower", "upper")]
    table += [(name, f"{low:.6g}", f"{high:.6g}") for name, low, high in zip(box.labels, box.lower, box.upper)]
    if extrapolation == "shape":
        continuation = predictor.continuation
        beyond = [
            tuple(_beyond(continuation, i, face) for face in pair) for i, pair in enumerate(zip(*continuation.faces))
        ]
        table = [row + more for row, more in zip(table, [("slope below", "slope above"), *beyond])]  # type: ignore[misc]
    lines += [f"Box (extrapolation={extrapolation!r})", *_columns(table)]

    if columns.linear:
        slopes = [(columns.label(i), f"{slope:.6g}") for i, slope in zip(columns.linear, predictor.slopes)]
        lines += ["Linear columns", *_columns(slopes)]
    if columns.fixed:
        effects = [(columns.label(i), _spread(values)) for i, values in zip(columns.fixed, predictor.intercepts)]
        lines += ["Fixed effects", *_columns(effects)]
    return "\n".join(lines)
