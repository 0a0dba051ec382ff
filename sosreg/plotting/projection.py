"""Where a picture cuts through a model, and how far it reaches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sosreg.polynomials import Box
from sosreg.polynomials.box import Feature
from sosreg.production.section import Section, by_position, column, column_labels

MOST_POINTS = 2000  # more dots hide the curve and swell the file


def typical_row(model: Any, X: Any, at: Mapping[Feature, Any] | None) -> dict[int, Any]:
    """Each column's value in `at`, or else its median in X; for a fixed effect, the level of median intercept."""
    model.predict(X[:1])  # the model's own check of the columns
    labels, row = column_labels(model), by_position(model, at)
    for position, intercepts in by_position(model, model.fixed_effects_).items():
        row.setdefault(position, sorted(intercepts, key=intercepts.get)[len(intercepts) // 2])
    return {i: row[i] if i in row else np.median(column(X, i).astype(float)) for i in range(len(labels))}


def shown_rows(n_rows: int) -> np.ndarray:
    """The rows that are drawn: all, or a sample that is the same each time."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_POINTS), replace=False))


def coordinates(X: Any, columns: list[int]) -> np.ndarray:
    """The drawn rows' values in some columns."""
    return np.column_stack([column(X, i)[shown_rows(len(X))] for i in columns]).astype(float)


def window(section: Section, points: np.ndarray, margin: float) -> Box:
    """The box with a margin, stretched to hold the points; the box alone if the model does not answer out there."""
    if not 0 <= margin < np.inf:
        raise ValueError(f"margin must be a share of the box's width, 0 or more; got {margin!r}.")
    box = section.box
    room = margin * (box.upper - box.lower)
    # A quantity that is never negative in the box is not drawn below zero.
    lower = np.maximum(box.lower - room, np.where(box.lower >= 0, 0.0, -np.inf))
    wide = Box(np.minimum(lower, points.min(axis=0)), np.maximum(box.upper + room, points.max(axis=0)), box.names)
    try:
        section(grid(wide, 2))
    except ValueError:
        return box
    return wide


def grid(box: Box, size: int) -> np.ndarray:
    """Evenly spaced points, of shape (size ** n_features, n_features); the first feature varies fastest."""
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*np.linspace(box.lower, box.upper, size).T)])
