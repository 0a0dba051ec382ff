"""Many small linear programs at once, by the dual simplex method:

    maximise t   subject to   t <= v_i + g_i'u  for each piece i,   -1 <= u <= 1.

A basis is n + 1 constraints that hold with equality; B is the inverse of their matrix, so the vertex (u, t) is B times
their right-hand sides, and the last row of B holds their multipliers. Those of the pieces are weights that sum to one
at every iteration. Bounds built from the weights hold for any weights, so nothing rests on convergence.
"""

import numpy as np

FEASIBLE = 1e-12  # a smaller violation, with slopes scaled to 1, is rounding
SMALLEST_PIVOT = 1e-9  # a smaller one would ruin B
TILT = 1e-11  # a generic slope of this size in the objective breaks the ties on which the method could cycle
PIVOTS_PER_VARIABLE = 30  # several times what programs with thousands of pieces take


def maximin(v: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From v of shape (m, k) and g of shape (m, n, k): the best u, the pieces that bind, and their weights.

    The shapes returned are (m, n), (m, n + 1) and (m, n + 1).
    """
    m, n, k = g.shape
    size = np.abs(g).max(axis=(1, 2))[:, None]
    size[size == 0] = 1.0
    v = (v - v.min(axis=1, keepdims=True)) / size
    g = g / size[..., None]
    objective = np.append(TILT / np.sqrt(2 + np.arange(n)), 1.0)

    # Start from the lowest piece at its best corner. Constraints from k on are the faces of the cube.
    live = np.arange(m)
    axes = np.arange(n)
    first = v.argmin(axis=1)
    corner = np.where(g[live, :, first] + objective[:n] < 0, -1.0, 1.0)
    B = np.zeros((m, n + 1, n + 1))
    B[:, axes, axes] = corner
    B[:, n, :n] = g[live, :, first] * corner
    B[:, n, n] = 1.0
    basis = np.column_stack([np.full((m, n), k), first])
    sides = np.column_stack([np.ones((m, n)), np.zeros(m)])

    for _ in range(PIVOTS_PER_VARIABLE * (n + 1)):
        vertex = np.einsum("mij,mj->mi", B[live], sides[live])
        u, t = vertex[:, :n], vertex[:, n:]
        violation = np.hstack([t - v - (u[:, None, :] @ g)[:, 0], np.abs(u) - 1])
        enter = violation.argmax(axis=1)
        violated = violation.max(axis=1) > FEASIBLE
        if not violated.all():
            live, v, g, u, enter = live[violated], v[violated], g[violated], u[violated], enter[violated]
        if not len(live):
            break

        # The most violated constraint enters the basis, and the first whose multiplier would turn negative leaves.
        each = np.arange(len(live))
        is_piece = enter < k
        piece = np.minimum(enter, k - 1)
        face = np.sign(u) * (axes == enter[:, None] - k)
        normal = np.column_stack([np.where(is_piece[:, None], -g[each, :, piece], face), is_piece])
        inverse = B[live]
        alpha = np.einsum("mi,mij->mj", normal, inverse)
        ratio = np.divide(objective @ inverse, alpha, out=np.full_like(alpha, np.inf), where=alpha > SMALLEST_PIVOT)
        leave = ratio.argmin(axis=1)
        column = inverse[each, :, leave] / np.maximum(alpha[each, leave], SMALLEST_PIVOT)[:, None]
        alpha[each, leave] -= 1
        B[live] = inverse - column[:, :, None] * alpha[:, None, :]
        basis[live, leave] = enter
        sides[live, leave] = np.where(is_piece, v[each, piece], 1.0)

    weights = np.maximum(B[:, n], 0) * (basis < k) + np.finfo(float).tiny
    u = np.clip(np.einsum("mij,mj->mi", B[:, :n], sides), -1, 1)
    return u, np.minimum(basis, k - 1), weights / weights.sum(axis=1, keepdims=True)
