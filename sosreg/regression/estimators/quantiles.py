"""Quantile curves that are proved not to cross: each is fitted above or below the last, from the middle outward."""

import inspect
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.metrics import d2_pinball_score
from sklearn.utils.validation import check_is_fitted

from sosreg.limits import require_memory
from sosreg.polynomials import Box
from sosreg.regression.estimators.cross_validated import SOSRegressorCV
from sosreg.regression.estimators.quantile_order import Sorting, Stack, spread_of
from sosreg.regression.estimators.regressor import SOSRegressor
from sosreg.regression.estimators.training import Training
from sosreg.regression.fitting.specification import NO_ROWS, Specification
from sosreg.regression.tables.containers import is_lazy
from sosreg.regression.tables.matching import adopt, read_rows
from sosreg.storage.savable import Document, Savable

SORTING_COPIES = 3  # of the predictions, that are alive while they are put in order


class NonCrossingQuantiles(MetaEstimatorMixin, Savable, BaseEstimator):
    """Several quantiles of y, each with the estimator's shapes, and proved never to cross.

    Parameters
    ----------
    estimator : SOSRegressor or SOSRegressorCV
        The model of each quantile, without `linear` or `fixed_effects`. Its `loss` and `quantile` are replaced. A
        search chooses each quantile's own degree and penalty, among degrees no lower than its inner neighbour's.
    quantiles : list of float, default=(0.1, 0.5, 0.9)
        Distinct numbers between 0 and 1, in the order of the columns of `predict`.

    Attributes
    ----------
    estimators_ : list of SOSRegressor
        One a quantile. Each certificate proves the shapes, and the order against the inner neighbour.
    """

    estimators_: list[SOSRegressor]

    def __init__(self, estimator: SOSRegressor | SOSRegressorCV, quantiles: Any = (0.1, 0.5, 0.9)) -> None:
        self.estimator = estimator
        self.quantiles = quantiles

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit and certify every quantile. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter of an `SOSRegressorCV`.
        """
        levels = _checked_levels(self.quantiles)
        spec = self._specification(groups)
        rising = sorted(levels)
        middle = int(np.argmin(np.abs(np.array(rising) - 0.5)))
        rows = Training.read(spec, X, y, sample_weight).rows
        if not len(rows):
            raise ValueError(NO_ROWS)
        spread = spread_of(spec.targets(rows), rows.weights)
        stack = Stack(spec.shapes, len(rising), middle, spread, spec.log_y)
        data = {"X": X, "y": y, "sample_weight": sample_weight}

        def fit_one(rank: int, inner: SOSRegressor | None) -> SOSRegressor:
            shapes = stack.shapes_of(rank, inner.certificate_.polynomial if inner else None)
            return self._regressor(rising[rank], inner, data, groups).set_params(shape=shapes).fit(**data)

        fitted = {middle: fit_one(middle, None)}
        if stack.is_pinned and (obstacle := Sorting.of(fitted[middle].certificate_.inequalities).obstacle):
            raise ValueError(
                f"Quantiles that all pass through one Value cannot be kept in order under {obstacle}; drop a shape."
            )
        for rank in range(middle + 1, len(rising)):
            fitted[rank] = fit_one(rank, fitted[rank - 1])
        for rank in reversed(range(middle)):
            fitted[rank] = fit_one(rank, fitted[rank + 1])
        self._adopt([fitted[rising.index(level)] for level in levels])
        return self

    def _specification(self, groups: Any) -> Specification:
        if not isinstance(self.estimator, SOSRegressor | SOSRegressorCV):
            raise ValueError(f"estimator must be an SOSRegressor or an SOSRegressorCV; got {self.estimator!r}.")
        if groups is not None and not isinstance(self.estimator, SOSRegressorCV):
            raise ValueError("`groups` label the folds of an SOSRegressorCV; an SOSRegressor has no use for them.")
        spec = Specification.of(self._template(0.5))
        if spec.linear or spec.fixed_effects:
            raise ValueError(
                "NonCrossingQuantiles takes neither `linear` nor `fixed_effects`: each quantile would get its own "
                "slopes and intercepts, and could cross the others. Put those columns in the polynomial, or drop them."
            )
        return spec

    def _template(self, level: float) -> SOSRegressor | SOSRegressorCV:
        return clone(self.estimator).set_params(loss="quantile", quantile=level)

    def _regressor(self, level: float, inner: SOSRegressor | None, data: dict[str, Any], groups: Any) -> SOSRegressor:
        """The unfitted model of one quantile. Its degree is at least the inner one's, so that it can follow that."""
        template = self._template(level)
        if isinstance(template, SOSRegressor):
            return template
        results = template.fit(**data, groups=groups).cv_results_
        ranked = [results["params"][i] for i in np.argsort(results["rank_test_score"], kind="stable")]
        if inner is not None:
            ranked = [each for each in ranked if each["degree"] >= inner.degree]
            ranked.append({"degree": inner.degree, "alpha": inner.alpha})
        accepted = inspect.signature(SOSRegressor).parameters
        shared = {name: value for name, value in template.get_params(deep=False).items() if name in accepted}
        return SOSRegressor(**shared, **ranked[0])

    def _adopt(self, estimators: list[SOSRegressor]) -> None:
        adopt(self, estimators[0]._fitted.columns, estimators_=estimators)

    @property
    def box_(self) -> Box:
        """Where the shapes and the order are proved."""
        check_is_fitted(self)
        return self.estimators_[0].box_

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The quantiles, of shape (n_rows, n_quantiles)."""
        check_is_fitted(self)
        if is_lazy(X):
            raise ValueError("NonCrossingQuantiles needs all rows in memory; call .compute() on X first.")
        first = self.estimators_[0]
        extrapolation = self.estimator._extrapolation  # it may be set after the fit
        table = read_rows(self, first._fitted.columns, X)
        count = len(self.estimators_)
        what = f"{count:,} quantiles at {len(table):,} rows"
        require_memory(8.0 * SORTING_COPIES * count * len(table), what, "Pass fewer rows at a time")
        sorting = Sorting.of(first.certificate_.inequalities)
        if sorting.obstacle:  # a shape whose `within` passes no face is not promised outside the box
            sorting = Sorting.of([each for each in first.certificate_.inequalities if each.faces != frozenset()])
        if sorting.obstacle and extrapolation != "polynomial":
            advice = f"No rule keeps {sorting.obstacle} and the quantiles' order there; widen `box`."
            for _, block in table.blocks(len(table.numbers)):
                self.box_.require_inside(block, advice)

        predictors = [each._fitted.model.predictor for each in self.estimators_]
        predictions = np.column_stack([each.evaluate(table, 0, extrapolation) for each in predictors])
        rising = np.array([each.quantile for each in self.estimators_]).argsort()
        predictions[:, rising] = sorting.apply(predictions[:, rising])
        return predictions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of a constant's pinball loss that the model saves, on average over the quantiles."""
        scores = [
            d2_pinball_score(y, curve, sample_weight=sample_weight, alpha=each.quantile)
            for curve, each in zip(self.predict(X).T, self.estimators_)
        ]
        return float(np.mean(scores))

    def _members(self) -> Sequence[Savable]:
        return self.estimators_

    def _contents(self) -> Document:
        check_is_fitted(self)
        return {}

    def _restore(self, contents: Document) -> None:
        self._adopt(contents["members"])


def _checked_levels(quantiles: Any) -> list[float]:
    try:
        levels = np.array(quantiles, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        levels = np.empty(0)
    are_distinct = levels.ndim == 1 and len(set(levels)) == len(levels)
    are_shares = ((levels > 0) & (levels < 1)).all()
    if not (levels.size and are_distinct and are_shares):
        raise ValueError(f"quantiles must be one or more distinct numbers strictly between 0 and 1; got {quantiles!r}.")
    return levels.tolist()
