"""Choosing the degree and the penalty by cross-validation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from sosreg.checks import whole
from sosreg.regression.estimators.base import BaseSOSRegressor
from sosreg.regression.estimators.state import State, solve
from sosreg.regression.estimators.training import Training
from sosreg.regression.fitting.request import check_request
from sosreg.regression.fitting.specification import Specification, penalty
from sosreg.regression.selection import routing
from sosreg.regression.selection.degrees import default_degrees, warn_of_planes_alone, with_the_shapes
from sosreg.regression.selection.folds import make_folds
from sosreg.regression.selection.penalties import Guide
from sosreg.regression.selection.pilot import guide_for
from sosreg.regression.selection.repeats import Repeats
from sosreg.regression.selection.runs import default_folds
from sosreg.regression.selection.scores import as_cv_results, best_of
from sosreg.regression.selection.search import Search
from sosreg.regression.selection.splits import splits
from sosreg.threads import single_thread


class SOSRegressorCV(BaseSOSRegressor):
    """`SOSRegressor` with its degree and penalty chosen by cross-validation.

    Each fold is fitted on the box of its own training rows, so that validation also tests the fit outside its box.
    The folds share one box only where the shapes cannot be continued everywhere. The candidate with the least mean
    validation loss is then fitted to all rows and certified.

    Parameters
    ----------
    degrees : list of int, optional
        By default from 1 up to 44, in growing steps, while they help, and have at most 130 coefficients (500 at
        degree 2) and fewer than there are distinct rows.
    alphas : list of float, optional
        By default each degree is searched from the penalty that the marginal likelihood prefers to 10,000 times it.
    shape : shape, str or list of them, default=()
    cv : int, splitter or list of (train, test), optional
        By default 3 folds that do not depend on the order of the rows. A number gives that many unshuffled folds.
        Either keeps `groups` together if they are given, and otherwise cuts the rows of each level of the first column
        in `fixed_effects`.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : bool, default=False
        Show a progress bar on standard error.
    box, order, loss, quantile, linear, fixed_effects, log_x, log_y, extrapolation, solver, tol, max_iter
        As in `SOSRegressor`.

    Attributes
    ----------
    degree_ : int
    alpha_ : float
    cv_results_ : dict of arrays
        The candidates that were scored on every fold, with the keys of scikit-learn's searches. A score is the negative
        of the mean loss.
    """

    degree_: int
    alpha_: float
    cv_results_: dict[str, Any]

    def __init__(
        self,
        degrees: Any = None,
        alphas: Any = None,
        shape: Any = (),
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        box: Any = None,
        order: int | None = None,
        loss: str = "squared_error",
        quantile: float | None = None,
        linear: Any = (),
        fixed_effects: Any = (),
        log_x: Any = False,
        log_y: bool = False,
        extrapolation: str = "shape",
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.degrees = degrees
        self.alphas = alphas
        self.shape = shape
        self.cv = cv
        self.n_jobs = n_jobs
        self.box = box
        self.order = order
        self.loss = loss
        self.quantile = quantile
        self.linear = linear
        self.fixed_effects = fixed_effects
        self.log_x = log_x
        self.log_y = log_y
        self.extrapolation = extrapolation
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, gradients: Any = None, **params: Any
    ) -> Self:
        """Score candidates on the folds, then fit the best to all rows.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Weights for both training and validation.
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter.
        gradients : array-like of shape (n_rows, n_features), optional
            Observed first derivatives, as in `SOSRegressor`. They count in both training and validation.
        **params
            Other metadata that the splitter requests, under scikit-learn's metadata routing.
        """
        spec = Specification.of(self)
        degrees = _listed("degrees", self.degrees, lambda degree: whole("Each degree", degree, 0))
        alphas = _listed("alphas", self.alphas, lambda alpha: penalty("Each alpha", alpha))
        metadata = routing.splitter_metadata(self, groups, params)
        training = Training.read(spec, X, y, sample_weight, gradients)
        columns, rows = training.columns, training.rows
        box = spec.box_for(columns, rows.extent())
        repeats = Repeats.of(rows)

        tried = degrees or with_the_shapes(default_degrees(box.n_features, repeats), spec, columns, rows, box)
        check_request(spec, columns, box, max(tried), len(rows), thorough=degrees is not None)

        @cache
        def guide() -> Guide:
            return guide_for(spec, columns, rows, box, tried, repeats.n_observations)

        def by_default() -> np.ndarray:
            return default_folds(rows, repeats, guide().curved_share(max(*tried, 1)))

        with single_thread(), _progress(self.verbose, len(tried)) as advance:
            pairs = splits(self.cv, training.X, training.table, metadata, by_default)
            is_default = self.cv is None and not (degrees and alphas)
            folds = make_folds(spec, columns, training.table, box, pairs, self.extrapolation, max(tried), is_default)
            search = Search(folds, sorted(tried), self.n_jobs, advance)
            if degrees and alphas:
                search.try_grid(degrees, alphas)
            elif degrees:
                search.try_each_degree(guide())
            else:
                search.climb(guide(), alphas)
        if degrees is None and tried == [1]:
            warn_of_planes_alone(box.n_features, repeats)

        degree, alpha = best_of(search.scores)
        model = solve(spec, columns, spec.summarise(columns, rows, box, degree), alpha, rows, verbose=False)
        self._adopt(State(columns, model), degree_=degree, alpha_=alpha, cv_results_=as_cv_results(search.scores))
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """The metadata that `fit` and its splitter request. Unless `cv` is a splitter, that includes `groups`."""
        return routing.router(self, super().get_metadata_routing())


def _listed(name: str, given: Any, check: Callable[[Any], Any]) -> list[Any] | None:
    """The distinct values that the user has listed, checked; None if they are left to the search."""
    if given is None:
        return None
    values = list(dict.fromkeys(map(check, [given] if np.isscalar(given) else given)))
    if not values:
        raise ValueError(f"{name} is empty; give at least one value.")
    return values


@contextmanager
def _progress(verbose: bool, n_degrees: int) -> Iterator[Callable[[], object]]:
    """A callback for each degree that is done, which moves a bar on standard error if one is wanted."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="Degrees", total=n_degrees) as bar:
        yield bar.update
        bar.total = bar.n  # the search may have had no need of the highest
