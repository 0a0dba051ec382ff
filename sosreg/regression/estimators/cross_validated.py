"""Choosing the degree and the penalty by cross-validation."""

from collections.abc import Callable
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from sosreg.checks import whole
from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.monomials import basis_size
from sosreg.regression.estimators import dask_input
from sosreg.regression.estimators.base import BaseSOSRegressor, State, solve
from sosreg.regression.fitting.problem import check_request
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.regression.fitting.specification import Specification, penalty
from sosreg.regression.function.continuation import Continuation
from sosreg.regression.selection.folds import Fold, splits
from sosreg.regression.tables.table import Columns, as_table
from sosreg.shapes import Shape, inequalities
from sosreg.sos.encoding import Encoding
from sosreg.sos.presolve import ShapeConflictError
from sosreg.sos.repair import interior

DEFAULT_ALPHAS = (0.0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
TOO_CLOSE = 3e-4  # rough solves cannot rank losses that are this close, so those are solved again in full
HIGHEST_DEGREE = 6
MOST_COEFFICIENTS = 130  # a default search fits each degree dozens of times; this keeps it to seconds
MOST_QUADRATIC_COEFFICIENTS = 350  # quadratics have far smaller certificates


def default_degrees(n_features: int, n_rows: int) -> list[int]:
    """Degree 1, and those above it that are quick to fit and have no more coefficients than there are rows."""
    return [1] + [
        degree
        for degree in range(2, HIGHEST_DEGREE + 1)
        if basis_size(n_features, degree)
        <= min(n_rows, MOST_COEFFICIENTS if degree > 2 else MOST_QUADRATIC_COEFFICIENTS)
    ]


def _candidates(name: str, given: Any, check: Callable[[Any], Any]) -> list[Any]:
    values = list(dict.fromkeys(map(check, [given] if np.isscalar(given) else given)))
    if not values:
        raise ValueError(f"{name} is empty; give at least one value.")
    return values


def _continues_everywhere(shapes: tuple[Shape, ...], box: Box) -> bool:
    """Whether any polynomial with the shapes gets an answer at every point outside any box."""
    generic = Polynomial(np.ones(basis_size(box.n_features, 2)), box)
    return not any(shape.within for shape in shapes) and Continuation(generic, inequalities(shapes, box)).is_total


class SOSRegressorCV(BaseSOSRegressor):
    """`SOSRegressor` with its degree and penalty chosen by cross-validation.

    Each fold is fitted on the box of its own training rows, so that validation also tests the fit outside its box.
    The folds share one box only where the shapes cannot be continued everywhere. The candidate with the least mean
    validation loss is then fitted to all rows and certified.

    Parameters
    ----------
    degrees : list of int, optional
        By default from 1 up to 6, while there are at most 130 coefficients (350 at degree 2) and no more than rows.
    alphas : list of float, optional
        By default 0 and the powers of ten from 1e-5 to 10.
    shape : shape, str or list of them, default=()
    cv : int, splitter or list of (train, test), optional
        By default 3 unshuffled folds. A number of folds keeps `groups` together if they are given, and otherwise
        cuts the rows of each level of the first column in `fixed_effects`.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : bool, default=False
        Show a progress bar on standard error.
    box, order, loss, quantile, linear, fixed_effects, extrapolation, solver, tol, max_iter
        As in `SOSRegressor`.

    Attributes
    ----------
    degree_ : int
    alpha_ : float
    cv_results_ : dict of arrays
        With the keys of scikit-learn's searches. A score is the negative of the mean loss.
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
        self.extrapolation = extrapolation
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every candidate on every fold, then fit the best to all rows.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Weights for both training and validation.
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter.
        """
        spec = Specification.of(self)
        alphas = _candidates(
            "alphas", DEFAULT_ALPHAS if self.alphas is None else self.alphas, lambda a: penalty("Each alpha", a)
        )
        if dask_input.is_lazy(X):
            raise ValueError("Selection needs all rows in memory; call .compute() on X and y first.")
        X = as_table(X, bool(spec.fixed_effects))
        columns = Columns.of(X, spec.linear, spec.fixed_effects)
        table = columns.read(X).with_targets(y, sample_weight)
        rows = table.weighty()
        box = spec.box_for(columns, rows.extent())
        given = default_degrees(box.n_features, len(rows)) if self.degrees is None else self.degrees
        degrees = _candidates("degrees", given, lambda degree: whole("Each degree", degree, 0))
        folds = splits(self.cv, X, table, groups)
        check_request(spec, columns, box, max(degrees), len(rows), thorough=self.degrees is not None)
        if self.degrees is None:
            degrees = _feasible(spec, columns, spec.summarise(columns, rows, box, 1), degrees)

        own_boxes = self.extrapolation == "polynomial" or (
            self.extrapolation == "shape" and _continues_everywhere(spec.shapes_for(columns), box)
        )
        losses = self._losses(
            [
                (spec, columns, table, split, None if own_boxes else box, max(degrees), self.extrapolation)
                for split in folds
            ],
            degrees,
            alphas,
        )
        results = _results(losses, degrees, alphas)
        best = results["params"][results["rank_test_score"].argmin()]
        summary = spec.summarise(columns, rows, box, best["degree"])
        model = solve(spec, columns, summary, best["alpha"], rows, verbose=False)
        self._adopt(State(columns, model), degree_=best["degree"], alpha_=best["alpha"], cv_results_=results)
        return self

    def _losses(self, recipes: list[tuple[Any, ...]], degrees: list[int], alphas: list[float]) -> np.ndarray:
        """The validation losses, of shape (folds, degrees, alphas)."""
        folds = Parallel(self.n_jobs, prefer="threads")(delayed(Fold.of)(*recipe) for recipe in recipes)
        losses = np.empty((len(folds), len(degrees), len(alphas)))

        def score(wanted: np.ndarray, roughly: bool) -> None:
            places = [(k, d) for k in range(len(folds)) for d in np.flatnonzero(wanted.any(axis=1))]
            tasks = [
                delayed(folds[k].losses)(degrees[d], np.compress(wanted[d], alphas).tolist(), roughly)
                for k, d in places
            ]
            finished = Parallel(self.n_jobs, return_as="generator")(tasks)
            if self.verbose:
                from tqdm.auto import tqdm

                finished = tqdm(finished, desc="Candidates" if roughly else "Finalists", total=len(tasks))
            for found, (k, d) in zip(finished, places):
                losses[k, d, wanted[d]] = found

        score(np.ones(losses.shape[1:], dtype=bool), roughly=True)
        mean = losses.mean(axis=0)
        close = mean <= (1 + TOO_CLOSE) * mean.min()
        if close.sum() > 1:
            score(close, roughly=False)
        return losses


def _feasible(spec: Specification, columns: Columns, summary: RowSummary, degrees: list[int]) -> list[int]:
    """The default degrees, from the lowest at which a polynomial can have the shapes."""
    level, spread = summary.level, summary.spread
    for lowest in range(1, HIGHEST_DEGREE + 1):
        try:
            interior(Encoding(spec.shapes_for(columns), summary.box, lowest, spec.order, level, spread))
        except ShapeConflictError:
            if lowest >= max(*degrees, 2):
                raise
        else:
            break
    return [degree for degree in degrees if degree >= lowest] or [lowest]


def _results(losses: np.ndarray, degrees: list[int], alphas: list[float]) -> dict[str, Any]:
    scores = -losses.swapaxes(1, 2).reshape(len(losses), -1)
    mean = scores.mean(axis=0)
    return {
        "params": [{"alpha": alpha, "degree": degree} for alpha, degree in product(alphas, degrees)],
        "param_alpha": np.repeat(alphas, len(degrees)),
        "param_degree": np.tile(degrees, len(alphas)),
        **{f"split{k}_test_score": row for k, row in enumerate(scores)},
        "mean_test_score": mean,
        "std_test_score": scores.std(axis=0),
        "rank_test_score": 1 + (mean[:, None] < mean).sum(axis=1),
    }
