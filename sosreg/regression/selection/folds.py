"""Cross-validation folds, and the scores of candidates on one."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.polynomials import Box, chebyshev
from sosreg.regression.fitting.problem import Problem
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.function.predictor import Predictor
from sosreg.regression.tables.table import Columns, Table
from sosreg.threads import single_thread

DEFAULT_FOLDS = 3  # long folds test extrapolation; on trending data, 4 and 5 chose wilder fits
BACKFITS = 20  # passes that settle the intercepts of unseen levels when several columns have some

Split = tuple[np.ndarray, np.ndarray]


def splits(cv: Any, X: Any, table: Table, groups: Any) -> list[Split]:
    """Each fold's training and validation rows, without those of weight zero."""
    from sklearn.model_selection import GroupKFold, KFold, check_cv

    rows = np.arange(len(table))
    counted = np.ones(len(table), dtype=bool) if table.weights is None else table.weights > 0
    if groups is not None and len(groups) != len(table):
        raise ValueError(f"X has {len(table)} rows but groups has {len(groups)}: inconsistent numbers of samples.")
    if cv is not None and not isinstance(cv, Integral):
        pairs = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, table.y, groups)]
        found = [(train[counted[train]], test[counted[test]]) for train, test in pairs]
    else:
        rows = rows[counted]
        labels = None if groups is None else np.unique(np.asarray(groups)[rows], return_inverse=True)[1]
        available = len(rows) if labels is None else labels.max() + 1
        count = max(min(DEFAULT_FOLDS, available), 2) if cv is None else whole("cv", cv, 2)
        if table.factors and labels is None:
            fold = _within_levels(table.factors[0].codes[rows], count)
            found = [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]
        else:
            splitter = KFold(count) if labels is None else GroupKFold(count)
            found = [(rows[train], rows[test]) for train, test in splitter.split(rows, groups=labels)]
    if not found or not all(len(train) and len(test) for train, test in found):
        raise ValueError("Every fold needs training and validation rows whose weight is not zero; change `cv`.")
    return found


def _within_levels(codes: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, when every level's rows are cut into `count` runs."""
    sizes, order = np.bincount(codes), np.argsort(codes, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes[order]]
    return rank * count // sizes[codes]


@dataclass(frozen=True)
class Fold:
    spec: Specification
    columns: Columns
    summary: RowSummary
    training: Table | None  # kept only for a loss that needs the rows themselves
    validation: Table
    extrapolation: str

    @classmethod
    def of(
        cls, spec: Specification, columns: Columns, table: Table, split: Split, box: Box | None, degree: int, rule: str
    ) -> "Fold":
        """Summarise the training rows once, at the highest degree, on the shared box or else on their own."""
        training = table.take(split[0])
        summary = spec.summarise(columns, training, box or spec.box_for(columns, training.extent()), degree)
        return cls(spec, columns, summary, training, table.take(split[1]), rule)

    def losses(self, degree: int, alphas: Sequence[float], roughly: bool) -> np.ndarray:
        """The mean validation loss at each penalty."""
        with single_thread():
            problem = Problem(self.spec, self.columns, self.summary, degree, self.training)
            # Each fit starts from the one before, so the penalties go in order. A plane has no curvature to penalise.
            distinct, places = np.unique(np.multiply(alphas, degree > 1), return_inverse=True)
            predictors = [problem.estimate(alpha, roughly) for alpha in distinct]
            residuals = self._residuals(predictors)
        losses = self.spec.loss.validation_values(residuals, np.zeros_like(residuals))
        return np.average(losses, axis=1, weights=self.validation.weights)[places]

    def _residuals(self, predictors: list[Predictor]) -> np.ndarray:
        """Validation residuals, one row a predictor. They share the basis at each row."""
        table, box, degree = self.validation, self.summary.box, predictors[0].polynomial.degree
        coefficients = np.array([each.polynomial.coefficients for each in predictors])
        slopes = np.array([each.slopes for each in predictors])
        fitted = np.empty((len(predictors), len(table)))
        for part, block in table.blocks(coefficients.shape[1]):
            rows = block[:, : box.n_features]
            clipped = box.clip(rows) if self.extrapolation == "shape" else rows
            values = coefficients @ chebyshev.design(box.to_unit(clipped), degree)
            if (outside := (clipped != rows).any(axis=1)).any():
                for each, row in zip(predictors, values):
                    row[outside] = each.continuation.extend(rows[outside], row[outside], 0)
            fitted[:, part] = values + slopes @ block[:, box.n_features :].T
        residuals = np.asarray(table.y) - fitted
        for each, row in zip(predictors, residuals) if table.factors else ():
            self._subtract_intercepts(each, row)
        return residuals

    def _subtract_intercepts(self, predictor: Predictor, residuals: np.ndarray) -> None:
        """In place. A level that training has not seen takes its mean validation residual."""
        table, unseen = self.validation, []
        weights = np.ones(len(table)) if table.weights is None else table.weights
        for factor, known in zip(table.factors, predictor.intercepts):
            intercepts = np.array([known.get(level, np.nan) for level in factor.levels])
            residuals -= np.nan_to_num(intercepts)[factor.codes]
            unseen += [(factor.codes, np.isnan(intercepts))] * int(np.isnan(intercepts).any())
        for codes, is_new in unseen * (BACKFITS if len(unseen) > 1 else 1):
            residuals -= (is_new * np.bincount(codes, weights * residuals) / np.bincount(codes, weights))[codes]
