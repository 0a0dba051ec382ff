"""The fit along one feature at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.plotting.canvas import BOX, DATA, FIT, panels
from sosreg.plotting.projection import coordinates, grid, shown_rows, typical_row, window
from sosreg.polynomials.box import Feature
from sosreg.production.section import Section, column_labels, polynomial_columns

CURVE_POINTS = 200  # smooth at the size of a page


@dataclass(frozen=True)
class Slice:
    """One panel. `curve` and `data` hold rows (x, y); `proved` is the box's range."""

    feature: str
    proved: tuple[float, float]
    curve: np.ndarray
    data: np.ndarray | None


class SliceDisplay:
    """Slices through a fit, with the data and the box. Build it with `from_estimator`.

    Attributes
    ----------
    slices : list
        For each panel its `feature`, the box's range `proved`, and the rows (x, y) of its `curve` and `data`.
    axes_ : ndarray of matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, slices: list[Slice], target: str = "y") -> None:
        self.slices, self.target = slices, target

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        features: Iterable[Feature] | None = None,
        at: Mapping[Feature, Any] | None = None,
        margin: float = 0.15,
        ax: Any = None,
        **line: Any,
    ) -> "SliceDisplay":
        """Draw the fit along each feature, with the other columns held fixed.

        The box is shaded, and the continuation beyond it is dashed. Each row is drawn at its residual's distance
        from the curve, which takes out the effect of the other columns. Past 2,000 rows, a sample is drawn.

        Parameters
        ----------
        model : fitted SOSRegressor or SOSRegressorCV
        X : array-like or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional
            Without it, no data are drawn.
        features : list of column names or positions, optional
            One panel each; by default, all features of the polynomial.
        at : {column: value}, optional
            Where the other columns are held. The default is each one's median in X, and for a fixed effect the
            level of median intercept.
        margin : float, default=0.15
            How far to draw beyond the box, as a share of its width, where the model answers there.
        ax : matplotlib Axes or a sequence of them, optional
        **line
            Passed to `Axes.plot` for the curve, such as `color` or `label`.

        Returns
        -------
        SliceDisplay
        """
        columns, held = polynomial_columns(model, features), typical_row(model, X, at)
        if y is not None and np.shape(y) != (len(X),):
            raise ValueError(f"y needs one value for each of the {len(X)} rows of X; got shape {np.shape(y)}.")
        residuals = None if y is None else (np.asarray(y, dtype=float) - model.predict(X))[shown_rows(len(X))]
        slices = []
        for i in columns:
            section, points = Section(model, [i], held), coordinates(X, [i])
            proved = float(section.box.lower[0]), float(section.box.upper[0])
            x = np.union1d(grid(window(section, points, margin), CURVE_POINTS), proved)
            data = None if residuals is None else np.column_stack([points, section(points) + residuals])
            slices.append(Slice(column_labels(model)[i], proved, np.column_stack([x, section(x[:, None])]), data))
        return cls(slices, str(getattr(y, "name", None) or "y")).plot(ax, **line)

    def plot(self, ax: Any = None, **line: Any) -> "SliceDisplay":
        """Draw the slices again, on new axes or on `ax`."""
        self.axes_ = panels(ax, len(self.slices))
        for axes, piece in zip(self.axes_, self.slices):
            (x, y), (low, high) = piece.curve.T, piece.proved
            if not axes.has_data():  # a second fit on the same axes would darken the shade
                axes.axvspan(low, high, **BOX)
                axes.set(xlabel=piece.feature)
                axes.locator_params(axis="x", nbins=4)
            if piece.data is not None:
                axes.scatter(*piece.data.T, **DATA)
            style = FIT | {"label": "fit"} | line
            axes.plot(x, np.where((low <= x) & (x <= high), y, np.nan), **style)
            for beyond in x <= low, x >= high:
                axes.plot(x[beyond], y[beyond], **style | {"linestyle": "--", "label": None})
        self.axes_[0].set_ylabel(self.axes_[0].get_ylabel() or self.target)
        self.axes_[0].legend(frameon=False)
        self.figure_ = self.axes_[0].figure
        return self
