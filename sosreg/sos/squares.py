"""Write a polynomial as a sum of squares on all of R^n:  p = b' Q b  for monomials b and Q as definite as possible."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import sympy
from scipy.linalg import qr

from sosreg import solvers
from sosreg.polynomials.expressions import power_expression
from sosreg.polynomials.monomials import monomial_basis, positions
from sosreg.polynomials.symbolic import as_expression, power_series
from sosreg.solvers.program import Cone, Nodes, Stack
from sosreg.sos.certificate import MOST_VIOLATION
from sosreg.sos.certify import Status, WithStatus
from sosreg.sos.dips import balance, has_dip, monomials
from sosreg.sos.gram import gram_map
from sosreg.sos.margin import largest_margin, maximise_margin
from sosreg.symmetric import psd_factors
from sosreg.threads import single_thread

DEFINITE = 1e-9  # a Gram matrix whose least eigenvalue is above this absorbs every rounding error
NODE_REACH = 1.3  # monomials of different degrees are told apart best on a box a little larger than the unit one


@dataclass(frozen=True)
class Decomposition(WithStatus):
    """What `sum_of_squares` found.

    Attributes
    ----------
    status : {"proved", "within_tolerance", "refuted", "undecided"}
        "within_tolerance" is a decomposition on the edge of the cone, as for any polynomial with a zero. "refuted"
        means that there is no decomposition; the polynomial may still be nowhere negative.
    squares : list of sympy expressions
        Polynomials whose squares add up to the input; empty for the last two outcomes.
    residual : float
        The largest coefficient, in absolute value, of the input less that sum.
    """

    status: Status
    squares: list[sympy.Expr]
    residual: float


class PowerSpace:
    """Gram matrices on some monomials, with one equation for each monomial that their products reach."""

    def __init__(self, basis: np.ndarray) -> None:
        self.basis, full = basis, gram_map(basis)
        self.places = np.flatnonzero(np.diff(full.indptr))
        self.size, self.dimensions = len(self.places), [(1, len(basis))]
        self.stacks = (Stack(1, len(basis), full[self.places], basis.sum(axis=1)),)
        first = self.stacks[0].map.indices[self.stacks[0].map.indptr[:-1]]
        self.exponents = basis[first // len(basis)] + basis[first % len(basis)]

    @property
    def inverse_normal(self) -> sp.dia_array:
        return sp.diags_array(1 / self.stacks[0].map.sum(axis=1))

    @cached_property
    def _points(self) -> np.ndarray:
        angles = np.random.default_rng(0).uniform(0, np.pi, (2 * self.size + 20, self.basis.shape[1]))
        candidates = NODE_REACH * np.cos(angles)
        values = monomials(candidates, self.exponents)
        pivots = qr(values.T / np.linalg.norm(values, axis=1), mode="r", pivoting=True)[1]
        return candidates[pivots[: self.size]]

    @cached_property
    def evaluation(self) -> np.ndarray:
        return monomials(self._points, self.exponents)

    @cached_property
    def nodes(self) -> Nodes:
        moments = np.where(self.exponents % 2, 0.0, NODE_REACH**self.exponents / (self.exponents + 1)).prod(axis=1)
        return Nodes((monomials(self._points, self.basis)[None],), np.linalg.solve(self.evaluation.T, moments))


def _useful_monomials(terms: np.ndarray) -> np.ndarray:
    """The monomials that can occur in a square. One whose own square neither is a term nor can cancel cannot."""
    degrees = terms.sum(axis=1)
    basis = monomial_basis(terms.shape[1], degrees.max() // 2)
    basis = basis[(2 * basis <= terms.max(axis=0)).all(axis=1) & (2 * basis.sum(axis=1) >= degrees.min())]
    while len(basis):
        squares = positions(2 * basis)
        kept = np.isin(squares, positions(terms)) | (np.diff(gram_map(basis).indptr)[squares] > 1)
        if kept.all():
            break
        basis = basis[kept]
    return basis


def sum_of_squares(expr: Any) -> Decomposition:
    """Write a sympy polynomial as a sum of squares of polynomials, or find that it is none.

    Parameters
    ----------
    expr : sympy expression or Poly
    """
    series = power_series(expr)
    c = series.coefficients.astype(float)
    if not c.any():
        return Decomposition("proved", [], 0.0)
    terms, largest = series.basis.exponents[c != 0], float(np.abs(c).max())
    basis = _useful_monomials(terms)
    if not len(basis) or not np.isin(np.flatnonzero(c), (space := PowerSpace(basis)).places).all():
        return Decomposition("refuted", [], largest)
    solvers.require_size("interior_point", 1, [(space, 1)])

    logs, shift = balance(terms, c[c != 0])
    target = c[space.places] * np.exp(-space.exponents @ logs - shift)

    gram, identity = space.stacks[0].map, np.eye(len(basis))
    with single_thread():
        solution = maximise_margin([Cone(space, 1, np.zeros((space.size, 0)), target)], gram @ identity.ravel())
    F, margin = solution.factors[0][0][0], solution.x[-1]
    Q = F @ F.T + margin * identity
    Q += (gram.T @ (space.inverse_normal @ (target - gram @ Q.ravel()))).reshape(Q.shape)
    F = psd_factors(Q)[:, ::-1]
    weights = (F * F).sum(axis=0)
    F = F[:, weights > DEFINITE]
    if np.abs(target - gram @ (F @ F.T).ravel()).max() > MOST_VIOLATION:
        is_refuted = largest_margin(solution) < -MOST_VIOLATION or has_dip(as_expression(expr), series)
        return Decomposition("refuted" if is_refuted else "undecided", [], largest)
    is_definite = weights.min() > DEFINITE
    if not is_definite and has_dip(as_expression(expr), series):
        return Decomposition("refuted", [], largest)
    F *= np.exp(basis @ logs + shift / 2)[:, None]
    residual = float(np.abs(c[space.places] - gram @ (F @ F.T).ravel()).max())
    squares = [power_expression(column, basis, series.symbols) for column in F.T]
    return Decomposition("proved" if is_definite else "within_tolerance", squares, residual)
