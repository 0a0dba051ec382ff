"""The folds of a cross-validation, and the losses of candidates on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosreg.polynomials import Box
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.function.continuation import continues_everywhere
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.selection.splits import Split
from sosreg.regression.tables.table import Columns, Table
from sosreg.threads import single_thread

BACKFITS = 20  # passes that settle the intercepts of unseen levels when several columns have some
LEAST_RATE = 1e-12  # of the predicted one, for an unseen level whose counts are all 0


@dataclass(frozen=True)
class Fold:
    spec: Specification
    columns: Columns
    training: Table
    validation: Table
    box: Box
    extrapolation: str
    gradient_weights: Mapping[int, float]  # on each numeric column's observed slopes, beside 1 on y
    extent: np.ndarray | None  # of all folds' rows, if the penalty is to weigh more only beyond that

    def summarised(self, degree: int) -> "SummarisedFold":
        """The fold, ready for fits of up to this degree."""
        summary = self.spec.summarise(self.columns, self.training, self.box, degree)
        if self.extent is not None:
            summary = replace(summary, extent=self.extent)
        return SummarisedFold(self, summary)

    def loss(self, predictor: Predictor) -> float:
        """The mean validation loss. A level that training has not seen takes the intercept that fits its rows."""
        table = self.validation
        intercepts = tuple(
            dict.fromkeys(factor.levels, 0.0) | known for factor, known in zip(table.factors, predictor.intercepts)
        )
        total = replace(predictor, intercepts=intercepts)
        eta = total.linear_predictor(table, self.extrapolation, roughly=True)
        y = self.spec.targets(table)

        unseen = []
        for factor, known in zip(table.factors, predictor.intercepts):
            is_new = np.array([level not in known for level in factor.levels])
            if is_new.any():
                unseen.append((factor.codes, is_new))
        passes = BACKFITS if len(unseen) > 1 else 1  # one factor settles at once
        for _ in range(passes):
            for codes, is_new in unseen:
                eta += np.where(is_new, self._level_shifts(codes, y, eta), 0.0)[codes]

        losses = self.spec.loss.validation_values(y, eta)
        if self.gradient_weights:
            losses = losses + self._gradient_losses(total)
        return float(np.average(losses, weights=table.weights))

    def _gradient_losses(self, predictor: Predictor) -> np.ndarray:
        """Each row's weighted squared errors in the slopes observed there, in the polynomial's units."""
        table = self.validation
        gradients = predictor.evaluate(table, 1, self.extrapolation)[:, self.columns.numeric]
        fitted = replace(table, y=predictor.evaluate(table, 0, self.extrapolation), gradients=gradients)
        observed, predicted = (self.spec.scaled(self.columns, each).gradients for each in (table, fitted))
        assert observed is not None and predicted is not None
        squares = np.nan_to_num(observed - predicted) ** 2
        return squares[:, list(self.gradient_weights)] @ list(self.gradient_weights.values())

    def _level_shifts(self, codes: np.ndarray, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """For each level, the change in eta that makes its mean prediction its mean of y."""
        weights = np.ones(len(y)) if self.validation.weights is None else self.validation.weights
        observed = np.bincount(codes, weights * y)
        predicted = np.bincount(codes, weights * self.spec.loss.mean(eta))
        if self.spec.loss.log_link:
            return np.log(np.maximum(observed / predicted, LEAST_RATE))
        return (observed - predicted) / np.bincount(codes, weights)


def make_folds(
    spec: Specification,
    columns: Columns,
    table: Table,
    box: Box,
    pairs: Sequence[Split],
    extrapolation: str,
    degree: int,
    is_default: bool,
) -> list[Fold]:
    """The folds, each on the box of its own training rows if fits can be continued from there, and else on `box`.

    Curvature weighs far more where a box has no rows. So a fold whose box holds its validation rows is stiffer than
    the final fit with the same penalty. A default search is spared that. One with the user's own folds, or a full
    grid, is scored as scikit-learn would score it.
    """
    rows = table.weighty()
    spec.loss.check(spec.targets(rows))
    gradient_weights = {}
    if table.gradients is not None:  # taken at the highest degree for all candidates, so that their losses compare
        gradient_weights = spec.summarise(columns, rows, box, degree).gradient_weights(degree)
    has_own_box = continues_everywhere(spec.shapes_for(columns), box, spec.logarithms_for(columns), extrapolation)
    extent = spec.summarise(columns, rows, box, 1).extent if is_default and not has_own_box else None

    folds = []
    for train, test in pairs:
        training = table.take(train)
        try:
            spec.loss.check(spec.targets(training))
        except ValueError as error:
            if is_default:  # all the counts above 0 lie in this fold, so the other folds train on them
                continue
            raise ValueError(f"The training rows of one fold cannot be fitted; change `cv`. {error}") from None
        if not has_own_box:
            its_box = box
        elif is_default and spec.box is not None:
            its_box = _with_the_same_margins(spec, columns, training, rows, box)
        else:
            its_box = spec.box_for(columns, training.extent())
        folds.append(Fold(spec, columns, training, table.take(test), its_box, extrapolation, gradient_weights, extent))
    return folds


def _with_the_same_margins(spec: Specification, columns: Columns, training: Table, rows: Table, box: Box) -> Box:
    """A box that reaches as far beyond the training rows as `box` does beyond all rows."""
    own, whole = (spec.with_stated_values(columns, each.extent()) for each in (training, rows))
    margins = np.array([box.lower, box.upper]) - whole
    lower = own[0] + np.minimum(margins[0], 0.0)  # a short float may lie a rounding error outside `box`
    upper = own[1] + np.maximum(margins[1], 0.0)
    lower, upper = box.clip(np.array([lower, upper]))
    return Box(lower, upper, box.names)


@dataclass(frozen=True)
class SummarisedFold:
    fold: Fold
    summary: RowSummary

    def losses(self, degree: int, alphas: Sequence[float], roughly: bool) -> np.ndarray:
        """The mean validation loss at each penalty."""
        fits = FoldFits(self, degree)
        if degree <= 1:  # a plane has no curvature to penalise, and costs little to solve in full
            return np.full(len(alphas), fits.loss(0.0, roughly=False))
        found = {alpha: fits.loss(alpha, roughly) for alpha in sorted(alphas)}  # each starts from the one before
        return np.array([found[alpha] for alpha in alphas])


class FoldFits:
    """The fits of one degree to one fold. They share their problem, which is built when the first is asked for."""

    def __init__(self, summarised: SummarisedFold, degree: int) -> None:
        self.fold = summarised.fold
        self.summary = summarised.summary
        self.degree = degree

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.fold.spec, self.fold.columns, self.summary, self.degree, self.fold.training)

    def loss(self, alpha: float, roughly: bool) -> float:
        """The fit's mean validation loss. The solver starts from this fold's last fit."""
        with single_thread():
            return self.fold.loss(self.problem.estimate(alpha, roughly))
