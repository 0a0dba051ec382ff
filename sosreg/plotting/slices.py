"""The fit along one feature at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosreg.plotting.canvas import (
    BAND,
    BOX,
    DATA,
    FIT,
    draw_legend,
    panels,
    plain,
    scale_axis,
    unused_color,
    unused_label,
)
from sosreg.plotting.projection import coordinates, grid, shown_rows, typical_row, window
from sosreg.polynomials.box import Feature
from sosreg.regression.estimators.quantiles import NonCrossingQuantiles
from sosreg.regression.tables.numbers import read_vector
from sosreg.sections import Fitted, Section

CURVE_POINTS = 200  # smooth at the size of a page


@dataclass(frozen=True)
class Slice:
    """One panel. `proved` is the box's range, and `offset` that of the feature's logarithm, if it has one."""

    feature: str
    proved: tuple[float, float]
    curve: np.ndarray  # rows (x, y), with one y for each quantile
    data: np.ndarray | None  # rows (x, y)
    band: np.ndarray | None = None  # rows (x, lower, upper)
    offset: float | None = None


class SliceDisplay:
    """Slices through a fit, with the data and the box. Build it with `from_estimator`.

    Attributes
    ----------
    slices : list
        For each panel its `feature`, the box's range `proved`, and the rows (x, y) of its `curve` and `data`.
        The curve has one y for each of several quantiles. The `band` has rows (x, lower, upper).
    axes_ : ndarray of matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(
        self,
        slices: list[Slice],
        target: str = "y",
        *,
        log_y: bool = False,
        quantiles: Sequence[float] = (),
        band_label: str = "band",
    ) -> None:
        self.slices = slices
        self.target = target
        self.log_y = log_y
        self.quantiles = quantiles
        self.band_label = band_label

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
        inference: Any = None,
        level: float = 0.95,
        simultaneous: bool = False,
        ax: Any = None,
        **line: Any,
    ) -> "SliceDisplay":
        """Draw the fit along each feature, with the other columns held fixed.

        The box is shaded, and the continuation beyond it is dashed. Each row is drawn at its residual's distance
        from the curve, which takes out the effect of the other columns. Past 2,000 rows, a sample is drawn.
        What the model takes in logarithms gets a logarithmic axis.

        Parameters
        ----------
        model : fitted SOSRegressor, SOSRegressorCV, NonCrossingQuantiles, SOSAdditiveRegressor or CobbDouglas
        X : array-like or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional
            Without it, no data are drawn.
        features : list of column names or positions, optional
            One panel each; by default, all features of the polynomial.
        at : {column: value}, optional
            Where the other columns are held. The default is each one's median in X, and for a fixed effect the
            level of median intercept.
        margin : float, default=0.15
            How far to draw beyond the box, as a share of its drawn width, where the model answers there.
        inference : Inference, optional
            Of the same model. It adds a confidence band, inside the box.
        level : float, default=0.95
            The band's coverage.
        simultaneous : bool, default=False
            Whether the band is to hold along a whole panel at once, and not only at each point.
        ax : matplotlib Axes or a sequence of them, optional
            On axes that show another fit, this one gets the next colour, and keeps their scales.
        **line
            Passed to `Axes.plot` for the curve, such as `color` or `label`.

        Returns
        -------
        SliceDisplay
        """
        fitted = Fitted.of(model)
        if inference is not None and inference.model is not model:
            raise ValueError("`inference` belongs to another model. Build it from this one.")
        positions = fitted.choose(features)
        held = typical_row(fitted, X, at)
        quantiles = _quantiles(model)
        residuals = None if y is None else _Residuals.of(fitted, X, y, quantiles)

        slices = []
        for position in positions:
            section = Section(fitted, [position], held)
            piece = _slice(section, coordinates(X, [position]), residuals, margin)
            if inference is not None:
                x = grid(section.box, section.logarithms, CURVE_POINTS)
                ends = inference.interval(section.rows(x), level, simultaneous)
                piece = replace(piece, band=np.column_stack([x, *ends]))
            slices.append(piece)

        target = getattr(y, "name", None) or "y"
        has_zeros = residuals is not None and not residuals.values.all()  # as counts under the Poisson loss have
        log_y = fitted.logarithms.log_y and not has_zeros
        band_label = "band" if inference is None else f"{100 * level:g}% {'simultaneous ' if simultaneous else ''}band"
        return cls(slices, str(target), log_y=log_y, quantiles=quantiles, band_label=band_label).plot(ax, **line)

    def plot(self, ax: Any = None, **line: Any) -> "SliceDisplay":
        """Draw the slices again, on new axes or on `ax`."""
        self.axes_ = panels(ax, len(self.slices))
        first = self.axes_[0]
        for axes, piece in zip(self.axes_, self.slices):
            if not axes.has_data():  # a second fit on the same axes would darken the shade
                self._set_up(axes, piece)
            self._draw_slice(axes, piece, line)
        first.set_ylabel(first.get_ylabel() or plain(self.target))
        draw_legend(first)
        self.figure_ = first.figure
        return self

    def _set_up(self, axes: Any, piece: Slice) -> None:
        scale_axis(axes, "x", piece.offset, piece.curve[:, 0])
        if self.log_y:
            heights = [each.curve[:, 1:].ravel() for each in self.slices]
            heights += [each.data[:, 1] for each in self.slices if each.data is not None]
            scale_axis(axes, "y", 0.0, np.concatenate(heights))
        axes.axvspan(*piece.proved, **BOX)
        axes.set_xlabel(plain(piece.feature))

    def _draw_slice(self, axes: Any, piece: Slice, line: dict[str, Any]) -> None:
        from matplotlib.cbook import normalize_kwargs
        from matplotlib.lines import Line2D

        given = normalize_kwargs(line, Line2D)
        if piece.data is not None:
            _draw_dots(axes, piece.data, given.get("color", unused_color(axes)))
        x, *curves = piece.curve.T
        low, high = piece.proved
        for y, label in zip(curves, self._labels(axes, given.pop("label", None))):
            style = FIT | {"color": unused_color(axes)} | given
            axes.plot(x, np.where((low <= x) & (x <= high), y, np.nan), **style, label=label)
            for beyond in x <= low, x >= high:
                axes.plot(x[beyond], y[beyond], **style | {"linestyle": "--"})
            if piece.band is not None:
                axes.fill_between(*piece.band.T, color=style["color"], label=self.band_label, **BAND)

    def _labels(self, axes: Any, label: str | None) -> list[str]:
        """One for each curve."""
        if not self.quantiles:
            return [unused_label(axes, "fit") if label is None else label]
        prefix = "" if label is None else f"{label}, "
        return [unused_label(axes, f"{prefix}quantile {quantile:g}") for quantile in self.quantiles]


@dataclass(frozen=True)
class _Residuals:
    """How far the drawn rows lie from one of the model's curves: as ratios with y in logarithms, else differences."""

    values: np.ndarray
    curve: int
    are_ratios: bool

    @classmethod
    def of(cls, fitted: Fitted, X: Any, y: ArrayLike, quantiles: Sequence[float]) -> "_Residuals":
        if np.shape(y) != (len(X),):
            raise ValueError(f"y needs one value for each of the {len(X)} rows of X; got shape {np.shape(y)}.")
        shown = shown_rows(len(X))
        middle = int(np.argmin(np.abs(np.subtract(quantiles, 0.5)))) if quantiles else 0
        observed = read_vector(y, "y", len(X))[shown]
        predicted = fitted.model.predict(X).reshape(len(X), -1)[shown, middle]
        are_ratios = fitted.logarithms.log_y
        return cls(observed / predicted if are_ratios else observed - predicted, middle, are_ratios)

    def dots(self, section: Section, points: np.ndarray) -> np.ndarray:
        """Rows (x, y) around the section's curve. A row whose x is missing has no place."""
        is_known = ~np.isnan(points[:, 0])
        x, residuals = points[is_known], self.values[is_known]
        heights = section(x).reshape(len(x), -1)[:, self.curve]
        return np.column_stack([x, heights * residuals if self.are_ratios else heights + residuals])


def _quantiles(model: Any) -> list[Any]:
    """The quantile in each column of the model's predictions, if it has several."""
    return [each.quantile for each in model.estimators_] if isinstance(model, NonCrossingQuantiles) else []


def _draw_dots(axes: Any, dots: np.ndarray, color: Any) -> None:
    """Grey dots. Beside other dots they take their own curve's colour, and the same ones are not drawn twice."""
    earlier = [each.get_offsets() for each in axes.collections if each.get_label() == DATA["label"]]
    if not earlier:
        axes.scatter(*dots.T, **DATA)
    elif earlier[0].shape != dots.shape or not np.allclose(earlier[0], dots, atol=0):
        axes.scatter(*dots.T, **DATA | {"color": color, "label": None})


def _slice(section: Section, points: np.ndarray, residuals: _Residuals | None, margin: float) -> Slice:
    proved = float(section.box.lower[0]), float(section.box.upper[0])
    drawn = window(section, points, margin)
    # Some of the rows' own values keep the curve fine where they crowd, on whatever scale the axes have.
    known = np.sort(drawn.clip(points[~np.isnan(points)]))
    among_rows = known[:: 1 + len(known) // CURVE_POINTS]
    x = np.unique(np.concatenate([grid(drawn, section.logarithms, CURVE_POINTS)[:, 0], among_rows, proved]))
    return Slice(
        feature=section.labels[0],
        proved=proved,
        curve=np.column_stack([x, section(x[:, None])]),
        data=None if residuals is None else residuals.dots(section, points),
        offset=section.logarithms.offsets.get(0),
    )
