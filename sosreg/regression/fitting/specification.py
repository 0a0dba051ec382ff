"""An estimator's parameters, checked, and their meaning for a particular table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.polynomials import LEVELS, Logarithms
from sosreg.polynomials.box import Box, Feature, interval
from sosreg.regression.fitting.losses import LOSSES, Loss, loss_named
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.scales import LogX, in_logarithms, log_of_y, read_log_x, read_log_y, require_logarithms
from sosreg.regression.function.continuation import EXTRAPOLATIONS
from sosreg.regression.tables.table import Columns, Table
from sosreg.shapes import Shape, Value, as_shapes
from sosreg.solvers import SOLVERS

NO_ROWS = "No row is left to fit: there are none, or every sample weight is zero."
SLIGHT = 1e-2  # of half the box; a row further out than this is outside, whatever rounding put it there


def penalty(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more; got {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")
    return value


def fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number strictly between 0 and 1; got {value!r}.")
    return float(value)


def read_loss(name: Any, quantile: Any) -> Loss:
    """The loss that the parameters `loss` and `quantile` ask for."""
    kind = LOSSES[one_of("loss", name, tuple(LOSSES))]
    if kind.takes_quantile and quantile is None:
        raise ValueError(f"loss={name!r} needs `quantile`, a number strictly between 0 and 1.")
    if quantile is not None and not kind.takes_quantile:
        takers = [each.name for each in LOSSES.values() if each.takes_quantile]
        raise ValueError(f"`quantile` is for {takers} and no other loss; got loss={name!r} and quantile={quantile!r}.")
    return loss_named(name, None if quantile is None else fraction("quantile", quantile))


def _features(given: Any) -> tuple[Feature, ...]:
    return () if given is None else (given,) if np.isscalar(given) else tuple(given)  # type: ignore[return-value]


@dataclass(frozen=True)
class Specification:
    """Everything about a fit but its degree and penalty."""

    shapes: tuple[Shape, ...]
    box: Any
    order: int | None
    loss: Loss
    linear: tuple[Feature, ...]
    fixed_effects: tuple[Feature, ...]
    solver: str
    tol: float | None
    max_iter: int | None
    log_x: LogX = False
    log_y: bool = False  # whether the loss is taken in log y

    @classmethod
    def of(cls, estimator: Any) -> "Specification":
        loss = read_loss(estimator.loss, estimator.quantile)
        solver = one_of("solver", estimator.solver, SOLVERS)
        one_of("extrapolation", estimator.extrapolation, EXTRAPOLATIONS)
        if solver == "splitting" and loss.has_row_slacks:
            raise ValueError(f"solver='splitting' cannot handle loss={loss.name!r}; use 'auto'.")
        if not (estimator.box is None or isinstance(estimator.box, Box | Mapping)):
            raise ValueError(f"box must be a Box or {{feature: (low, high)}}; got {estimator.box!r}.")
        return cls(
            shapes=as_shapes(estimator.shape),
            box=estimator.box,
            order=None if estimator.order is None else whole("order", estimator.order, 0),
            loss=loss,
            linear=_features(estimator.linear),
            fixed_effects=_features(estimator.fixed_effects),
            solver=solver,
            tol=None if estimator.tol is None else fraction("tol", estimator.tol),
            max_iter=None if estimator.max_iter is None else whole("max_iter", estimator.max_iter, 1),
            log_x=read_log_x(getattr(estimator, "log_x", False)),
            # A logarithmic link already makes the polynomial the logarithm of the prediction.
            log_y=read_log_y(getattr(estimator, "log_y", False)) and not loss.log_link,
        )

    def _names(self, columns: Columns) -> tuple[str, ...] | None:
        """The names of the polynomial's features. Unnamed ones keep their numbers in X."""
        if not columns.names and isinstance(self.box, Box) and self.box.names:
            return self.box.names
        moved = columns.polynomial != tuple(range(len(columns.polynomial)))
        return tuple(map(columns.label, columns.polynomial)) if columns.names or moved else None

    def _axis(self, feature: Feature, columns: Columns) -> int:
        """A feature's position in the polynomial."""
        if isinstance(feature, str) and not columns.names and isinstance(self.box, Box) and self.box.names:
            return self.box.index(feature)
        position = columns.locate(feature)
        if position not in columns.polynomial:
            raise ValueError(
                f"Column {feature!r} is in `linear` or `fixed_effects`, so it is outside the polynomial and can have "
                "no shape, range or logarithm."
            )
        return columns.polynomial.index(position)

    def shapes_for(self, columns: Columns) -> tuple[Shape, ...]:
        """The shapes, with their features as the polynomial's box knows them."""
        names = self._names(columns)

        def rename(feature: Feature) -> Feature:
            axis = self._axis(feature, columns)
            return names[axis] if names else axis

        return tuple(shape.renamed(rename) for shape in self.shapes)

    def given_ranges(self, columns: Columns) -> dict[int, tuple[float, float]]:
        """The ranges that `box` gives, by position in the polynomial."""
        if not isinstance(self.box, Box):
            return {self._axis(each, columns): interval(each, ends) for each, ends in (self.box or {}).items()}
        box, count = self.box, len(columns.polynomial)
        if box.n_features != count:
            raise ValueError(f"The box has {box.n_features} features, but the polynomial has {count}.")
        axes = [self._axis(name, columns) for name in box.names] if box.names else range(count)
        return dict(zip(axes, zip(box.lower, box.upper)))

    def logarithms_for(self, columns: Columns) -> Logarithms:
        """The logged features by position in the polynomial, and whether the prediction is an exponential."""
        if isinstance(self.log_x, bool):
            offsets = dict.fromkeys(range(len(columns.polynomial)), 0.0) if self.log_x else {}
        else:
            offsets = {self._axis(feature, columns): offset for feature, offset in self.log_x}
            if len(offsets) < len(self.log_x):
                raise ValueError(f"A feature is listed twice in log_x: {[feature for feature, _ in self.log_x]}.")
        return Logarithms(offsets, self.log_y or self.loss.log_link)

    def box_for(self, columns: Columns, extent: np.ndarray) -> Box:
        """The box, in the user's units, for rows of positive weight with this extent."""
        extent = extent[:, : len(columns.polynomial)]
        lower, upper = self.with_stated_values(columns, extent)
        for axis, ends in self.given_ranges(columns).items():
            lower[axis], upper[axis] = ends
        if (lower > upper).any():
            raise ValueError(NO_ROWS)

        box = Box(lower, upper, self._names(columns))
        if self.box is not None and np.isfinite(extent).all():
            box.require_inside(_without_rounding(extent, box), "Widen `box`, or drop the rows outside it.")
        require_logarithms(box, self.logarithms_for(columns), [columns.key(i) for i in columns.polynomial])
        return box

    def with_stated_values(self, columns: Columns, extent: np.ndarray, logarithms: Logarithms = LEVELS) -> np.ndarray:
        """The extent, grown to hold the point of each `Value`. `logarithms` are those already taken in it."""
        grown = extent[:, : len(columns.polynomial)].copy()
        points = [shape.at for shape in self.shapes if isinstance(shape, Value)]
        for feature, number in chain.from_iterable(points):
            axis = self._axis(feature, columns)
            if axis in logarithms.offsets:
                number = np.log(number + logarithms.offsets[axis])
            grown[0, axis] = min(grown[0, axis], number)
            grown[1, axis] = max(grown[1, axis], number)
        return grown

    def targets(self, table: Table) -> np.ndarray:
        """y as the loss sees it."""
        assert table.y is not None
        return log_of_y(table.y) if self.log_y else np.asarray(table.y, dtype=float)

    def scaled(self, columns: Columns, table: Table) -> Table:
        """The rows with the features as the polynomial sees them, and y as the loss does."""
        return in_logarithms(table, self.logarithms_for(columns), self.log_y)

    def summarise(self, columns: Columns, table: Table, box: Box, degree: int) -> RowSummary:
        """The summary of one or more rows of positive weight. They and the box are in the user's units."""
        if table.gradients is not None and self.loss.needs_rows:
            raise ValueError(f"`gradients` are fitted by least squares, not with loss={self.loss.name!r}.")
        rows = self.scaled(columns, table)
        if self.loss.needs_rows:
            y = np.asarray(rows.y, dtype=float)
            self.loss.check(y)
            rows = replace(rows, y=self.loss.start(y, rows.weights))
        summary = RowSummary.of(rows, box, degree, self.logarithms_for(columns))
        # A stated value holds the fit as a row does, and the fit must be free to bend on its way there.
        return replace(summary, extent=self.with_stated_values(columns, summary.extent, summary.logarithms))


def _without_rounding(extent: np.ndarray, box: Box) -> np.ndarray:
    """The extent, with the box's own end wherever it holds that end rounded to a shorter float."""
    ends = np.array([box.lower, box.upper])
    with np.errstate(over="ignore"):
        is_rounded = (extent == ends.astype(np.float32)) | (extent == ends.astype(np.float16))
    is_slight = np.abs(extent - ends) <= SLIGHT * box.scale
    return np.where(is_rounded & is_slight, ends, extent)
