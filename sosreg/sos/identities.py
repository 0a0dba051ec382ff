"""Proofs as sympy expressions."""

from dataclasses import dataclass

import numpy as np
import sympy

from sosreg.polynomials import Basis, Polynomial, chebyshev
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
    symbols = box_symbols(region)
    directions = [sympy.Dummy(f"v{a}") for a in range(m)] if m > 1 else []
    v = directions or [sympy.S.One]
    lines = [(float(center), float(scale)) for center, scale in region.exact_map()]

    def form(columns: np.ndarray) -> sympy.Expr:
        basis = proof.basis(matrix)
        full = Basis.full(basis.n_features, basis.degree)
        padded = np.zeros((full.size, columns.shape[1]))
        padded[full.embedding(basis)] = columns
        parts = (to_expression(column, basis.degree, region, symbols) for column in padded.T)
        return sympy.Add(*((1 if a == b else 2) * v[a] * v[b] * part for a, b, part in zip(*entries(m)[:2], parts)))

    terms = []
    for clique, stacks in proof.squares(matrix):
        features, rows = clique.features or (0,), len(clique.rows)
        variables = [symbols[a] for a in features] + [v[row] for row in clique.rows]
        for (basis, axes), stack in zip(clique.putinar.bases, stacks):
            degree = int(basis.max())
            to_powers = [chebyshev.to_user_powers(degree, *region.exact_map()[a]).astype(float) for a in features]
            for j, wide in zip(axes, stack):
                F = np.transpose(np.linalg.qr(wide.T, mode="r"))  # the same Gram matrix, from fewer squares
                maps = [each @ _second_kind(degree) if i == j else each for i, each in enumerate(to_powers)]
                by_function = F.reshape(rows, len(basis), -1).swapaxes(0, 1)
                powers = Basis.full(len(features), degree).transform(by_function, maps)[:, :, F.any(axis=0)]
                # A square is linear in the directions: list its terms as powers of the features and one direction.
                exponents = np.hstack([np.tile(basis, (rows, 1)), np.repeat(np.eye(rows, dtype=int), len(basis), 0)])
                squares = [power_expression(q.ravel(), exponents, variables) for q in powers.T]
                a = None if j is None else features[j]
                terms.append(
                    (sympy.S.One if a is None else 1 - ((symbols[a] - lines[a][0]) / lines[a][1]) ** 2, squares)
                )
    target = proof.target(matrix, polynomial.coefficients)
    return Identity(str(matrix), form(target), terms, form(proof.remainder(matrix, target)), directions)
