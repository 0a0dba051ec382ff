"""Where a picture cuts through a model, and how far it reaches."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from sosreg.polynomials import Box, Logarithms
from sosreg.polynomials.box import Feature
from sosreg.regression.tables.containers import as_table
from sosreg.sections import Fitted, Section, column

MOST_POINTS = 2000  # more dots hide the curve and swell the file


def typical_row(fitted: Fitted, X: Any, at: Mapping[Feature, Any] | None) -> dict[int, Any]:
    """Each column's value in `at`, or else a central one.

    That is its median in X; for a fixed effect, the level of median intercept; for other labels, the most frequent.
    """
    import pandas as pd

    row = fitted.by_position(at)
    _require_columns(fitted, X)
    for position, intercepts in fitted.by_position(getattr(fitted.model, "fixed_effects_", None)).items():
        ranked = sorted(intercepts, key=intercepts.get)
        row.setdefault(position, ranked[len(ranked) // 2])
    for position in set(range(fitted.columns.count)) - set(row):
        values = pd.Series(column(X, position))
        if position in fitted.features or position in fitted.columns.linear:
            row[position] = pd.to_numeric(values).median()
        else:
            row[position] = values.mode(dropna=False).iloc[0]
    return row


def _require_columns(fitted: Fitted, X: Any) -> None:
    table = as_table(X, keep_objects=True)
    fitted.columns.require_same(table)
    if table.shape[1] != fitted.columns.count:
        raise ValueError(f"X has {table.shape[1]} columns, but the model needs {fitted.columns.count}.")


def shown_rows(n_rows: int) -> np.ndarray:
    """The rows that are drawn: all, or a sample that is the same each time."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_POINTS), replace=False))


def coordinates(X: Any, columns: list[int]) -> np.ndarray:
    """The drawn rows' values in some columns."""
    shown = shown_rows(len(X))
    return np.column_stack([column(X, position)[shown] for position in columns]).astype(float)


def window(section: Section, points: np.ndarray, margin: float) -> Box:
    """The box with a margin, stretched to hold the points; the box alone if the model does not answer out there."""
    if not 0 <= margin < np.inf:
        raise ValueError(f"margin must be a share of the box's width, 0 or more; got {margin!r}.")
    box, logarithms = section.box, section.logarithms
    drawn = logarithms.box(box)
    room = margin * (drawn.upper - drawn.lower)
    lower, upper = logarithms.from_logs(np.array([drawn.lower - room, drawn.upper + room]))
    # A quantity that is never negative in the box is not drawn below zero.
    lower = np.where(box.lower >= 0, np.maximum(lower, 0.0), lower)
    held = np.vstack([box.lower, box.upper, points, *([lower, upper] if margin else [])])
    wide = Box(np.nanmin(held, axis=0), np.nanmax(held, axis=0), box.names)
    try:
        section(np.array(list(product(*zip(wide.lower, wide.upper)))))
    except ValueError:
        return box
    return wide


def grid(box: Box, logarithms: Logarithms, size: int) -> np.ndarray:
    """Points evenly spaced as drawn, of shape (size ** n_features, n_features); the first feature varies fastest."""
    drawn = logarithms.box(box)
    sides = box.clip(logarithms.from_logs(np.linspace(drawn.lower, drawn.upper, size)))
    sides[[0, -1]] = box.lower, box.upper  # free of the logarithms' rounding
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*sides.T)])
