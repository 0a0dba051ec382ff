"""Elasticities of substitution, from derivatives that have no units.

With S = sum_k x_k f_k, the shares are g_i = x_i f_i / S and the curvatures are H_ij = x_i x_j f_ij / S. Then

    direct     g_i g_j (g_i + g_j) / (2 H_ij g_i g_j - H_ii g_j^2 - H_jj g_i^2)
    allen      A_ij, the entry of the inverse of the bordered matrix [[H, g], [g', 0]]
    morishima  g_i (A_ij - A_ii)

g has shape (n_rows, n), and H and each result (n_rows, n, n). For two inputs the three agree.
"""

import numpy as np

LARGEST = 1e6  # an elasticity beyond this is the solver's rounding on a straight isoquant


def direct(g: np.ndarray, H: np.ndarray) -> np.ndarray:
    gi, gj = g[:, :, None], g[:, None, :]
    own = np.diagonal(H, axis1=1, axis2=2)
    bend = 2 * H * gi * gj - own[:, :, None] * gj**2 - own[:, None, :] * gi**2
    top = gi * gj * (gi + gj)
    return np.divide(top, bend, out=np.full_like(H, np.inf), where=LARGEST * np.abs(bend) > np.abs(top))


def allen(g: np.ndarray, H: np.ndarray) -> np.ndarray:
    if g.shape[1] == 2:  # straight isoquants then have a meaning, which the inverse would lose
        return direct(g, H)
    bordered = np.block([[H, g[:, :, None]], [g[:, None, :], np.zeros((len(g), 1, 1))]])
    # Dividing by the roots of the shares keeps an input of small share from passing for a singular direction.
    root = np.sqrt(np.column_stack([g, np.ones(len(g))]))
    scale = root[:, :, None] * root[:, None, :]
    regular = LARGEST * np.abs(np.linalg.eigvalsh(bordered / scale)).min(axis=1) > 1
    inverse = np.full_like(bordered, np.nan)
    inverse[regular] = np.linalg.inv(bordered[regular])
    return inverse[:, :-1, :-1]


def morishima(g: np.ndarray, H: np.ndarray) -> np.ndarray:
    A = allen(g, H)
    if g.shape[1] == 2:
        return A
    own = np.diagonal(A, axis1=1, axis2=2)
    return g[:, :, None] * (A - own[:, :, None])


KINDS = {"direct": direct, "allen": allen, "morishima": morishima}
