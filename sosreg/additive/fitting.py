"""From a table to a fitted additive model. It minimises, under the shapes,

weighted mean loss  +  sum over terms of  alpha_t * sum_k theta_k^2 / variance_k.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sosreg.additive import lookups
from sosreg.additive.design import Design, Sample
from sosreg.additive.model import AdditiveModel, Diagnostics
from sosreg.additive.predictor import SumOfTerms
from sosreg.additive.preparation import Prepared, first_terms, prepare
from sosreg.additive.request import Request
from sosreg.additive.rules import Rules
from sosreg.additive.search.degrees import raised_degrees
from sosreg.additive.search.evidence import Posterior
from sosreg.additive.search.interactions import affordable_pairs
from sosreg.additive.search.rounds import FIRST_UPDATES, search, search_sample
from sosreg.additive.search.smoother import GivenAlpha, Smoother
from sosreg.additive.shaped import ShapedProblem, Solved
from sosreg.additive.terms import Term, main_effects
from sosreg.regression.fitting.losses import SmoothLoss
from sosreg.regression.fitting.newton import MAX_STEPS, Iterate, LocalModel, descend
from sosreg.threads import single_thread

NEWTON_TOL = 1e-6  # Newton's method stops after a step that promised under this share of the objective

Report = Callable[[str], object]


@contextmanager
def _progress(verbose: bool) -> Iterator[Report]:
    """A callback that counts a step of the fit on standard error, under the name of its stage."""
    if not verbose:
        yield lambda stage: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="Fitting", unit=" steps") as bar:

        def advance(stage: str) -> None:
            bar.set_postfix_str(stage, refresh=False)
            bar.update()
            bar.refresh()

        yield advance


def fit(request: Request, X: Any, y: np.ndarray, weights: np.ndarray | None, verbose: bool) -> AdditiveModel:
    """The certified model of a table that `as_mixed_table` has passed."""
    with single_thread(), _progress(verbose) as report:
        report("reading")
        prepared = prepare(request, X, y.astype(float, copy=False), weights)
        report("penalties")
        sample, smoother = _first_fit(request, prepared)
        rules = prepared.rules
        is_open = rules.open_pairs() & affordable_pairs(sample.coding)
        alphas = search(smoother, sample, is_open, request.n_sought, request.given_alpha, report)

        design, shift = smoother.design, smoother.model.shift
        first = Posterior(smoother.posterior.equations, design.products, alphas)
        problem = ShapedProblem(request.spec, sample.coding, rules, first, shift, lambda *_: report("shapes"))
        solved, loss, has_settled = problem.solve(first, shift), smoother.loss, True
        if loss.needs_rows:
            solved, loss, has_settled = _descend(problem, design, first, solved, loss, request.spec.tol or NEWTON_TOL)
        model = _model(design, rules, first, solved, loss)

    solution, gap = solved.optimum.solution, solved.optimum.gap
    was_cut_short = not solution.converged and solution.n_iter == request.spec.max_iter
    if gap > problem.optimiser.enough or was_cut_short or not has_settled:
        warnings.warn(
            f"The solver {solution.solver!r} stopped after {solution.n_iter} iterations. The fit is certified, but may "
            "lie short of the optimum. Raise `max_iter` or `alpha`, or try another `solver`.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return model


def _first_fit(request: Request, prepared: Prepared) -> tuple[Sample, Smoother]:
    """The rows coded with their final degrees, and the settled fit from which the search starts.

    The degrees come from a pilot that ignores `interactions` and `alpha`, so that a model's own repeat it.
    """
    sample, rules, ceilings = prepared

    def settled(rows: Sample, terms: list[Term], given: GivenAlpha) -> Smoother:
        smoother = Smoother(search_sample(rows), terms, request.loss, dispersion=1.0 if request.is_binary else None)
        smoother.settle(FIRST_UPDATES, given)
        return smoother

    terms = first_terms(request, sample.coding, rules)
    if ceilings != sample.coding.degrees:
        pilot = settled(sample, main_effects(sample.coding), lambda term: None)
        degrees = raised_degrees(pilot, ceilings)
        if degrees == sample.coding.degrees and not request.interactions and request.alpha is None:
            return sample, pilot
        del pilot  # it holds its design
        sample = sample.with_degrees(degrees)
        terms = first_terms(request, sample.coding, rules)
    return sample, settled(sample, terms, request.given_alpha)


def _descend(
    problem: ShapedProblem, design: Design, first: Posterior, start: Solved, loss: SmoothLoss, tol: float
) -> tuple[Solved, SmoothLoss, bool]:
    """Newton's method under the shapes: its last minimiser, the loss as tuned, and whether it came to rest."""
    last = start

    def as_iterate(solved: Solved) -> Iterate:
        return Iterate(solved.coefficients, design.predict(solved.coefficients))

    def solve(model: LocalModel) -> Iterate:
        nonlocal last
        posterior = Posterior(design.equations(model), design.products, first.alphas)
        last = problem.solve(posterior, model.shift)
        return as_iterate(last)

    def penalty(coefficients: np.ndarray) -> float:
        return float(first.ridge @ coefficients**2)

    descent = descend(loss, design.sample.y, design.sample.shares, as_iterate(start), solve, penalty, tol)
    return last, descent.loss, descent.n_steps < MAX_STEPS


def _model(design: Design, rules: Rules, first: Posterior, solved: Solved, loss: SmoothLoss) -> AdditiveModel:
    sample, products, optimum = design.sample, design.products, solved.optimum
    tables = {}
    for i, (term, part) in enumerate(zip(products.terms, products.slices)):
        if term.kind != "polynomial":
            extras = solved.extras[part] if rules.sign_of(term) else None
            tables[i] = lookups.table_of(sample.coding, term, solved.coefficients[part], extras)
    predictor = SumOfTerms(sample.coding, rules, products.terms, optimum.certificate.polynomial, tables)

    eta, means, deviations = design.describe(solved.coefficients)
    diagnostics = Diagnostics(
        n_rows=len(sample),
        training_loss=float(sample.shares @ loss.values(sample.y, eta)),
        alphas=first.alphas,
        freedoms=first.freedoms,
        means=means,
        importances=deviations,
        solver=optimum.solution.solver,
        n_iter=optimum.solution.n_iter,
        gap=max(optimum.gap, 0.0),
        binding=optimum.binding,
    )
    return AdditiveModel(predictor, optimum.certificate, loss, diagnostics)
