"""The X-transform  g^X(y) = max over the box of Phi(x, y) - g(x),  with a bracket around each value."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sosreg.checks import whole
from sosreg.maxima.branching import MAX_CELLS, Bracket, LipschitzGaps, PieceGaps, maximize, to_rows
from sosreg.polynomials import Box, Polynomial
from sosreg.polynomials.factors import Factors, blocks
from sosreg.yconvex.arguments import checked_callable, positive, rows_in
from sosreg.yconvex.functions.finite import FiniteYConvex, require_surplus
from sosreg.yconvex.functions.surplus import Surplus
from sosreg.yconvex.sources import is_source, restricted

DEFAULT_TOL = 1e-9  # as a share of the variation over the box; polynomial bounds reach it in a few more rounds
DEFAULT_LIPSCHITZ_TOL = 1e-4  # a Lipschitz bound falls only as fast as the cells shrink
DEFAULT_LIPSCHITZ_CELLS = 4096  # so when no tolerance is asked for, the search stops early
SAMPLE_SIZE = 4096  # rows at which a callable is first tried
COMPASS_ROUNDS = 60  # enough to move, and to halve the step down to the root of the rounding error
FIRST_STEP = 0.125  # of the compass search, in the unit box: wider than the sample's gaps in a few dimensions
LIPSCHITZ_LEEWAY = 1e-9  # a share by which rounding may seem to break a true constant


def spread_rows(box: Box, n_rows: int) -> np.ndarray:
    """Evenly spread rows of the box: its center first, then Sobol's sequence."""
    from scipy.stats import qmc

    sequence = qmc.Sobol(box.n_features, scramble=False).random_base2(n_rows.bit_length())
    return to_rows(box, 2 * sequence[1 : n_rows + 1] - 1)


def pieces_of(g: Any, box: Box) -> Factors | None:
    """Polynomials on the box whose maximum is g, or None if g is only a callable."""
    if isinstance(g, FiniteYConvex):
        if g.phi.x_box == box:
            return g.pieces
        polynomials = [Polynomial(column, g.phi.x_box) for column in g.pieces.coefficients.T]
    elif is_source(g):
        polynomials = [g]
    else:
        return None
    pieces = [restricted(polynomial, box, "g") for polynomial in polynomials]
    return Factors(np.column_stack([piece.coefficients for piece in pieces]), pieces[0].basis, box)


def _compass_search(h: Factors, g: Callable[[np.ndarray], np.ndarray], X: np.ndarray, values: np.ndarray) -> Bracket:
    """Climb each h_j - g from the best row of a sample, by steps along the axes."""
    box, n, k = h.box, h.box.n_features, h.coefficients.shape[1]
    basis = h.basis.design(box.to_unit(X))
    moves = np.vstack([np.zeros(n), np.eye(n), -np.eye(n)]) * box.scale
    lower, rows = np.empty(k), np.empty((k, n))
    for part in blocks(k, len(X)):
        rows[part] = X[(h.coefficients[:, part].T @ basis - values).argmax(axis=1)]
    for part in blocks(k, len(moves) * (len(basis) + n)):
        step = np.full(len(rows[part]), FIRST_STEP)
        for _ in range(COMPASS_ROUNDS):
            trials = box.clip(rows[part, None] + step[:, None, None] * moves)
            flat = trials.reshape(-1, n)
            terms = h.basis.design(box.to_unit(flat)).reshape(-1, len(step), len(moves))
            gaps = np.einsum("ejt,ej->jt", terms, h.coefficients[:, part]) - g(flat).reshape(len(step), -1)
            best = gaps.argmax(axis=1)
            rows[part], lower[part] = trials[np.arange(len(step)), best], gaps.max(axis=1)
            step[best == 0] /= 2
    return Bracket(lower, np.full(k, np.inf), rows)


def _require_lipschitz(constant: float, X: np.ndarray, values: np.ndarray) -> None:
    """Raise ValueError if two neighbours in the sample disprove the constant."""
    rise, run = np.abs(np.diff(values)), np.linalg.norm(np.diff(X, axis=0), axis=1)
    broken = rise > constant * run + LIPSCHITZ_LEEWAY * np.abs(values).max()
    if broken.any():
        raise ValueError(
            f"g is not Lipschitz with the constant {constant:.6g}: it has a slope of "
            f"{(rise[broken] / run[broken]).max():.6g} in the box. Raise lipschitz."
        )


def transform(
    phi: Surplus,
    g: Any,
    points: Any,
    lipschitz: float | None = None,
    tol: float | None = None,
    max_cells: int = MAX_CELLS,
) -> Bracket:
    """Bracket max_x phi(x, y) - g(x), over the box of x, for each point y.

    For the transform in the other direction, pass `phi.swapped()`.

    Parameters
    ----------
    phi : Surplus
    g : Polynomial, fitted model, FiniteYConvex or callable
        A callable takes an array of shape (n_rows, n_x_features) and returns one value a row.
    points : array-like or data frame of shape (n_points, n_y_features)
    lipschitz : float, optional
        For a callable, a bound on its slope in the Euclidean norm. Without one, `upper` is infinite.
    tol : float, optional
        The widest bracket to accept, in the units of the surplus; it is an error if the budget cannot meet it.
        By default the search aims at 1e-9 of the variation over the box (1e-4 for a callable), and returns
        a wider bracket if the budget runs out.
    max_cells : int
        The budget: how many cells of the box may be examined for each point.

    Returns
    -------
    Bracket
        With `lower`, `upper` and `maximizers`.
    """
    require_surplus(phi)
    h = phi.sections(rows_in(phi.y_box, points, "points"))
    tol, max_cells = None if tol is None else positive(tol, "tol"), whole("max_cells", max_cells, 1)
    if (pieces := pieces_of(g, phi.x_box)) is not None:
        gaps = PieceGaps(h, pieces)
        return maximize(gaps, tol or DEFAULT_TOL * gaps.variation, max_cells, insist=tol is not None)

    if lipschitz is None and tol is not None:
        raise ValueError("A tolerance cannot be proved for a plain callable. Give lipschitz=, or a Polynomial.")
    g, X = checked_callable(g, "g"), spread_rows(phi.x_box, SAMPLE_SIZE)
    values = g(X)
    if lipschitz is None:
        return _compass_search(h, g, X, values)
    _require_lipschitz(positive(lipschitz, "lipschitz", allow_zero=True), X, values)
    aim = tol or DEFAULT_LIPSCHITZ_TOL * (np.abs(h.coefficients[1:]).sum(axis=0) + np.ptp(values))
    budget = max_cells if tol else min(max_cells, DEFAULT_LIPSCHITZ_CELLS)
    bounded = LipschitzGaps(h, g, lipschitz, np.abs(values).max())
    return maximize(bounded, aim, budget, insist=tol is not None, start=_compass_search(h, g, X, values))
