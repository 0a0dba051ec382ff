"""The public class."""

import warnings
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from sosreg.inference import stated
from sosreg.inference.analysis import FOR_AVERAGES, FOR_BANDS, Analysis
from sosreg.inference.bands import Chooser, band
from sosreg.inference.effects import KINDS, effects_table
from sosreg.inference.points import Points, Quantity
from sosreg.inference.subjects.reading import subject_of
from sosreg.inference.subjects.subject import Rows, at_most
from sosreg.inference.subjects.sums import Sum
from sosreg.inference.testing.verdict import ShapeTest, verdict
from sosreg.polynomials.box import Feature
from sosreg.regression.fitting.specification import one_of
from sosreg.regression.tables.numbers import read_weights
from sosreg.threads import single_thread

if TYPE_CHECKING:
    import pandas as pd

CHECKED_ROWS = 300  # at which the model is compared with the band
CHECKED_LEVEL = 0.95
SOLVED = 1e-3  # of eta's range: a fit to rows without noise is no closer than its solver's tolerance

Ends = tuple[np.ndarray, np.ndarray]


def _level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be a number strictly between 0 and 1, such as 0.95; got {level!r}.")
    return float(level)


def _linear_predictor(points: Points) -> list[Quantity]:
    return [points.linear_predictor()]


class Inference:
    """Confidence intervals, average effects, prediction intervals and a test of shapes, for a fitted model.

    All of them come from a richer fit without the shapes, and are robust to unequal noise. It warns if the model
    leaves the simultaneous 95% band of that fit.

    Parameters
    ----------
    model : fitted SOSRegressor, SOSRegressorCV, SOSAdditiveRegressor or SOSAdditiveClassifier
        With any loss but the quantile loss and the absolute error.
    X : array, or pandas or polars frame, of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
        The rows that the model was fitted to.
    sample_weight : array-like of shape (n_rows,), optional
        Precisions or sampling weights. Only their ratios matter: a row is one observation, whatever its weight.
    groups : array-like of shape (n_rows,), optional
        Labels of clusters, within which the noise may be correlated.
    random_state : int, RandomState or None, default=0
        Seeds the draws behind simultaneous bands and the test.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, random_state: Any = 0
    ) -> None:
        self.model = model
        self._seed = int(check_random_state(random_state).randint(2**31 - 1))
        with single_thread():
            self._subject = subject_of(model, X, y, sample_weight)
            self._analysis = Analysis(self._subject, groups)
            self._warn_if_outside_the_band()

    def _rng(self) -> np.random.Generator:
        """Every call starts from the same seed, so that no result depends on the calls before it."""
        return np.random.default_rng(self._seed)

    def _band(self, rows: Rows, choose: Chooser, level: float, simultaneous: bool) -> Ends:
        with single_thread():
            smoothed = self._analysis.for_intervals(simultaneous)
            rng = self._rng() if simultaneous else None
            return band(smoothed, rows, choose, _level(level), rng)

    def _warn_if_outside_the_band(self) -> None:
        subject = self._subject
        rows = subject.rows.take(at_most(len(subject.rows), CHECKED_ROWS))
        lower, upper = (end[:, 0] for end in self._band(rows, _linear_predictor, CHECKED_LEVEL, simultaneous=True))
        eta = subject.fitted_eta(rows)
        tolerance = SOLVED * np.ptp(eta) + np.sqrt(np.finfo(float).eps) * np.abs(eta).max()
        outside = np.maximum(lower - eta, eta - upper) > tolerance
        if outside.any():
            warnings.warn(
                f"The model leaves the simultaneous {CHECKED_LEVEL:.0%} band of a fit without shapes at "
                f"{outside.sum()} of the {len(rows)} rows checked, so its shapes or its degree are in doubt. Call "
                "`test()`; if the shapes pass, give the model a higher degree or a lower penalty.",
                stacklevel=3,
            )

    def interval(self, X: Any, level: float = 0.95, simultaneous: bool = False) -> Ends:
        """Confidence intervals for what `predict` estimates; for a classifier, the probability of `classes_[1]`.

        They are clipped to the bounds that the shapes state, and widened to hold the model's own value.

        Parameters
        ----------
        X : as for `predict`, inside the model's box
        level : float, default=0.95
        simultaneous : bool, default=False
            Whether the intervals are to hold at all these rows at once.

        Returns
        -------
        lower, upper : ndarrays of shape (n_rows,)
        """
        subject = self._subject
        rows = subject.read(X)
        lower, upper = (end[:, 0] for end in self._band(rows, _linear_predictor, level, simultaneous))
        stated.clip(subject, rows, (), lower, upper)
        return _holding(subject.fitted_values(rows), subject.link.value(lower), subject.link.value(upper))

    def gradient_interval(self, X: Any, level: float = 0.95, simultaneous: bool = False) -> Ends:
        """Confidence intervals for what `gradient` estimates, with the parameters of `interval`.

        A simultaneous band holds for all rows and all columns at once.

        Returns
        -------
        lower, upper : ndarrays of shape (n_rows, n_features_in_)
            Both are 0 for a column of labels.
        """
        subject = self._subject
        rows = subject.read(X)
        lower, upper = np.zeros((2, len(rows), subject.columns.count))
        if subject.numeric:
            ends = self._band(rows, Points.gradient, level, simultaneous)
            lower[:, subject.numeric], upper[:, subject.numeric] = ends
        for axis, position in enumerate(subject.features):
            stated.clip(subject, rows, (axis,), lower[:, position], upper[:, position])
        return _holding(subject.fitted_gradient(rows), lower, upper)

    def term_interval(self, term: Any, X: Any, level: float = 0.95, simultaneous: bool = False) -> Ends:
        """Confidence intervals for one column of an additive model's `contributions`.

        Parameters
        ----------
        term : one of the model's `terms_`, or its name
        X, level, simultaneous
            As in `interval`.

        Returns
        -------
        lower, upper : ndarrays of shape (n_rows,)
        """
        subject = self._subject
        if not isinstance(subject, Sum):
            raise ValueError("Only an additive model has terms. For this model, use `interval`.")
        by_name = {each.name: each for each in subject.terms}
        found = by_name[one_of("term", str(term), tuple(by_name))]

        def choose(points: Points) -> list[Quantity]:
            return [points.linear(subject.term_design(found, points.rows))]

        rows = subject.read(X)
        lower, upper = (end[:, 0] for end in self._band(rows, choose, level, simultaneous))
        return _holding(subject.fitted_term(found, rows), lower, upper)

    def prediction_interval(self, X: Any, level: float = 0.95, sample_weight: Any = None) -> Ends:
        """Intervals that hold the y of a new row with this probability. They are wider where the noise is greater.

        Parameters
        ----------
        X : as for `predict`, inside the model's box
        level : float, default=0.95
        sample_weight : array-like of shape (n_rows,), optional
            The new rows' weights, if weights tell their noise.

        Returns
        -------
        lower, upper : ndarrays of shape (n_rows,)
        """
        subject = self._subject
        if subject.link is not subject.gradient_link:
            raise ValueError("A class has no prediction interval. `interval` bounds its probability.")
        rows = subject.read(X)
        weights = read_weights(sample_weight, len(rows))
        if weights is not None and (subject.weights is None or not weights.all()):
            raise ValueError("sample_weight must be positive here, and Inference must have been given weights too.")
        with single_thread():
            return self._analysis.predictions(by_weight=weights is not None).interval(rows, weights, _level(level))

    def effects(
        self,
        kind: str = "slope",
        level: float = 0.95,
        *,
        features: Iterable[Feature] | Feature | None = None,
        X: Any = None,
    ) -> "pd.DataFrame":
        """Average effects over the rows, under their weights, with confidence intervals.

        Parameters
        ----------
        kind : {"slope", "elasticity", "coefficient"}, default="slope"
            The slope of the prediction in each numeric column. Or its elasticity in each feature of the polynomial,
            and their "total", which is the returns to scale. Or `linear_coef_`, which under `log_y` is in log y.
        level : float, default=0.95
        features : list of column names or positions, optional
            The columns to report, and to add up in the total.
        X : as for `predict`, optional
            Other rows to average over, such as one typical row.

        Returns
        -------
        pandas DataFrame with the columns estimate, lower and upper
            The estimate is the model's own.
        """
        kind, subject = one_of("kind", kind, KINDS), self._subject
        rows = subject.rows if X is None else subject.read(X)
        weights = self._analysis.smoother.sample.weights if X is None else np.ones(len(rows))
        with single_thread():
            return effects_table(self._analysis.smoothed(FOR_AVERAGES), kind, features, rows, weights, _level(level))

    def test(self, shape: Any = None) -> ShapeTest:
        """Test the hypothesis that the true function has the shapes, over the range of the rows.

        Parameters
        ----------
        shape : shape, str or list of them, optional
            By default, the model's own.

        Returns
        -------
        ShapeTest
            With `p_value`, and the `shape` and the place `where` the breach is worst.
        """
        shapes, orderings = self._subject.claims(shape)
        if not shapes and not orderings:
            raise ValueError("There is no shape to test. Give one, as in test('concave').")
        with single_thread():
            return verdict(self._analysis.smoothed(FOR_BANDS), shapes, orderings, self._rng())


def _holding(values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Ends:
    return np.minimum(lower, values), np.maximum(upper, values)
