"""The three ways to minimise a loss over the polynomials that have some shapes.

Each minimises  mean loss + c' (alpha C) c.  Solvers see it in units of y's spread, and a sum of squares halved.
"""

from dataclasses import dataclass, replace

import numpy as np

from sosreg.regression.fitting import newton
from sosreg.regression.fitting.least_squares import LeastSquares, Objective
from sosreg.regression.fitting.losses import SmoothLoss
from sosreg.regression.fitting.newton import Descent, Iterate, LocalModel
from sosreg.regression.fitting.rows import Rows
from sosreg.solvers.objective import Quadratic, QuantileRows
from sosreg.solvers.program import Solution, WarmStart
from sosreg.sos.optimise import Optimiser, Optimum

ROUGH_FALL = 1e-4  # Newton's tolerance for a fit that is only scored; the step that it still takes leaves far less


@dataclass(frozen=True)
class Answer:
    c: np.ndarray  # the polynomial's coefficients, then the slopes of the linear columns
    effects: np.ndarray  # the intercepts of all levels
    objective: Objective  # of least squares on the rows
    solution: Solution
    optimum: Optimum | None  # if it is certified
    gap: float = 0.0  # to the optimum, relatively, if it is certified
    descent: Descent | None = None
    n_iter: int = 0  # of all the solves that led to it


@dataclass
class Minimisation:
    """One fit at one penalty. The loss calls the method that suits it."""

    squares: LeastSquares
    rows: Rows | None
    optimiser: Optimiser
    penalty: np.ndarray | None  # alpha C, in the loss's units
    certified: bool
    roughly: bool = False
    warm_start: WarmStart | None = None  # each solve leaves one for the next
    earlier: Answer | None = None  # at another penalty
    n_iter: int = 0  # of all solves

    def least_squares(self) -> Answer:
        return self._least_squares(self.squares, self.squares.objective(self.penalty), self.certified)

    def pinball(self, quantile: float, factor: float) -> Answer:
        assert self.rows is not None
        squares, rows = self.squares, self.rows
        # The loss is divided by factor * unit, and the penalty by 2 unit^2.
        penalty = None if self.penalty is None else self.penalty * (2 * squares.unit / factor)
        objective = squares.objective(penalty)
        optimiser = self.optimiser.changed(objective.stretch)
        B, b = rows.in_variables
        if objective.stretch is not None:
            B = B @ objective.stretch
        form = squares.padded(np.zeros((0, 0)) if penalty is None else penalty)
        quadratic = squares.quadratic(form, optimiser.parametrisation)
        losses = QuantileRows(B, b, rows.shares, quantile, rows.levels)

        c, solution, optimum = self._solve(optimiser, quadratic, losses, self.certified)
        effects = np.empty(0) if solution.effects is None else squares.unit * solution.effects
        return Answer(c, effects, objective, solution, optimum, optimum.gap if optimum else 0.0)

    def newton(self, loss: SmoothLoss) -> Answer:
        assert self.rows is not None
        rows = self.rows
        first = self.squares.objective(self.penalty)
        latest = self.earlier or self._least_squares(self.squares, first, certified=False)

        def solve(model: LocalModel) -> Iterate:
            nonlocal latest
            latest = self._step(model, certified=False)
            return self._iterate(latest)

        tol = max(self.optimiser.settings.tol or newton.TOL, ROUGH_FALL if self.roughly else 0.0)
        start = self._iterate(latest)
        descent = newton.descend(loss, rows.y, rows.table.weights, start, solve, self._penalty_at, tol)
        if not self.certified:
            return replace(latest, objective=first, descent=descent)

        last = self._step(descent.model, certified=True)
        end = self._iterate(last)
        value = float(rows.shares @ descent.loss.values(rows.y, end.eta)) + self._penalty_at(end.x)
        return replace(last, objective=first, gap=last.gap + descent.gap(value), descent=descent)

    def _iterate(self, answer: Answer) -> Iterate:
        assert self.rows is not None
        return Iterate(answer.c, self.rows.fitted(answer.c, answer.effects))

    def _penalty_at(self, c: np.ndarray) -> float:
        if self.penalty is None:
            return 0.0
        polynomial = c[: len(self.penalty)]
        return float(polynomial @ self.penalty @ polynomial)

    def _step(self, model: LocalModel, certified: bool) -> Answer:
        """The minimiser of a local model. Least squares takes a mean, so all is divided by the model's weight."""
        assert self.rows is not None
        plain, total_weight = self.squares, model.weights.sum()
        table = replace(self.rows.table, y=model.target, weights=model.weights)
        summary = plain.summary.reweighted(table, plain.degree)
        squares = LeastSquares(summary, plain.degree, plain.parametrisation, plain.unit)
        objective = squares.objective(None if self.penalty is None else self.penalty / total_weight)

        quadratic = objective.quadratic
        constant = quadratic.constant + model.shift / total_weight / (2 * plain.unit**2)

        def solve(floor: float) -> Answer:
            shifted = quadratic.with_linear(quadratic.q, constant, floor)
            return self._least_squares(squares, replace(objective, quadratic=shifted), certified)

        # Tolerances are relative to the height above the floor, so the highest floor that holds is best. It is 0,
        # unless the model promises more than the whole loss.
        answer = solve(floor=0.0)
        unconstrained = constant - float(quadratic.q @ quadratic.minimiser) / 2
        if unconstrained < 0 and answer.solution.bound <= 0 and answer.solution.solver != "least_squares":
            answer = solve(floor=unconstrained)
        return answer

    def _least_squares(self, squares: LeastSquares, objective: Objective, certified: bool) -> Answer:
        optimiser = self.optimiser.changed(objective.stretch)
        c, solution, optimum = self._solve(optimiser, objective.quadratic, None, certified)
        return Answer(c, squares.effects(c), objective, solution, optimum, optimum.gap if optimum else 0.0)

    def _solve(
        self, optimiser: Optimiser, quadratic: Quadratic, losses: QuantileRows | None, certified: bool
    ) -> tuple[np.ndarray, Solution, Optimum | None]:
        solution = None if certified else optimiser.estimate(quadratic, losses, self.roughly, self.warm_start)
        if solution is None:
            optimum = optimiser.certify(quadratic, losses, self.warm_start)
            c, solution = optimum.c, optimum.solution
        else:
            c, optimum = optimiser.parametrisation.coefficients(solution.x), None
        self.warm_start = solution.warm_start or self.warm_start
        self.n_iter += solution.n_iter
        return c, solution, optimum
