"""From a summary of the rows to a fitted model."""

from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from sosreg.polynomials import Polynomial
from sosreg.regression.fitting.cautions import is_out_of_reach, warn_if_short, warn_if_undetermined, warn_out_of_reach
from sosreg.regression.fitting.least_squares import LeastSquares
from sosreg.regression.fitting.methods import Answer, Minimisation
from sosreg.regression.fitting.model import Diagnostics, Model
from sosreg.regression.fitting.penalty import curvature_penalty
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.rows import Rows
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.tables.levels import Level
from sosreg.regression.tables.table import Columns, Table
from sosreg.solvers.objective import relative
from sosreg.solvers.program import Progress, Settings, WarmStart
from sosreg.sos.encoding import Encoding
from sosreg.sos.optimise import Optimiser
from sosreg.sos.presolve import ShapeConflictError


class Problem:
    """The fits of one degree to one set of rows. Fits with different penalties share everything here.

    `table` holds the summary's rows in the user's units. Only a loss that `needs_rows` reads it.
    """

    def __init__(
        self,
        spec: Specification,
        columns: Columns,
        summary: RowSummary,
        degree: int,
        table: Table | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.spec, self.columns, self.table = spec, columns, table
        self.summary, self.degree = summary, degree
        self.loss = spec.loss  # after a fit, with any constants that it took from the residuals
        self.warm_start: WarmStart | None = None  # of the last solve
        self._last: Answer | None = None

        self.encoding = Encoding(
            spec.shapes_for(columns),
            summary.design.box,
            summary.basis_of(degree),
            spec.order,
            summary.level,
            summary.spread,
            summary.logarithms,
        )
        self.encoding.require_size(spec.solver, len(columns.linear), spec.loss.has_row_slacks)
        parametrisation, unit = self.encoding.parametrisation, self.encoding.unit
        if columns.linear:
            spreads = np.sqrt(summary.variances[summary.basis.size : -1])
            parametrisation = parametrisation.extended("slopes", unit / np.where(spreads > 0, spreads, 1.0))
        settings = Settings(spec.tol, spec.max_iter, progress)
        self.optimiser = Optimiser(self.encoding, parametrisation, spec.solver, settings)
        self.squares = LeastSquares(summary, degree, parametrisation, unit)

        self.rows = None
        if spec.loss.needs_rows:
            assert table is not None
            self.rows = Rows(spec.scaled(columns, table), self.squares)

    @cached_property
    def _penalty(self) -> np.ndarray:
        """C, in the loss's units."""
        weight = 1.0 if self.rows is None else self.loss.penalty_weight(self.rows.y, self.rows.table.weights)
        return weight * curvature_penalty(self.summary, self.degree)

    def _minimise(self, alpha: float, certified: bool, roughly: bool, start: WarmStart | None) -> Answer:
        minimisation = Minimisation(
            squares=self.squares,
            rows=self.rows,
            optimiser=self.optimiser,
            penalty=alpha * self._penalty if alpha else None,
            certified=certified,
            roughly=roughly,
            warm_start=start,
            earlier=self._last,
        )
        answer = self.loss.minimise(minimisation)
        self.warm_start, self._last = minimisation.warm_start, answer
        if answer.descent is not None:
            self.loss = answer.descent.loss
        return replace(answer, n_iter=minimisation.n_iter)

    def fit(self, alpha: float) -> Model:
        """The certified fit."""
        answer = self._minimise(alpha, certified=True, roughly=False, start=None)
        model = self._model(answer, alpha)
        if is_out_of_reach(answer, self.squares, self.optimiser):
            model = self._best_within_reach(model)
            warn_out_of_reach(self.squares, model.predictor.polynomial.degree)
        else:
            warn_if_short(answer, self.optimiser)
            warn_if_undetermined(answer, self.squares, self.columns, is_penalised=alpha > 0)
        return model

    def _best_within_reach(self, model: Model) -> Model:
        """The best of a fit that missed its optimum, and those of lower degrees down to one that does not."""
        alpha, best = model.diagnostics.alpha, model
        compared = [each.reference.degree for each in self.encoding.inequalities if each.reference is not None]
        lowest = max([1, *compared])  # a polynomial can be compared only with one that its basis holds
        for degree in reversed(range(lowest, self.degree)):
            try:
                lower = Problem(self.spec, self.columns, self.summary, degree, self.table)
            except ShapeConflictError:
                break
            answer = lower._minimise(alpha, certified=True, roughly=False, start=None)
            best = min(best, lower._model(answer, alpha), key=lambda each: each.diagnostics.training_loss)
            if not is_out_of_reach(answer, lower.squares, lower.optimiser):
                break
        return replace(best, diagnostics=replace(best.diagnostics, gap=model.diagnostics.gap))

    def _model(self, answer: Answer, alpha: float) -> Model:
        optimum = answer.optimum
        assert optimum is not None
        training_loss, r_squared = self._training_scores(answer)
        diagnostics = Diagnostics(
            n_rows=self.summary.n_rows,
            alpha=alpha,
            loss=self.loss.name,
            quantile=self.loss.level,
            training_loss=training_loss,
            solver=answer.solution.solver,
            n_iter=answer.n_iter,
            gap=min(max(answer.gap, 0.0) + relative(answer.objective.forgone, optimum.value), 1.0),
            binding=optimum.binding,
            r_squared=r_squared,
            loss_constants=asdict(self.loss),
        )
        predictor = self._predictor(answer)
        # Only the constant can have moved, and only where no shape concerns the value.
        return Model(predictor, replace(optimum.certificate, polynomial=predictor.polynomial), diagnostics)

    def estimate(self, alpha: float, roughly: bool, start: WarmStart | None = None) -> Predictor:
        """The same fit without its certificate, for validation. It starts from `start`, or else from the last one."""
        answer = self._minimise(alpha, certified=False, roughly=roughly, start=start or self.warm_start)
        if answer.optimum is not None:
            warn_if_short(answer, self.optimiser)
        return self._predictor(answer)

    def _predictor(self, answer: Answer) -> Predictor:
        summary, basis = self.summary, self.summary.basis_of(self.degree)
        c, slopes = answer.c[: basis.size].copy(), answer.c[basis.size :].copy()
        c[0] -= slopes @ summary.design.origin[:-1]
        intercepts: tuple[dict[Level, float], ...] = ()
        if summary.levels:
            intercepts, mean = summary.levels.centred(answer.effects)
            c[0] += mean
        polynomial = Polynomial(c, summary.design.box, basis)
        shapes = self.encoding.shapes
        return Predictor(self.columns, polynomial, shapes, slopes, intercepts, summary.logarithms, summary.box)

    def _training_scores(self, answer: Answer) -> tuple[float, float | None]:
        """The mean loss, and R^2."""
        summary, rows = self.summary, self.rows
        if rows is None:
            mean_square = summary.mean_square(summary.design.combination(answer.c), self.degree)
            mean_loss, variance = mean_square, float(summary.variances[-1])
        else:
            eta = rows.fitted(answer.c, answer.effects)
            mean_loss = float(rows.shares @ self.loss.values(rows.y, eta))
            mean_square = float(rows.shares @ (rows.y - self.loss.mean(eta)) ** 2)
            variance = float(rows.shares @ (rows.y - rows.shares @ rows.y) ** 2) if np.ptp(rows.y) else 0.0
        r_squared = 1 - mean_square / variance if variance else None
        return mean_loss, r_squared
