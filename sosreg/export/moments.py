"""A convex polynomial as the least value of a semidefinite program.

Let m hold numbers m_e that pose as the means of T_e(z) under some distribution on the unit box, with m_0 = 1 and the
first moments equal to z. Require the moment matrix, and the localising matrix of each 1 - z_j^2, to be semidefinite.
If the Hessian has a certificate of order r and the moments reach degree 2r + 2, Jensen's inequality holds for them:

    sum_e c_e m_e >= p(z),

with equality for the point mass at z. A sum of terms needs these matrices for each term only.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from sosreg.polynomials.basis import Basis, Term
from sosreg.sos.gram import putinar
from sosreg.symmetric import entries


def least_mean(
    c: np.ndarray, basis: Basis, cliques: Sequence[Term], z: cp.Expression
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The mean of the polynomial, and the constraints on the moments. Each clique has an even degree."""
    joint = Basis.of_terms(basis.n_features, [*basis.terms, *cliques, (range(basis.n_features), 1)])
    higher = cp.Variable(joint.size - 1 - basis.n_features)
    moments = cp.hstack([np.ones(1), z, higher])
    constraints = []
    for clique in cliques:
        own = moments[joint.places(joint.term_exponents(clique))]
        certificates = putinar(len(clique.features), clique.degree // 2)
        for plain, (count, size) in zip(certificates.plain_maps, certificates.dimensions):
            a, b, _ = entries(size)
            for j in range(count):
                # Each matrix is the adjoint of a Gram map. Without a variable of its own, Clarabel often stalls.
                matrix = cp.Variable((size, size), PSD=True)
                constraints.append(matrix[a, b] == plain[:, (j * size + a) * size + b].T @ own)
    return c @ moments[joint.embedding(basis)], constraints
