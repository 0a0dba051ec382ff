"""From a summary of the rows to a fitted model.

With c = offset + scale x for the polynomial, and likewise the slopes of the linear columns, a row's residual is
-(v_0 + T x)' a for a diagonal T. The program minimises, in units of y's spread,

    half of  (v_0 + T x)' (mean of a a' + alpha C) (v_0 + T x),        C the mean squared Hessian,

or for a quantile loss, that loss over the rows plus the penalty.
"""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sosreg.limits import require_memory
from sosreg.polynomials import Box, Polynomial, chebyshev
from sosreg.polynomials.monomials import basis_size
from sosreg.regression.fitting.row_summary import RowSummary, levels_of, row_vectors
from sosreg.regression.fitting.specification import Specification
from sosreg.regression.function.model import Diagnostics, Model, Predictor
from sosreg.regression.tables.table import Columns, Table
from sosreg.shapes import inequalities
from sosreg.solvers.objective import Quadratic, QuantileRows
from sosreg.solvers.program import Progress, Settings, Solution
from sosreg.sos.encoding import Encoding, require_basis
from sosreg.sos.optimise import Optimiser, Optimum

QUICK_SUMMARY = 1e9  # operations; a summary with fewer takes so little time that the checks can wait for it


def check_request(
    spec: Specification, columns: Columns, box: Box, degree: int, n_rows: int, thorough: bool = False
) -> None:
    """Raise, before any row is summarised, if the fit is contradictory or too large."""
    n_extra, shapes = len(columns.linear), spec.shapes_for(columns)
    require_basis(box.n_features, degree, n_extra)
    if (columns.linear or columns.fixed) and any(each.kind == "value" for each in inequalities(shapes, box)):
        raise ValueError("Bounded cannot hold once `linear` or `fixed_effects` add to the polynomial; drop one.")
    width = basis_size(box.n_features, degree) + n_extra
    if spec.quantile is not None:
        require_memory(
            8 * n_rows * ((4 if columns.fixed else 2) * width + 40),
            f"loss={spec.loss.name!r} on {n_rows:,} rows and {width:,} coefficients",
            "Lower `degree`, use fewer rows or the squared error",
        )
    if thorough or n_rows * width**2 + width**3 > QUICK_SUMMARY:
        Encoding(shapes, box, degree, spec.order, 0.0, 1.0).require_size(
            spec.solver, n_extra, spec.quantile is not None
        )


class Problem:
    """The fits of one degree to one set of rows. Fits with different penalties share everything here."""

    def __init__(
        self,
        spec: Specification,
        columns: Columns,
        summary: RowSummary,
        degree: int,
        table: Table | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.spec, self.columns, self.summary, self.table = spec, columns, summary, table
        n_extra, width = len(columns.linear), len(summary.moments)
        self.size = basis_size(summary.box.n_features, degree)
        self.used = np.r_[: self.size, width - n_extra - 1 : width]
        products = summary.mean_products
        self.products = products if len(self.used) == width else products[np.ix_(self.used, self.used)]

        self.encoding = encoding = Encoding(
            spec.shapes_for(columns), summary.box, degree, spec.order, summary.level, summary.spread
        )
        encoding.require_size(spec.solver, n_extra, spec.quantile is not None)
        self.optimiser = Optimiser(encoding, n_extra, spec.solver, Settings(spec.tol, spec.max_iter, progress))

        overall = np.sqrt(summary.moments.diagonal()[-n_extra - 1 :] / summary.moments[0, 0])
        self.spread = overall[-1] or encoding.unit
        self.free = np.r_[encoding.free, self.size : self.size + n_extra].astype(int)
        self.T = np.r_[encoding.scale[encoding.free] / encoding.unit, 1 / np.where(overall[:-1], overall[:-1], 1.0)]
        self.v0 = np.r_[encoding.offset[0] - summary.origin[-1], encoding.offset[1:], np.zeros(n_extra), -1.0]
        self.v0 /= encoding.unit

    def _quadratic(self, form: np.ndarray) -> Quadratic:
        pushed = form @ self.v0
        P = form[:-1, :-1] if len(self.free) == len(form) - 1 else form[np.ix_(self.free, self.free)]
        return Quadratic(P * self.T * self.T[:, None], -self.T * pushed[self.free], self.v0 @ pushed / 2)

    def objective(self, alpha: float) -> Quadratic:
        form = self.products
        if self.spec.quantile is not None:
            # The quadratic is halved, the absolute error is twice the median's loss, and y is to have spread 1.
            form = np.zeros_like(form)
            alpha *= (2 if self.spec.loss.name == "quantile" else 1) * self.encoding.unit / self.spread
        if alpha:
            form = form.copy()
            form[: self.size, : self.size] += alpha * chebyshev.curvature_form(
                self.summary.box.n_features, self.encoding.degree
            )
        return self._quadratic(form)

    @cached_property
    def rows(self) -> QuantileRows | None:
        table, summary = self.table, self.summary
        if self.spec.quantile is None or table is None:
            return None
        design, target = np.empty((len(table), len(self.free))), np.empty(len(table))
        for part in chebyshev.chunks(len(table), len(self.used)):
            vectors = row_vectors(table, part, summary.box, self.encoding.degree, summary.origin)
            design[part], target[part] = vectors[self.free].T * self.T, -self.v0 @ vectors
        weights = np.ones(len(table)) if table.weights is None else table.weights
        return QuantileRows(design, target, weights / weights.sum(), self.spec.quantile, levels_of(table))

    def predictor(self, c: np.ndarray, x: np.ndarray, effects: np.ndarray | None) -> Predictor:
        """The function that a polynomial's coefficients and a solver's other variables stand for."""
        summary, unit, count = self.summary, self.encoding.unit, len(self.encoding.free)
        slopes, c = unit * self.T[count:] * x[count:], c.copy()
        intercepts = []
        if summary.levels:
            if effects is None:
                v = np.r_[c[0] - summary.origin[-1], c[1:], slopes, -1.0]
                effects = -summary.level_fits[:, self.used] @ v / unit
            cuts = np.cumsum(summary.sizes)[:-1]
            for levels, values, weights in zip(
                summary.levels, np.split(unit * effects, cuts), np.split(summary.level_totals[:, 0], cuts)
            ):
                mean = weights @ values / weights.sum()
                intercepts.append(dict(zip(levels, (values - mean).tolist())))
                c[0] += mean
        c[0] -= slopes @ summary.origin[:-1]
        return Predictor(self.columns, Polynomial(c, summary.box), self.encoding.shapes, slopes, tuple(intercepts))

    def fit(self, alpha: float) -> Model:
        """The certified fit."""
        objective = self.objective(alpha)
        optimum = self.optimiser.certify(objective, self.rows)
        self._warn_if_short(optimum)
        if self.encoding.open and not alpha and not self._is_determined(objective):
            warnings.warn(
                f"The rows do not determine all {len(self.free)} coefficients, so other fits are as good as this one "
                "and may predict differently. Set `alpha` above 0, lower `degree`, or drop collinear columns.",
                stacklevel=4,
            )
        solution = optimum.solution
        predictor = self.predictor(optimum.certificate.polynomial.coefficients, optimum.x, solution.effects)
        diagnostics = Diagnostics(
            self.summary.n_rows,
            alpha,
            self.spec.loss.name,
            self.spec.quantile,
            self._training_loss(optimum),
            solution.solver,
            solution.n_iter,
            max(optimum.gap, 0.0),
            optimum.binding,
        )
        # Only the constant can have moved, and only where no shape concerns the value.
        return Model(predictor, replace(optimum.certificate, polynomial=predictor.polynomial), diagnostics)

    def estimate(self, alpha: float, roughly: bool) -> Predictor:
        """The same fit without its certificate, for validation."""
        objective = self.objective(alpha)
        found: Solution | Optimum | None = self.optimiser.estimate(objective, self.rows, roughly)
        if found is None:
            found = self.optimiser.certify(objective, self.rows)
            self._warn_if_short(found)
        effects = (found.solution if isinstance(found, Optimum) else found).effects
        return self.predictor(self.encoding.coefficients(found.x), found.x, effects)

    def _warn_if_short(self, optimum: Optimum) -> None:
        solution = optimum.solution
        if optimum.gap > self.optimiser.enough or (not solution.converged and solution.n_iter == self.spec.max_iter):
            warnings.warn(
                f"The solver {solution.solver!r} stopped after {solution.n_iter} iterations. The fit is certified, but "
                f"the gap to the optimum may be {optimum.gap:.1e} of its objective. Raise `max_iter` or `alpha`, lower "
                "`degree`, or try another `solver`.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _is_determined(self, objective: Quadratic) -> bool:
        if objective.is_determined:
            return True
        count = len(self.encoding.free)
        scale = np.r_[np.ones(count), self.T[count:]]
        return Quadratic(self.products[np.ix_(self.free, self.free)] * scale * scale[:, None], scale, 0.0).is_determined

    def _training_loss(self, optimum: Optimum) -> float:
        unit = self.encoding.unit
        if self.rows is not None:
            factor = 2 if self.spec.loss.name == "absolute_error" else 1
            return factor * unit * self.rows.value(optimum.x, optimum.solution.effects)
        v = self.v0.copy()
        v[self.free] += self.T * optimum.x
        return max(float(v @ self.products @ v), 0.0) * unit**2
