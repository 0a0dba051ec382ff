"""Curves of equal output in the plane of two features."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sosreg.plotting.canvas import BOX, DATA, FIT, panels
from sosreg.plotting.projection import coordinates, grid, typical_row, window
from sosreg.polynomials import Box
from sosreg.polynomials.box import Feature
from sosreg.production.section import Section, column_labels, polynomial_columns

GRID_SIDE = 100  # smooth at the size of a page


class IsoquantDisplay:
    """Level curves of a fit in two features, with the data and the box. Build it with `from_estimator`.

    Attributes
    ----------
    x, y, values : ndarray of shape (100, 100)
        The grid, and the fit on it.
    box : Box
        The model's box in the two features.
    points : ndarray of shape (n_rows, 2)
    contours_ : matplotlib ContourSet
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, values: np.ndarray, box: Box, points: np.ndarray) -> None:
        self.x, self.y, self.values, self.box, self.points = x, y, values, box, points

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,
        *,
        features: Iterable[Feature] | None = None,
        at: Mapping[Feature, Any] | None = None,
        margin: float = 0.05,
        ax: Any = None,
        **contour: Any,
    ) -> "IsoquantDisplay":
        """Draw the isoquants of two features, with the other columns held fixed.

        Parameters
        ----------
        model : fitted SOSRegressor or SOSRegressorCV
        X : array-like or data frame of shape (n_rows, n_features)
            Its rows are drawn as dots: curves far from them rest on the shape, not on data.
        features : two column names or positions, optional
            They may be left out if the polynomial has just two.
        at, margin
            As in `SliceDisplay.from_estimator`.
        ax : matplotlib Axes, optional
        **contour
            Passed to `Axes.contour`, such as `levels`.

        Returns
        -------
        IsoquantDisplay
        """
        columns = polynomial_columns(model, features)
        labels = [column_labels(model)[i] for i in columns]
        if len(columns) != 2:
            raise ValueError(f"Isoquants need two features; got {labels}. Choose them with features=[first, second].")
        section, points = Section(model, columns, typical_row(model, X, at)), coordinates(X, columns)
        nodes = grid(window(section, points, margin), GRID_SIDE)
        x, y, values = np.reshape([*nodes.T, section(nodes)], (3, GRID_SIDE, GRID_SIDE))
        return cls(x, y, values, Box(section.box.lower, section.box.upper, labels), points).plot(ax, **contour)

    def plot(self, ax: Any = None, **contour: Any) -> "IsoquantDisplay":
        """Draw the isoquants again, on new axes or on `ax`."""
        (self.ax_,) = panels(ax, 1, size=(5.0, 4.0))
        (left, bottom), (right, top) = self.box.lower, self.box.upper
        self.ax_.fill_between([left, right], bottom, top, **BOX)
        self.ax_.scatter(*self.points.T, **DATA)
        style = {"levels": 8} | ({} if "cmap" in contour else {"colors": FIT["color"]}) | contour
        self.contours_ = self.ax_.contour(self.x, self.y, self.values, **style)
        self.ax_.clabel(self.contours_, fontsize="small")
        self.ax_.set(xlabel=self.box.labels[0], ylabel=self.box.labels[1])
        self.ax_.locator_params(nbins=5)
        self.figure_ = self.ax_.figure
        return self
