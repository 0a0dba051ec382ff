"""Curves of equal output in the plane of two features."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sosreg.plotting.canvas import BOX, DATA, draw_legend, panels, plain, scale_axis, unused_color, unused_label
from sosreg.plotting.projection import coordinates, grid, typical_row, window
from sosreg.polynomials import Box, Logarithms
from sosreg.polynomials.box import Feature
from sosreg.polynomials.logarithms import LEVELS
from sosreg.sections import Fitted, Section

GRID_SIDE = 100  # smooth at the size of a page
ROWS_BELOW = np.linspace(0.05, 0.95, 7)  # the shares of the rows that lie under the default isoquants


class IsoquantDisplay:
    """Level curves of a fit in two features, with the data and the box. Build it with `from_estimator`.

    Attributes
    ----------
    x, y, values : ndarray of shape (100, 100)
        The grid, and the fit on it.
    box : Box
        The model's box in the two features.
    points : ndarray of shape (n_rows, 2)
    levels : ndarray
        The outputs whose curves are drawn by default.
    contours_ : matplotlib ContourSet
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        values: np.ndarray,
        box: Box,
        points: np.ndarray,
        *,
        levels: np.ndarray | None = None,
        logarithms: Logarithms = LEVELS,
    ) -> None:
        self.x = x
        self.y = y
        self.values = values
        self.box = box
        self.points = points
        self.levels = _round_levels(values) if levels is None else levels
        self.logarithms = logarithms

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

        By default they pass among the rows, with about as many rows between any two. A feature that the model takes
        in logarithms gets a logarithmic axis.

        Parameters
        ----------
        model : fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or CobbDouglas
        X : array-like or data frame of shape (n_rows, n_features)
            Its rows are drawn as dots: curves far from them rest on the shape, not on data.
        features : two column names or positions, optional
            They may be left out if the polynomial has just two.
        at, margin
            As in `SliceDisplay.from_estimator`.
        ax : matplotlib Axes, optional
            On axes that show another fit, this one gets the next colour, and a legend tells them apart.
        **contour
            Passed to `Axes.contour`, such as `levels`; but `label` names the fit in the legend.

        Returns
        -------
        IsoquantDisplay
        """
        fitted = Fitted.of(model).require_single()
        positions = fitted.choose(features)
        if len(positions) != 2:
            raise ValueError(
                f"Isoquants need two features; got {fitted.labels(positions)}. Choose them with "
                "features=[first, second]."
            )
        section = Section(fitted, positions, typical_row(fitted, X, at))
        points = coordinates(X, positions)
        points = points[~np.isnan(points).any(axis=1)]
        drawn = window(section, points, margin)
        nodes = grid(drawn, section.logarithms, GRID_SIDE)
        x, y, values = np.reshape([*nodes.T, section(nodes)], (3, GRID_SIDE, GRID_SIDE))
        at_rows = section(drawn.clip(points))
        levels = _round_levels(at_rows if np.ptp(at_rows) else values)
        return cls(x, y, values, section.box, points, levels=levels, logarithms=section.logarithms).plot(ax, **contour)

    def plot(self, ax: Any = None, **contour: Any) -> "IsoquantDisplay":
        """Draw the isoquants again, on new axes or on `ax`."""
        (self.ax_,) = panels(ax, 1, size=(5.0, 4.0))
        is_overlaid = self.ax_.has_data()
        if not is_overlaid:
            self._set_up()
        self.ax_.scatter(*self.points.T, **DATA)

        label = contour.pop("label", None)
        style: dict[str, Any] = {"levels": self.levels}
        if "cmap" not in contour:
            style["colors"] = unused_color(self.ax_)
        self.contours_ = self.ax_.contour(self.x, self.y, self.values, **style | contour)
        self.ax_.clabel(self.contours_, fontsize="small", fmt="%.10g")
        # Contours have no entry of their own in a legend, so an empty line stands for them.
        colors = self.contours_.get_edgecolor()
        self.ax_.plot([], [], color=colors[len(colors) // 2], label=label or unused_label(self.ax_, "fit"))
        if is_overlaid or label:
            draw_legend(self.ax_)
        self.figure_ = self.ax_.figure
        return self

    def _set_up(self) -> None:
        offsets = self.logarithms.offsets
        scale_axis(self.ax_, "x", offsets.get(0), self.x)
        scale_axis(self.ax_, "y", offsets.get(1), self.y)
        (left, bottom), (right, top) = self.box.lower, self.box.upper
        self.ax_.fill_between([left, right], bottom, top, **BOX)
        self.ax_.set(xlabel=plain(self.box.labels[0]), ylabel=plain(self.box.labels[1]))


def _round_levels(outputs: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of the outputs, each rounded by a small part of the distance to its neighbour."""
    levels = np.unique(np.quantile(outputs, ROWS_BELOW))
    if len(levels) == 1:
        return levels
    gaps = np.diff(levels)
    nearest = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
    digits = -np.floor(np.log10(nearest / 5)).astype(int)
    return np.unique([np.round(level, places) for level, places in zip(levels, digits)])
