"""`SOSRegressor` and `SOSRegressorCV`: one polynomial, linear columns and fixed effects."""

from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from sosreg.inference.smoothing.sample import Index
from sosreg.inference.subjects.curves import Part, joined
from sosreg.inference.subjects.joint_curves import joint_curves
from sosreg.inference.subjects.links import EXPONENTIAL, IDENTITY
from sosreg.inference.subjects.subject import Ordering, Subject, positive_rows, require_inside, smooth_loss
from sosreg.polynomials import Box
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.fitting.level_totals import levels_of
from sosreg.regression.fitting.scales import log_of_y
from sosreg.regression.tables.levels import Level
from sosreg.regression.tables.matching import read_rows
from sosreg.regression.tables.table import Table
from sosreg.shapes import Bounded, Shape, Value, as_shapes


class SinglePolynomial(Subject):
    """The design is the smoother's basis, and then the linear columns, each mapped to [-1, 1]."""

    def __init__(self, estimator: BaseSOSRegressor, X: Any, y: Any, sample_weight: Any) -> None:
        model = estimator._fitted.model
        self._estimator = estimator
        self._predictor = predictor = model.predictor
        self.loss = smooth_loss(model.diagnostics.fitted_loss)
        self.columns, self.box, self.shapes = predictor.columns, predictor.box, predictor.shapes
        self.features, self.numeric = self.columns.polynomial, self.columns.numeric
        logarithms = predictor.logarithms
        self.link = self.gradient_link = EXPONENTIAL if logarithms.log_y else IDENTITY
        self.log_y = logarithms.log_y and not self.loss.log_link

        table = read_rows(estimator, self.columns, X).with_targets(y, sample_weight)
        self.n_given, self.kept = len(table), positive_rows(table.weights)
        self.rows = table = table.weighty()
        self.weights = table.weights
        extent = self._extent_in_box(table)
        y = np.asarray(table.y, dtype=float)
        self.y = log_of_y(y) if self.log_y else y
        self.loss.check(self.y)
        self.levels = levels_of(table)
        self._factors = table.factors

        n = len(self.features)
        box = logarithms.box(Box(extent[0, :n], extent[1, :n], self.box.names))
        self.families, self.blocks = joint_curves(table.numbers[:n], box, logarithms, predictor.polynomial.degree)
        self._ranges = Box(*extent)
        self._first_linear = self.families[-1].stop
        self.size = self._first_linear + len(self.columns.linear)

    def _extent_in_box(self, table: Table) -> np.ndarray:
        extent, n = table.extent(), len(self.features)
        extent[:, :n] = require_inside(self.box, extent[:, :n])
        return extent

    def read(self, X: Any) -> Table:
        table = read_rows(self._estimator, self.columns, X)
        self._extent_in_box(table)
        return table

    def numbers(self, rows: Table, index: Index) -> np.ndarray:
        return np.array([column[index] for column in rows.numbers], dtype=float).T

    def design(self, rows: Table, index: Index) -> np.ndarray:
        numbers, n = self.numbers(rows, index), len(self.features)
        design = self.curve_design(numbers[:, :n])
        design[:, self._first_linear :] = self._ranges.to_unit(numbers)[:, n:]
        return design

    def slopes(self, rows: Table, design: np.ndarray, numbers: np.ndarray, k: int) -> Part:
        n = len(self.features)
        if k < n:
            return joined(curves.slopes(design, numbers[:, :n], k) for curves in self.families)
        column = self._first_linear + k - n
        return Part(np.array([column]), np.full((len(rows), 1), 1 / self._ranges.scale[k]))

    def places(self, rows: Table) -> np.ndarray:
        places = np.empty((len(rows), len(self._factors)), dtype=int)
        for i, (factor, known) in enumerate(zip(rows.factors, self._place_of)):
            if unseen := [level for level in factor.levels if level not in known]:
                raise ValueError(
                    f"Column {self.columns.label(self.columns.fixed[i])!r} has levels that the rows given to Inference "
                    f"lack, such as {unseen[:5]}. Drop the rows of those levels."
                )
            places[:, i] = np.array([known[level] for level in factor.levels])[factor.codes]
        return places

    @cached_property
    def _place_of(self) -> list[dict[Level, int]]:
        places = count()
        return [{level: next(places) for level in factor.levels} for factor in self._factors]

    def fitted_eta(self, rows: Table) -> np.ndarray:
        return self._predictor.linear_predictor(rows, "shape")

    def fitted_values(self, rows: Table) -> np.ndarray:
        return self._predictor.evaluate(rows, 0, "shape")

    def fitted_gradient(self, rows: Table) -> np.ndarray:
        return self._predictor.evaluate(rows, 1, "shape")

    def claims(self, shape: Any) -> tuple[tuple[Shape, ...], list[Ordering]]:
        if shape is None:
            return self.shapes, []
        shapes = as_shapes(shape)
        about_values = [each for each in shapes if isinstance(each, Bounded | Value)]
        if about_values and (self.columns.linear or self.columns.fixed):
            raise ValueError(
                f"{about_values[0]!r} has no meaning once `linear` or `fixed_effects` add to the function."
            )
        return self.renamed(shapes, self.columns), []
