"""The Cobb-Douglas function  y = a x_1^b_1 ... x_n^b_n,  by least squares in logarithms."""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from sosreg.baselines.base import Baseline
from sosreg.polynomials import Box
from sosreg.regression.tables.matching import read_rows


class CobbDouglas(Baseline):
    """The production function ``y = a x_1^b_1 ... x_n^b_n``, fitted by least squares in logarithms.

    Inputs and output must be positive. A prediction is the exponential of the fitted logarithm.

    Parameters
    ----------
    constrained : bool, default=True
        Keep each exponent at 0 or more and their sum at 1 or less, which makes the function increasing and concave.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The exponents b, which are the output elasticities.
    intercept_ : float
        The logarithm of a.
    box_ : Box
        The range of the rows, within which `ProductionFunction` chooses inputs.
    """

    coef_: np.ndarray
    intercept_: float
    box_: Box

    def __init__(self, constrained: bool = True) -> None:
        self.constrained = constrained

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, labels: list[str]) -> dict[str, Any]:
        if not isinstance(self.constrained, bool | np.bool_):
            raise ValueError(f"constrained must be True or False; got {self.constrained!r}.")
        logs = _logarithms(np.column_stack([X, y]), [*labels, "y"])
        # Measured from a row, a constant column is exactly zero, and so takes no exponent.
        moves = logs - logs[0]
        centered = np.sqrt(weights)[:, None] * (moves - weights @ moves)
        A, b = centered[:, :-1], centered[:, -1]
        exponents = _on_simplex(A, b) if self.constrained else np.linalg.lstsq(A, b)[0]
        intercept = float(weights @ (logs[:, -1] - logs[:, :-1] @ exponents))
        return {"coef_": exponents, "intercept_": intercept, "box_": Box(X.min(axis=0), X.max(axis=0), labels)}

    def _predict(self, X: np.ndarray, labels: list[str]) -> np.ndarray:
        return np.exp(self.intercept_ + _logarithms(X, labels) @ self.coef_)

    def gradient(self, X: Any) -> np.ndarray:
        """First derivatives of `predict`, of shape (n_rows, n_features)."""
        return self.predict(X)[:, None] * self.coef_ / self._inputs(X)

    def hessian(self, X: Any) -> np.ndarray:
        """Second derivatives of `predict`, of shape (n_rows, n_features, n_features)."""
        output = self.predict(X)
        x = self._inputs(X)
        in_logarithms = np.outer(self.coef_, self.coef_) - np.diag(self.coef_)
        return output[:, None, None] * in_logarithms / (x[:, :, None] * x[:, None, :])

    def _inputs(self, X: Any) -> np.ndarray:
        return read_rows(self, self._columns, X).block(slice(None))


def _logarithms(rows: np.ndarray, labels: list[str]) -> np.ndarray:
    if (rows <= 0).any():
        row, column = np.argwhere(rows <= 0)[0]
        raise ValueError(
            f"Column {labels[column]!r} has the value {rows[row, column]:g}, but Cobb-Douglas takes logarithms. "
            "Drop the rows that are not positive."
        )
    return np.log(rows)


def _on_simplex(A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The c >= 0 with sum(c) <= 1 that minimises |A c - b|.

    With u = (1 - sum(c), c), the residual is M u for M = [0, A] - b 1', and u lies on the simplex. The v >= 0 that
    minimises |M v|^2 + (sum(v) - 1)^2 is a positive multiple of the best u.
    """
    M = np.column_stack([np.zeros(len(b)), A]) - b[:, None]
    system = np.vstack([M / (np.linalg.norm(M) or 1.0), np.ones(M.shape[1])])
    v = nnls(system, np.append(np.zeros(len(b)), 1.0))[0]
    return np.where(A.any(axis=0), v[1:] / v.sum(), 0.0)
