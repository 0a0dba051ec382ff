"""An estimator's parameters, checked, and their meaning for a particular table."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.polynomials.box import Box, Feature, interval, locate
from sosreg.regression.fitting.losses import LOSSES, Loss, loss_named
from sosreg.regression.tables.table import Columns
from sosreg.shapes import Shape, as_shapes
from sosreg.solvers import SOLVERS

EXTRAPOLATIONS = ("shape", "polynomial", "raise")
NO_ROWS = "No row is left to fit: there are none, or every sample weight is zero."


def penalty(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more; got {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")
    return value


def _fraction(name: str, value: Any) -> float:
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
    return loss_named(name, None if quantile is None else _fraction("quantile", quantile))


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
            as_shapes(estimator.shape),
            estimator.box,
            None if estimator.order is None else whole("order", estimator.order, 0),
            loss,
            _features(estimator.linear),
            _features(estimator.fixed_effects),
            solver,
            None if estimator.tol is None else _fraction("tol", estimator.tol),
            None if estimator.max_iter is None else whole("max_iter", estimator.max_iter, 1),
        )

    @property
    def quantile(self) -> float | None:
        return self.loss.level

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
        position = locate(feature, columns.names, columns.count)
        if position not in columns.polynomial:
            raise ValueError(
                f"Column {feature!r} is in `linear` or `fixed_effects`, so it is outside the polynomial and can have "
                "neither a shape nor a range."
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

    def box_for(self, columns: Columns, extent: np.ndarray) -> Box:
        """The box for rows of positive weight with this extent."""
        ends = extent[:, : len(columns.polynomial)].copy()
        for axis, given in self.given_ranges(columns).items():
            ends[:, axis] = given
        if (ends[0] > ends[1]).any():
            raise ValueError(NO_ROWS)
        box = Box(ends[0], ends[1], self._names(columns))
        if self.box is not None and np.isfinite(extent).all():
            box.require_inside(extent[:, : box.n_features], "Widen `box`, or drop the rows outside it.")
        return box
