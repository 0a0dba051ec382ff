"""A model as a polynomial in some of its features, with the others at given values; and the curvature proved of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from sosreg.export.formula import Formula
from sosreg.polynomials import Polynomial, chebyshev
from sosreg.polynomials.basis import Basis, Term
from sosreg.sos.matrices import MatrixInequality
from sosreg.sos.proof import Proof


@dataclass(frozen=True, eq=False)
class Section:
    """`polynomial` is in the free features, whose places in the model's own polynomial are `axes`."""

    formula: Formula
    axes: list[int]
    point: np.ndarray  # in the model's polynomial: the given features, and the middle of the others
    polynomial: Polynomial

    @classmethod
    def of(cls, formula: Formula, values: dict[int, Any]) -> "Section":
        whole = formula.certificate.polynomial
        axes = [axis for position, axis in formula.axes.items() if position not in values]
        row = formula.box.center.copy()
        for position, axis in formula.axes.items():
            row[axis] = values.get(position, row[axis])
        point = whole.box.clip(formula.certificate.logarithms.to_logs(row))

        # A feature without width is held too: the box's constraints fix it.
        varying = [a for a in axes if whole.box.lower[a] < whole.box.upper[a]]
        held = [a for a in range(whole.n_features) if a not in varying]
        waves = chebyshev.waves(whole.box.to_unit(point[None]), whole.degree)[:, :, 0]
        weights = waves[whole.exponents[:, held], held].prod(axis=1)
        terms = [([axes.index(a) for a in term.features if a in varying], term.degree) for term in whole.basis.terms]
        basis = Basis.of_terms(len(axes), terms)
        places = basis.places(whole.exponents[:, axes] * np.isin(axes, varying))
        c = np.bincount(places, weights * whole.coefficients, basis.size)
        return cls(formula, axes, point, Polynomial(c, whole.box.select(axes), basis))

    def curved_groups(self) -> list[list[int]]:
        """The sets of features that are tied together by terms above degree 1."""
        exponents = self.polynomial.exponents[self.polynomial.coefficients != 0]
        involved = (exponents[exponents.sum(axis=1) > 1] > 0).astype(int)
        _, labels = connected_components(sp.csr_array(involved.T @ involved))
        return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels[involved.any(axis=0)])]

    def curvature(self) -> tuple[int, list[Term]]:
        """1 for convex or -1 for concave, and the moments that make Jensen's inequality hold."""
        groups = self.curved_groups()
        for sign in 1, -1:
            proofs = [self._proof(group, sign) for group in groups]
            if all(proofs):
                return sign, [
                    each for group, proof in zip(groups, proofs) if proof for each in self._cliques(group, proof)
                ]
        names = [self.polynomial.box.labels[a] for group in groups for a in group]
        raise ValueError(
            f"The model is not proved convex or concave in {names} on the whole box, and CVXPY needs one or the other. "
            f"Fit it with the shape Convex({names}) or Concave({names}), or fix some of those columns with `given`."
        )

    def _proof(self, group: list[int], sign: int) -> Proof | None:
        certificate = self.formula.certificate
        for matrix, proof in zip(certificate.matrices(), certificate.proofs):
            inequality = matrix.inequality
            is_signed = matrix.sign == sign and all(inequality.bend(self.axes[a], 0.0) for a in group)
            if is_signed and sign * inequality.bound(sign) >= 0 and self._is_covered_by(matrix):
                return proof
        return None

    def _is_covered_by(self, matrix: MatrixInequality) -> bool:
        ends = np.array([self.point, self.point])
        ends[:, self.axes] = self.polynomial.box.lower, self.polynomial.box.upper
        return bool(matrix.inequality.box.contains(ends).all())

    def _cliques(self, group: list[int], proof: Proof) -> list[Term]:
        cliques = []
        for term in self.polynomial.basis.terms:
            features = tuple(a for a in term.features if a in group)
            if features and term.degree > 1:
                wanted = {self.axes[a] for a in features}
                orders = [clique.order for clique in proof.cliques if wanted <= set(clique.features)] or [0]
                order = max(orders) if proof.cliques else proof.order
                cliques.append(Term(features, 2 * max(order + 1, (term.degree + 1) // 2)))
        return cliques
