"""Proofs as sympy expressions."""

from dataclasses import dataclass

import numpy as np
import sympy

from sosreg.polynomials import Polynomial, chebyshev
from sosreg.polynomials.monomials import along_axes
from sosreg.polynomials.symbolic import box_symbols, power_expression, to_expression
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.proof import Proof
from sosreg.symmetric import entries


@dataclass(frozen=True)
class Identity:
    """``expression = sum(multiplier * sum(q**2 for q in squares) for multiplier, squares in terms) + remainder``.

    Attributes
    ----------
    statement : str
        The inequality that the identity proves.
    expression : sympy expression
        What must not be negative on the box, up to a positive factor. For a matrix M it is the form ``v' M v`` in
        the `directions` v, each scaled by a positive factor.
    terms : list of (multiplier, squares)
        Each multiplier is 1, or a quadratic in one feature that is not negative on the box.
    remainder : sympy expression
        What is left. It is small, and its constant part outweighs the rest.
    directions : list of sympy symbols
        Empty for an inequality between numbers.
    """

    statement: str
    expression: sympy.Expr
    terms: list[tuple[sympy.Expr, list[sympy.Expr]]]
    remainder: sympy.Expr
    directions: list[sympy.Symbol]


def _second_kind(degree: int) -> np.ndarray:
    """The map from coefficients of U_k to those of T_k:  U_k = 2 (T_k + T_{k-2} + ...), with T_0 halved."""
    i, k = np.indices((degree + 1, degree + 1))
    return ((i <= k) & ((k - i) % 2 == 0)) * np.where(i, 2.0, 1.0)


def identity(polynomial: Polynomial, matrix: MatrixInequality, proof: Proof) -> Identity:
    region, m = matrix.inequality.box, matrix.side
    symbols, n = box_symbols(region), region.n_features
    directions = [sympy.Dummy(f"v{a}") for a in range(m)] if m > 1 else []
    v = directions or [sympy.S.One]
    lines = [(float(center), float(scale)) for center, scale in region.exact_map()]

    def form(columns: np.ndarray) -> sympy.Expr:
        degree = max(matrix.own_degree, 2 * proof.order)
        parts = (to_expression(column, degree, region, symbols) for column in columns.T)
        return sympy.Add(*((1 if a == b else 2) * v[a] * v[b] * part for a, b, part in zip(*entries(m)[:2], parts)))

    terms = []
    for (basis, axes), stack in zip(proof.space(matrix).bases, proof.factors):
        degree = int(basis.max())
        to_powers = [chebyshev.to_user_powers(degree, *line).astype(float) for line in region.exact_map()]
        for j, wide in zip(axes, stack):
            F = np.transpose(np.linalg.qr(wide.T, mode="r"))  # the same Gram matrix, from no more squares than its side
            maps = [each @ _second_kind(degree) if i == j else each for i, each in enumerate(to_powers)]
            powers = along_axes(F.reshape(m, len(basis), -1).swapaxes(0, 1), degree, maps)[:, :, F.any(axis=0)]
            # A square is linear in the directions: list its terms as powers of the features and one direction.
            exponents = np.hstack([np.tile(basis, (m, 1)), np.repeat(np.eye(m, dtype=int), len(basis), axis=0)])
            squares = [
                power_expression(q.ravel(), exponents[:, : n + len(directions)], symbols + directions) for q in powers.T
            ]
            terms.append((sympy.S.One if j is None else 1 - ((symbols[j] - lines[j][0]) / lines[j][1]) ** 2, squares))
    target = proof.target(matrix, polynomial.coefficients)
    return Identity(str(matrix), form(target), terms, form(proof.remainder(matrix, target)), directions)
