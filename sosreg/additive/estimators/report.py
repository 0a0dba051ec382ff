"""What `summary()` says of an additive model: as tables, and as text that is laid out from those tables."""

from typing import TYPE_CHECKING

import numpy as np

from sosreg.additive.model import AdditiveModel
from sosreg.additive.predictor import SumOfTerms
from sosreg.additive.terms import Term
from sosreg.regression.estimators.layout import as_lines
from sosreg.regression.estimators.report import shape_table

if TYPE_CHECKING:
    import pandas as pd


def _form(predictor: SumOfTerms, term: Term) -> str:
    coding = predictor.coding
    if term.kind == "missing":
        return f"intercept for {coding.missing_shares[term.positions[0]]:.1%} of the rows"
    if term.kind == "polynomial":
        labels = coding.coordinates.logarithms.labels(coding.coordinates.box)
        return "polynomial in " + ", ".join(labels[coding.axes[position]] for position in term.positions)
    counts = [len(coding.schema.levels[position]) for position in term.positions if position not in coding.axes]
    what = "slopes" if term.kind == "slopes" else "intercepts"
    return f"{what} for {' x '.join(map(str, counts))} levels"


def _terms_table(model: AdditiveModel) -> "pd.DataFrame":
    import pandas as pd

    fit, terms = model.diagnostics, model.predictor.terms
    entries = {
        "term": [term.name for term in terms],
        "importance": fit.importances,
        "degrees_of_freedom": fit.freedoms,
        "alpha": fit.alphas,
        "form": [_form(model.predictor, term) for term in terms],
    }
    return pd.DataFrame(entries).set_index("term").iloc[np.argsort(-fit.importances, kind="stable")]


def _box_table(predictor: SumOfTerms) -> "pd.DataFrame":
    import pandas as pd

    box, rows = predictor.coding.coordinates.box, []
    for position, axis in predictor.coding.axes.items():
        beyond = predictor.continuation.describe(axis) if position in predictor.rules.metric else ("0", "0")
        rows.append((box.labels[axis], box.lower[axis], box.upper[axis], *beyond))
    return pd.DataFrame(rows, columns=["feature", "lower", "upper", "slope_below", "slope_above"]).set_index("feature")


def _shapes_table(model: AdditiveModel) -> "pd.DataFrame":
    table = shape_table(model.proved, model.diagnostics.binding)
    blank = dict.fromkeys(table.columns, "")
    for comparison in model.certificate.comparisons:
        table.loc[len(table)] = blank | {"shape": "by level", "inequality": comparison.claim, "status": "holds"}
    return table


def _levels_table(model: AdditiveModel) -> "pd.DataFrame":
    import pandas as pd

    predictor, rows = model.predictor, []
    for i, table in predictor.tables.items():
        term = predictor.terms[i]
        if term.kind == "levels" and not term.is_interaction:
            levels = predictor.coding.schema.levels[term.positions[0]]
            shares = predictor.coding.level_shares[term.positions[0]]
            rows += [(term.name, *entries) for entries in zip(levels, table, shares)]
    return pd.DataFrame(rows, columns=["column", "level", "intercept", "share"])


def tables(model: AdditiveModel) -> "dict[str, pd.DataFrame]":
    import pandas as pd

    fit = model.diagnostics
    entries = {
        "n_terms": len(model.predictor.terms),
        "n_rows": fit.n_rows,
        "loss": model.loss.label,
        "mean_loss": fit.training_loss,
        "solver": fit.solver,
        "n_iter": fit.n_iter,
        "gap": fit.gap,
    }
    return {
        "fit": pd.DataFrame([entries]),
        "terms": _terms_table(model),
        "shapes": _shapes_table(model),
        "box": _box_table(model.predictor),
        "levels": _levels_table(model),
    }


def describe(model: AdditiveModel, scale: str) -> str:
    """`scale` says what the terms add up to."""
    found = tables(model)
    (fit,) = found["fit"].itertuples()
    terms = found["terms"].drop(columns="alpha")
    terms["importance"] = terms["importance"].map("{:.3g}".format)
    terms["degrees_of_freedom"] = terms["degrees_of_freedom"].map("{:.1f}".format)
    lines = [
        f"Sum of {fit.n_terms} terms, fitted to {fit.n_rows:,} rows",
        f"  mean {fit.loss} {fit.mean_loss:.6g}",
        f"  solver {fit.solver}: {fit.n_iter} iterations, relative gap to the optimum {fit.gap:.0e}",
        f"Terms (importance is the standard deviation over the rows, in {scale})",
        *as_lines(terms),
    ]
    if found["shapes"].empty:
        lines.append("No shape")
    else:
        lines += ["Shapes, proved", *as_lines(found["shapes"], header=False)]
    if not found["box"].empty:
        lines += ["Box", *as_lines(found["box"])]
    return "\n".join(lines)
