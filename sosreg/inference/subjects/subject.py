"""A fitted model with its rows, as inference sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from sosreg.inference.smoothing.posterior import Block
from sosreg.inference.smoothing.sample import Index
from sosreg.inference.subjects.curves import Curves, Part, Quadrature, joined
from sosreg.inference.subjects.links import Link
from sosreg.polynomials import Box
from sosreg.polynomials.basis import Axes
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.regression.fitting.losses import Loss, SmoothLoss
from sosreg.regression.fitting.specification import SLIGHT, Specification
from sosreg.regression.tables.levels import Level
from sosreg.regression.tables.table import Columns
from sosreg.shapes import Inequality, Shape
from sosreg.solvers.levels import Levels

OUTSIDE = "Intervals are given only inside the model's box, where there are rows to judge by. Drop the rows outside it."


class Rows(Protocol):
    """A table as the model reads it."""

    def __len__(self) -> int: ...

    def take(self, rows: Any) -> Self: ...


@dataclass(frozen=True)
class Ordering:
    """The claim that some heights, which are linear in the coefficients, never fall from one level to the next."""

    source: str
    label: str
    levels: list[Level]
    heights: Part


class Subject(ABC):
    """A subclass sets the attributes from the model and the rows of positive weight.

    Attributes
    ----------
    features : tuple of int
        The positions in X of the polynomial's features.
    numeric : tuple of int
        Those, and then the other columns that have a slope.
    box : Box
        The model's, in the user's units.
    link, gradient_link : Link
        From eta to the values that intervals bound, and to the function that the model's `gradient` differentiates.
    loss : SmoothLoss
    rows, y, weights
        The rows, their targets as the loss sees them, and their weights if they have any.
    n_given, kept
        How many rows were given, and which of them these are.
    families : tuple of Curves
        They give the first columns of the design.
    size, blocks
        The design's number of columns, and those that are penalised.
    levels : Levels or None
        The rows' fixed effects.
    """

    columns: Columns
    features: tuple[int, ...]
    numeric: tuple[int, ...]
    box: Box
    shapes: tuple[Shape, ...]
    link: Link
    gradient_link: Link
    log_y: bool = False  # whether the loss is taken in log y
    loss: SmoothLoss
    rows: Rows
    y: np.ndarray
    weights: np.ndarray | None
    n_given: int
    kept: Index
    families: tuple[Curves, ...]
    size: int
    blocks: tuple[Block, ...]
    levels: Levels | None = None

    @abstractmethod
    def read(self, X: Any) -> Any:
        """The rows of X, checked as by `predict`. They must lie in the box."""

    @abstractmethod
    def numbers(self, rows: Any, index: Index) -> np.ndarray:
        """The `numeric` columns in the user's units, of shape (rows, columns)."""

    @abstractmethod
    def design(self, rows: Any, index: Index) -> np.ndarray:
        """The smoother's design, of shape (rows, size)."""

    @abstractmethod
    def slopes(self, rows: Any, design: np.ndarray, numbers: np.ndarray, k: int) -> Part:
        """The derivative of the rows' design in the k-th of the `numeric` columns."""

    @abstractmethod
    def fitted_eta(self, rows: Any) -> np.ndarray:
        """The model's own linear predictor."""

    @abstractmethod
    def fitted_values(self, rows: Any) -> np.ndarray:
        """The model's own predictions; for a classifier, the probabilities of its second class."""

    @abstractmethod
    def fitted_gradient(self, rows: Any) -> np.ndarray:
        """The model's own `gradient`."""

    @abstractmethod
    def claims(self, shape: Any) -> tuple[tuple[Shape, ...], list[Ordering]]:
        """What a `shape` argument says of the polynomial, and of ordered levels. None stands for the model's own."""

    def renamed(self, shapes: tuple[Shape, ...], columns: Columns) -> tuple[Shape, ...]:
        """Shapes of X's columns, with their features as the polynomial's box knows them."""
        return Specification.of(SOSRegressor(shape=shapes, box=self.box)).shapes_for(columns)

    def places(self, rows: Any) -> np.ndarray:
        """The rows' places among the levels of the fixed effects, with a column for each."""
        return np.empty((len(rows), 0), dtype=int)

    def covariates(self, rows: Any) -> np.ndarray:
        """Columns of numbers that the size of the noise may depend on."""
        return self.numbers(rows, slice(None))

    @property
    def curves(self) -> Curves:
        """The plain polynomial, which starts the design with its constant."""
        return self.families[0]

    def curve_design(self, numbers: np.ndarray) -> np.ndarray:
        """A design whose columns after the curves' are left to be filled."""
        design = np.empty((len(numbers), self.size), order="F")
        for curves in self.families:
            curves.fill(design, numbers)
        return design

    def averaged(self, rows: Any, sources: np.ndarray, quadrature: Quadrature, axes: Axes) -> Part:
        """Local averages of the design's derivative in z, each centred at one of the rows, or at none (-1)."""
        return joined(curves.averaged(quadrature, axes) for curves in self.families)

    @cached_property
    def stated(self) -> list[Inequality]:
        """The inequalities of the model's own shapes."""
        return self.inequalities(self.shapes)

    def inequalities(self, shapes: tuple[Shape, ...]) -> list[Inequality]:
        """What each shape asks by itself. None is dropped for another's sake, since that other may be false."""
        logarithms = self.curves.logarithms
        box = logarithms.box(self.box)
        return [each for shape in shapes for each in shape.inequalities(box, logarithms)]


def require_inside(box: Box, extent: np.ndarray) -> np.ndarray:
    """The least and greatest value of each feature, which may pass the box only by single precision's rounding."""
    inside = box.clip(extent)
    rounding = np.minimum(np.finfo(np.float32).eps * (np.abs(extent) + box.scale), SLIGHT * box.scale)
    box.require_inside(np.where(np.abs(extent - inside) <= rounding, inside, extent), OUTSIDE)
    return inside


def smooth_loss(loss: Loss) -> SmoothLoss:
    if not isinstance(loss, SmoothLoss):
        raise ValueError(
            f"Inference needs a loss with a second derivative, and the {loss.label} has none. Fit with the squared "
            "error, loss='huber' or loss='expectile'."
        )
    return loss


def positive_rows(weights: np.ndarray | None) -> Index:
    """The rows of positive weight."""
    if weights is None or weights.all():
        return slice(None)
    if not weights.any():
        raise ValueError("No row is left for inference: every sample weight is zero.")
    return np.flatnonzero(weights)


def at_most(n_rows: int, most: int) -> np.ndarray:
    """All rows, or this many of them. They are always the same ones, and follow no pattern that a panel could share."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))
