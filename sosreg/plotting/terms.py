"""The terms of an additive model, one to a panel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sosreg.additive.columns.coding import Coding
from sosreg.additive.estimators.base import BaseSOSAdditive
from sosreg.additive.terms import Term
from sosreg.plotting.canvas import BAND, FIT, panels, plain, scale_axis
from sosreg.plotting.projection import shown_rows

MOST_PANELS = 12
CURVE_POINTS = 120
MOST_TICKS = 20  # levels along an axis, the heaviest ones
MOST_LINES = 6  # levels that get a line each
HELD_AT = np.array([0.1, 0.5, 0.9])  # where an interaction's other numeric columns are held: quantiles, or of the range
RUG = {"color": "0.35", "alpha": 0.3, "marker": "|", "linestyle": ""}


@dataclass(frozen=True)
class Line:
    """A term along its first column. `label` says where its other columns are held."""

    label: str
    values: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None


@dataclass(frozen=True)
class TermPanel:
    term: str
    feature: str
    x: np.ndarray  # numbers, or the names of levels
    lines: list[Line]
    rug: np.ndarray | None = None  # the column's values in some rows
    offset: float | None = None  # if the model takes the column as log(x + offset)


class _Probe:
    """Rows that vary a term's columns. The others stay at any value, since the term does not depend on them."""

    def __init__(self, coding: Coding, seen: Sequence[np.ndarray] | None) -> None:
        self.coding, self.schema, self.seen = coding, coding.schema, seen

    def numbers(self, position: int) -> np.ndarray | None:
        """A numeric column's values in the given rows, inside the box."""
        if self.seen is None or position not in self.coding.axes:
            return None
        values = np.asarray(self.seen[position], dtype=float)[:, None]
        inside = values[self.coding.coordinates.box.select([self.coding.axes[position]]).contains(values), 0]
        return inside if len(inside) else None

    def _across(self, position: int, shares: np.ndarray) -> np.ndarray:
        """Values at these shares of the polynomial's range."""
        coordinates = self.coding.coordinates
        u = coordinates.polynomial_box.from_unit(2 * shares[:, None] - 1)
        return coordinates.box.clip(coordinates.logarithms.from_logs(u))[:, self.coding.axes[position]]

    def _heaviest(self, position: int, count: int) -> list[Any]:
        places = np.sort(np.argsort(-self.coding.level_shares[position], kind="stable")[:count])
        return [self.schema.levels[position][place] for place in places]

    def along(self, term: Term) -> list[Any]:
        """The values of the term's first column."""
        position = term.positions[0]
        if term.kind == "missing":
            return [self._any_value(position), None]
        if position in self.schema.levels:
            return self._heaviest(position, MOST_TICKS)
        return list(self._across(position, np.linspace(0, 1, CURVE_POINTS)))

    def held(self, position: int) -> list[Any]:
        """The values of one of its other columns."""
        if position in self.schema.levels:
            return self._heaviest(position, MOST_LINES)
        if self.coding.degrees[self.coding.axes[position]] == 1:
            return list(self._across(position, np.array([0.0, 1.0])))
        numbers = self.numbers(position)
        return list(self._across(position, HELD_AT) if numbers is None else np.unique(np.quantile(numbers, HELD_AT)))

    def _any_value(self, position: int) -> Any:
        if position in self.schema.levels:
            return next(iter(self._heaviest(position, 1)), None)
        return self.coding.coordinates.medians[self.coding.axes[position]]

    def rows(self, given: dict[int, Any], count: int) -> Any:
        """A table as `predict` takes it, with these values (one, or `count`) by position."""
        columns = self.schema.columns
        table = np.empty((count, columns.count), dtype=object)
        for position in range(columns.count):
            table[:, position] = given[position] if position in given else self._any_value(position)
        return pd.DataFrame(table, columns=columns.names) if columns.names else table


def _panel(model: BaseSOSAdditive, probe: _Probe, term: Term, inference: Any, level: float) -> TermPanel:
    first, *others = term.positions
    along, label, lines = probe.along(term), probe.schema.columns.label, []
    for held in product(*map(probe.held, others)):
        rows = probe.rows({first: along} | dict(zip(others, held)), len(along))
        band = None if inference is None else inference.term_interval(term.name, rows, level)
        shown = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in held]
        words = ", ".join(f"{label(position)} = {value}" for position, value in zip(others, shown))
        lines.append(Line(words, model.contributions(rows)[term.name].to_numpy(), band))
    if term.kind == "missing":
        return TermPanel(term.name, label(first), np.array(["present", "missing"]), lines)
    if first in probe.schema.levels:
        return TermPanel(term.name, label(first), np.array(along, dtype=str), lines)
    offset = model.logarithms_.offsets.get(probe.coding.axes[first])
    return TermPanel(term.name, label(first), np.array(along), lines, probe.numbers(first), offset)


def _chosen(model: BaseSOSAdditive, names: Iterable[Term | str] | None) -> list[Term]:
    by_name = {term.name: term for term in model.terms_}
    if names is None:
        importances = model.importances_
        names = sorted(importances, key=importances.__getitem__, reverse=True)[:MOST_PANELS]
    wanted = [str(names)] if isinstance(names, Term | str) else list(map(str, names))
    if not wanted or not set(wanted) <= set(by_name):
        raise ValueError(f"`terms` must list some of the model's terms, {list(by_name)}; got {wanted}.")
    return [by_name[name] for name in wanted]


class TermsDisplay:
    """What each term of an additive model contributes. Build it with `from_estimator`.

    Attributes
    ----------
    panels : list
        For each panel its `term`, the `feature` along its axis, that feature's values `x`, and its `lines`, each with
        a `label`, its `values` and perhaps a `band`.
    axes_ : ndarray of matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, panels: list[TermPanel], scale: str = "units of y") -> None:
        self.panels, self.scale = panels, scale

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any = None,
        *,
        terms: Iterable[Term | str] | None = None,
        inference: Any = None,
        level: float = 0.95,
        ax: Any = None,
    ) -> "TermsDisplay":
        """Draw each term along its first column, on one vertical scale.

        An interaction gets a line for each of a few values of its other columns. A column of labels shows its 20
        most frequent levels.

        Parameters
        ----------
        model : fitted SOSAdditiveRegressor or SOSAdditiveClassifier
        X : array-like or data frame of shape (n_rows, n_features), optional
            Its values are marked along the axes, and its quantiles say where an interaction's columns are held.
        terms : list of terms or their names, optional
            By default, the 12 most important.
        inference : Inference, optional
            Of the same model. It adds pointwise bands.
        level : float, default=0.95
            The bands' coverage.
        ax : matplotlib Axes or a sequence of them, optional

        Returns
        -------
        TermsDisplay
        """
        if not isinstance(model, BaseSOSAdditive):
            raise ValueError(
                f"TermsDisplay needs an additive estimator; for a {type(model).__name__}, use SliceDisplay."
            )
        if inference is not None and inference.model is not model:
            raise ValueError("`inference` belongs to another model. Build it from this one.")
        seen = None if X is None else model._read(X).take(shown_rows(len(X))).columns
        probe = _Probe(model._fitted.predictor.coding, seen)
        found = [_panel(model, probe, term, inference, level) for term in _chosen(model, terms)]
        return cls(found, model._scale).plot(ax)

    def plot(self, ax: Any = None) -> "TermsDisplay":
        """Draw the terms again, on new axes or on `ax`."""
        self.axes_ = panels(ax, len(self.panels))
        for axes, panel in zip(self.axes_, self.panels):
            _draw(axes, panel)
        self.axes_[0].set_ylabel(plain(f"contribution, in {self.scale}"))
        self.figure_ = self.axes_[0].figure
        return self


def _draw(axes: Any, panel: TermPanel) -> None:
    has_levels = panel.x.dtype.kind == "U"
    x = np.arange(len(panel.x)) if has_levels else panel.x
    axes.axhline(0, color="0.8", linewidth=0.8)
    for k, line in enumerate(panel.lines):
        color = f"C{k}"
        style = FIT | {"color": color, "label": plain(line.label)}
        if has_levels:
            axes.plot(x, line.values, **style, marker="o", linestyle="")
        else:
            axes.plot(x, line.values, **style)
        if line.band is not None and has_levels:
            axes.vlines(x, *line.band, color=color, alpha=0.5)
        elif line.band is not None:
            axes.fill_between(x, *line.band, **BAND | {"color": color})
    if has_levels:
        axes.set_xticks(x, [plain(name) for name in panel.x], rotation=45, horizontalalignment="right")
        axes.set_xlim(-0.5, len(x) - 0.5)
    else:
        scale_axis(axes, "x", panel.offset, panel.x)
    if panel.rug is not None:
        axes.plot(panel.rug, np.full(len(panel.rug), 0.02), transform=axes.get_xaxis_transform(), **RUG)
    if panel.feature != panel.term:
        axes.set_xlabel(plain(panel.feature))
    axes.set_title(plain(panel.term), fontsize="medium")
    if len(panel.lines) > 1:
        axes.legend(frameon=False, fontsize="small")
