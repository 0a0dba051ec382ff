"""What `summary()` says of a model: as tables, and as text that is laid out from those tables."""

from collections.abc import Sequence
from math import isnan, nan
from typing import TYPE_CHECKING

from sosreg.polynomials import Logarithms
from sosreg.regression.estimators.layout import as_lines
from sosreg.regression.fitting.model import Model
from sosreg.regression.function.continuation import CONTINUED
from sosreg.regression.function.predictor import Predictor
from sosreg.shapes import Inequality
from sosreg.sos.certificate import Certificate

if TYPE_CHECKING:
    import pandas as pd

EQUALITY = "holds with equality"


def _table(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def _fit_table(model: Model) -> "pd.DataFrame":
    fit = model.diagnostics
    loss = fit.fitted_loss
    log_y = model.predictor.logarithms.log_y
    entries = {
        "degree": model.predictor.polynomial.degree,
        "n_rows": fit.n_rows,
        "alpha": fit.alpha,
        "polynomial_gives": "log(y)" if log_y else "y",
        "loss": loss.label,
        "measured_in": "log(y)" if log_y and not loss.log_link else "y",  # the loss, and R^2
        "mean_loss": fit.training_loss,
        "r_squared": nan if fit.r_squared is None else fit.r_squared,
        "solver": fit.solver,
        "n_iter": fit.n_iter,
        "gap": fit.gap,
    }
    return _table([list(entries.values())], list(entries))


def shape_table(certificate: Certificate, binding: Sequence[bool]) -> "pd.DataFrame":
    """A row for each bound: the shape that asked for it, its inequality, and whether that binds."""
    rows = []
    for matrix, proof, binds in zip(certificate.matrices(), certificate.proofs, binding):
        inequality = matrix.inequality
        if inequality.is_equation:  # its two bounds are one statement
            if matrix.sign > 0:
                names = ", ".join(inequality.box.labels[feature] for feature in inequality.features)
                rows.append((inequality.source, f"{inequality.quantity(names)} = {inequality.lower:g}", EQUALITY, ""))
            continue
        if binds:
            status = "binds"
        elif proof.violation > 0 or not proof.target(matrix, certificate.polynomial.coefficients).any():
            status = EQUALITY
        else:
            status = "does not bind"
        rows.append((inequality.source, str(matrix), status, _note(inequality, certificate.logarithms)))
    return _table(rows, ["shape", "inequality", "status", "note"])


def _note(inequality: Inequality, logarithms: Logarithms) -> str:
    if not inequality.implied:
        return ""
    if any(logarithms.offsets.get(feature) for feature in inequality.features):
        return "(added for rows outside the box; with an offset, a real restriction)"
    return "(added for rows outside the box)"


def _box_table(predictor: Predictor, extrapolation: str) -> "pd.DataFrame":
    box = predictor.box
    table = _table(list(zip(box.labels, box.lower, box.upper)), ["feature", "lower", "upper"])
    if predictor.logarithms.pairs:
        table["enters_as"] = predictor.logarithms.labels(box)
    if extrapolation in CONTINUED:
        table[["slope_below", "slope_above"]] = predictor.beyond(extrapolation)
    return table.set_index("feature")


def _linear_table(predictor: Predictor) -> "pd.DataFrame":
    labels = map(predictor.columns.label, predictor.columns.linear)
    return _table(list(zip(labels, predictor.slopes)), ["column", "slope"]).set_index("column")


def _effects_table(predictor: Predictor) -> "pd.DataFrame":
    rows = [
        (predictor.columns.label(position), len(intercepts), min(intercepts.values()), max(intercepts.values()))
        for position, intercepts in zip(predictor.columns.fixed, predictor.intercepts)
    ]
    return _table(rows, ["column", "levels", "lowest", "highest"]).set_index("column")


def tables(model: Model, extrapolation: str) -> "dict[str, pd.DataFrame]":
    return {
        "fit": _fit_table(model),
        "shapes": shape_table(model.certificate, model.diagnostics.binding),
        "box": _box_table(model.predictor, extrapolation),
        "linear": _linear_table(model.predictor),
        "fixed_effects": _effects_table(model.predictor),
    }


def _fit_lines(table: "pd.DataFrame") -> list[str]:
    (fit,) = table.itertuples()
    subject = "" if fit.polynomial_gives == "y" else f" for {fit.polynomial_gives}"
    scale = "" if fit.measured_in == "y" else f"in {fit.measured_in}: "
    r_squared = "" if isnan(fit.r_squared) else f", R^2 {fit.r_squared:.4f}"
    return [
        f"Polynomial of degree {fit.degree}{subject}, fitted to {fit.n_rows:,} rows with alpha={fit.alpha:g}",
        f"  {scale}mean {fit.loss} {fit.mean_loss:.6g}{r_squared}",
        f"  solver {fit.solver}: {fit.n_iter} iterations, relative gap to the optimum {fit.gap:.0e}",
    ]


def describe(model: Model, extrapolation: str) -> str:
    found = tables(model, extrapolation)
    lines = _fit_lines(found["fit"])
    if found["shapes"].empty:
        lines.append("No shape")
    else:
        lines += ["Shapes, proved on the box", *as_lines(found["shapes"], header=False)]
    lines += [f"Box (extrapolation={extrapolation!r})", *as_lines(found["box"])]
    if not found["linear"].empty:
        lines += ["Linear columns", *as_lines(found["linear"])]
    if not found["fixed_effects"].empty:
        lines += ["Fixed effects", *as_lines(found["fixed_effects"])]
    return "\n".join(lines)
