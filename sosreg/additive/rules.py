"""What the shapes ask of each column, and which shapes a sum of terms cannot keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosreg.additive.columns.schema import Schema
from sosreg.additive.terms import Term
from sosreg.polynomials import Box
from sosreg.shapes import Decreasing, Increasing, Shape
from sosreg.shapes.inequality import Inequality
from sosreg.shapes.kinds import CurvatureBound, MixedBound, NormBound, SlopeBound

# A shape holds between a column's values too. To pass freely through them all, a polynomial with a shape needs more
# than one degree for each gap.
DEGREES_A_GAP = 3
ORDERS: dict[type[Shape], int] = {Increasing: 1, Decreasing: -1}  # the shapes that can order levels, and their signs


def split_shapes(shapes: Sequence[Shape], schema: Schema) -> tuple[tuple[Shape, ...], dict[int, int]]:
    """The shapes of the numeric columns, and the sign of each ordered column that has one, by position in X."""
    columns, numeric = schema.columns, []
    orders: dict[int, int] = {}
    for shape in shapes:
        for feature, _ in shape.within:
            if columns.locate(feature) in schema.levels:
                raise ValueError(f"{shape!r} has a range for {feature!r}, which holds labels. Drop it from `within`.")
        sign = None if shape.within else ORDERS.get(type(shape))
        positions = [columns.locate(feature) for feature in shape.features]
        labels = [position for position in positions if position in schema.levels]
        if not positions and sign:
            labels = list(schema.ordered)
        for position in labels:
            if sign is None or position not in schema.ordered:
                raise ValueError(
                    f"{shape!r} cannot hold in {columns.label(position)!r}, which holds labels. Those take only "
                    "Increasing or Decreasing, without `within`, and need an order: make the column an ordered "
                    "pandas Categorical or a polars Enum, or convert it to numbers."
                )
            if orders.setdefault(position, sign) != sign:
                raise ValueError(f"{columns.label(position)!r} is both increasing and decreasing. Drop one shape.")
        kept = [feature for feature, position in zip(shape.features, positions) if position not in labels]
        if kept and labels:
            numeric.append(type(shape)(*kept))
        elif kept or (not positions and schema.numeric):
            numeric.append(shape)
        elif not labels:
            raise ValueError(f"{shape!r} needs a numeric column, but all columns of X hold labels.")
    return tuple(numeric), orders


def _require_divisible(inequality: Inequality, log_link: bool) -> None:
    if isinstance(inequality, NormBound):
        raise inequality.refusal("cannot be shared out among the terms of a sum. Use norm=1, or SOSRegressor.")
    if not isinstance(inequality, SlopeBound | MixedBound | CurvatureBound):
        raise inequality.refusal(
            "is not available for a sum of terms, whose shapes are derivatives'. Use SOSRegressor."
        )
    if log_link and isinstance(inequality, CurvatureBound):
        raise inequality.refusal(
            "cannot be shared out among the terms of a sum under a logarithmic link. Drop it, or change `loss`."
        )


@dataclass(frozen=True, eq=False)
class Rules:
    """The shapes, column by column. Columns are given by position in X."""

    schema: Schema
    shapes: tuple[Shape, ...]  # of the polynomial
    orders: dict[int, int]
    slope_signs: dict[int, set[int]]  # 1 for a lower bound on a column's slope, and -1 for an upper one
    curved: frozenset[int]  # the columns with a curvature shape
    # The columns whose shapes depend on their units, or on more than the order of their values. They get no logarithm,
    # and the function cannot just stay flat in them beyond the box.
    metric: frozenset[int]

    @classmethod
    def of(cls, schema: Schema, shapes: tuple[Shape, ...], orders: dict[int, int], box: Box, log_link: bool) -> "Rules":
        """Read the polynomial's shapes on a box in the user's units."""
        slope_signs: dict[int, set[int]] = {}
        curved, metric = set(), set()
        for inequality in (each for shape in shapes for each in shape.inequalities(box)):
            _require_divisible(inequality, log_link)
            positions = [schema.numeric[axis] for axis in inequality.features]
            if isinstance(inequality, SlopeBound):
                slope_signs.setdefault(positions[0], set()).update(inequality.signs())
            if isinstance(inequality, CurvatureBound):
                curved.update(positions)
            if not inequality.is_sign:
                metric.update(positions)
        return cls(schema, shapes, orders, slope_signs, frozenset(curved), frozenset(metric | curved))

    def useful_degree(self, position: int, n_values: int) -> int:
        """The degree beyond which a numeric column with this many distinct values has nothing to gain."""
        if n_values > 2 and (position in self.slope_signs or position in self.curved):
            return DEGREES_A_GAP * (n_values - 1)
        if position in self.curved:
            return 2
        return 1 if position in self.metric else n_values - 1

    def sign_of(self, term: Term) -> int:
        """1 or -1 if a term's slopes by level, or its steps between ordered levels, must have that sign; else 0."""
        if term.kind == "slopes":
            return sum(self.slope_signs.get(term.positions[0], ()))
        return self.orders.get(term.positions[0], 0) if term.kind == "levels" else 0

    def open_pairs(self) -> np.ndarray:
        """For each two columns, whether the shapes allow them to interact."""
        count = self.schema.columns.count
        is_open = np.ones((count, count), dtype=bool)
        is_open[list(self.orders)] = False
        bounded_twice = [position for position, signs in self.slope_signs.items() if len(signs) == 2]
        is_open[np.ix_(bounded_twice, list(self.schema.levels))] = False
        return np.asarray(is_open & is_open.T)
