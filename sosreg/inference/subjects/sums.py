"""`SOSAdditiveRegressor` and `SOSAdditiveClassifier`: a sum of terms, each with a penalty of its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sosreg.additive.columns.schema import Rows
from sosreg.additive.estimators.base import BaseSOSAdditive
from sosreg.additive.estimators.classifier import SOSAdditiveClassifier
from sosreg.additive.model import AdditiveModel
from sosreg.additive.rules import split_shapes
from sosreg.additive.terms import Term
from sosreg.inference.smoothing.sample import Index
from sosreg.inference.subjects.curves import Curves, Part, Quadrature, joined
from sosreg.inference.subjects.joint_curves import HIGHEST_DEGREE
from sosreg.inference.subjects.links import EXPONENTIAL, IDENTITY, LOGISTIC
from sosreg.inference.subjects.lookups import Lookups
from sosreg.inference.subjects.subject import Ordering, Subject, positive_rows, require_inside
from sosreg.inference.subjects.term_curves import TermCurves, sum_basis
from sosreg.polynomials import Box
from sosreg.polynomials.basis import Axes
from sosreg.polynomials.chebyshev import chunks
from sosreg.regression.tables.numbers import read_vector, read_weights, require_length
from sosreg.shapes import Shape, as_shapes

DEGREES_PER_FREEDOM = 4


class Sum(Subject):
    """The design is the smoother's basis, and then the model's own columns for labels, slopes by level and gaps."""

    rows: Rows

    def __init__(self, estimator: BaseSOSAdditive, X: Any, y: Any, sample_weight: Any) -> None:
        model = estimator._fitted
        self._read, self._predictor, self._coding = estimator._read, model.predictor, model.predictor.coding
        coordinates, schema = self._coding.coordinates, self._coding.schema
        self.loss, self.columns, self.box = model.loss, schema.columns, coordinates.box
        self.shapes, self.terms = model.predictor.rules.shapes, model.predictor.terms
        self.features = self.numeric = schema.numeric
        self.link = self.gradient_link = EXPONENTIAL if self.loss.log_link else IDENTITY

        rows = self._read(X)
        if isinstance(estimator, SOSAdditiveClassifier):
            self.link = LOGISTIC
            y = _is_second_class(y, estimator.classes_, len(rows))
        weights = read_weights(sample_weight, len(rows))
        self.n_given, self.kept = len(rows), positive_rows(weights)
        self.rows = rows.take(self.kept)
        self.weights = None if weights is None else weights[self.kept]
        self.y = np.asarray(read_vector(y, "y", len(rows))[self.kept], dtype=float)
        self.loss.check(self.y)

        extent = self._extent(self.rows)
        self._reach = self._reach_with(extent)
        lower, upper = self.box.clip(require_inside(self._reach, extent))
        groups = [[self._coding.axes[i] for i in term.positions] for term in self.terms if term.kind == "polynomial"]
        basis = sum_basis(
            [self.rows.columns[i] for i in self.features], groups, self._wanted_degrees(model), len(self.rows)
        )
        self.families = (
            Curves(basis, coordinates.logarithms.box(Box(lower, upper, self.box.names)), coordinates.logarithms),
        )
        self._term_curves = TermCurves(self.curves, groups)
        self._lookups = Lookups(self._coding, [term for term in self.terms if term.kind != "polynomial"], basis.size)
        self._fitted_means, self._term_means = model.diagnostics.means, dict[Term, Any]()
        self.size = basis.size + self._lookups.size
        self.blocks = (*self._term_curves.blocks(len(self.rows)), *self._lookups.blocks())

    def _wanted_degrees(self, model: AdditiveModel) -> list[int]:
        """For each feature, the model's degree; or more, if its curve used much of that."""
        degrees = list(self._coding.degrees)
        for term, freedom in zip(self.terms, model.diagnostics.freedoms.tolist()):
            if term.kind == "polynomial" and not term.is_interaction:
                axis = self._coding.axes[term.positions[0]]
                degrees[axis] = max(degrees[axis], min(round(DEGREES_PER_FREEDOM * freedom), HIGHEST_DEGREE))
        return degrees

    def _extent(self, rows: Rows) -> np.ndarray:
        """The least and the greatest value of each feature, with medians in the gaps."""
        lower, upper = np.full(self.box.n_features, np.inf), np.full(self.box.n_features, -np.inf)
        for part in chunks(len(rows), self.box.n_features):
            numbers = self._coding.coordinates.filled(rows.take(part))
            lower, upper = np.minimum(lower, numbers.min(axis=0)), np.maximum(upper, numbers.max(axis=0))
        return np.array([lower, upper])

    def _reach_with(self, extent: np.ndarray) -> Box:
        """Where there are intervals: the box, and the far outliers that the model counts as lying on its faces."""
        lower, upper = self.box.lower.copy(), self.box.upper.copy()
        for axis, position in enumerate(self.features):
            if position not in self._predictor.rules.metric:
                lower[axis], upper[axis] = min(lower[axis], extent[0, axis]), max(upper[axis], extent[1, axis])
        return Box(lower, upper, self.box.names)

    def read(self, X: Any) -> Rows:
        rows = self._read(X)
        require_inside(self._reach, self._extent(rows))
        return rows

    def numbers(self, rows: Rows, index: Index) -> np.ndarray:
        return self.box.clip(self._coding.coordinates.filled(rows.take(index)))

    def design(self, rows: Rows, index: Index) -> np.ndarray:
        design = self.curve_design(self.numbers(rows, index))
        design[:, self.curves.basis.size :] = self._lookups.design(rows.take(index))
        return design

    def covariates(self, rows: Rows) -> np.ndarray:
        return np.hstack([self.numbers(rows, slice(None)), self._lookups.indicators(rows)])

    def _with_slopes_by_level(self, slopes: Part, by_level: Part, axis: int, stretch: np.ndarray) -> Part:
        """The model's own box may be wider than the smoother's, and its slopes by level are in that."""
        ratio = self.curves.box.scale[axis] / self._coding.coordinates.polynomial_box.scale[axis]
        values = by_level.values * (ratio * stretch)[:, None]
        return joined([slopes, Part(by_level.columns, values)])

    def slopes(self, rows: Rows, design: np.ndarray, numbers: np.ndarray, k: int) -> Part:
        by_level = self._lookups.slopes(rows, self.features[k])
        slopes = self._with_slopes_by_level(
            self.curves.slopes(design, numbers, k), by_level, k, self.curves.stretch(numbers, k)
        )
        slopes.values[numbers[:, k] != rows.columns[self.features[k]]] = 0.0  # missing, or beyond the box
        return slopes

    def averaged(self, rows: Rows, sources: np.ndarray, quadrature: Quadrature, axes: Axes) -> Part:
        slopes = self.curves.averaged(quadrature, axes)
        if len(axes) != 1:
            return slopes
        # A kernel takes the levels of its own row. One without a row takes the mean level, whose columns are 0.
        by_level = self._lookups.slopes(rows.take(sources), self.features[axes[0]])
        return self._with_slopes_by_level(slopes, by_level, axes[0], np.where(sources < 0, 0.0, 1.0))

    def fitted_eta(self, rows: Rows) -> np.ndarray:
        return self._predictor.linear_predictor(rows)

    def fitted_values(self, rows: Rows) -> np.ndarray:
        return self.loss.mean(self.fitted_eta(rows))

    def fitted_gradient(self, rows: Rows) -> np.ndarray:
        gradient = self._predictor.gradient(rows)
        if self.loss.log_link:
            gradient *= self.fitted_values(rows)[:, None]
        return gradient

    def claims(self, shape: Any) -> tuple[tuple[Shape, ...], list[Ordering]]:
        if shape is None:
            shapes, orders = self.shapes, self._coding.orders
        else:
            schema = self._coding.schema
            shapes, orders = split_shapes(as_shapes(shape), schema)
            shapes = self.renamed(shapes, replace(schema.columns, fixed=tuple(schema.levels)))
        return shapes, [self._lookups.ordering(position, sign) for position, sign in orders.items()]

    def term_design(self, term: Term, rows: Rows) -> Part:
        """The part of the rows' design that makes one term, centred on the training rows as the model's are."""
        if term not in self._term_means:
            parts = self._training_chunks()
            self._term_means[term] = sum(shares @ self._uncentred(term, some).values for some, shares in parts)
        columns, values = self._uncentred(term, rows)
        return Part(columns, values - self._term_means[term])

    def fitted_term(self, term: Term, rows: Rows) -> np.ndarray:
        """The model's own contribution."""
        place = self.terms.index(term)
        values = [self._predictor.term_values(rows.take(part))[:, place] for part in chunks(len(rows), self.size)]
        return np.asarray(np.concatenate(values) - self._fitted_means[place])

    def _uncentred(self, term: Term, rows: Rows) -> Part:
        if term.kind != "polynomial":
            return self._lookups.term_design(term, rows)
        axes = [self._coding.axes[position] for position in term.positions]
        return self._term_curves.component(axes, self.numbers(rows, slice(None)), self._power_means)

    def _training_chunks(self) -> Iterator[tuple[Rows, np.ndarray]]:
        """Runs of the rows, with their shares of the weight."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        total = weights.sum()
        for part in chunks(len(self.rows), self.size):
            yield self.rows.take(part), weights[part] / total

    @cached_property
    def _power_means(self) -> np.ndarray:
        """The mean of T_k(z) over the rows, of shape (degree + 1, features)."""
        parts = self._training_chunks()
        return np.asarray(
            sum(self._term_curves.powers(self.numbers(some, slice(None))) @ shares for some, shares in parts)
        )


def _is_second_class(y: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    labels = np.asarray(y).ravel()
    require_length(len(labels), "y", n_rows)
    is_first, is_second = labels == classes[0], labels == classes[1]
    if not np.all(is_first | is_second):
        stray = labels[~(is_first | is_second)].tolist()[0]
        raise ValueError(f"y holds {stray!r}, but the model's classes are {classes.tolist()}. Pass the y of its fit.")
    return np.asarray(is_second)
