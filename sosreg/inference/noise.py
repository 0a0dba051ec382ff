"""The residuals of fits that leave each row, or its cluster, out; and how their size varies from row to row."""

import numpy as np

from sosreg.inference.smoothing.smoother import Smoother
from sosreg.inference.smoothing.spread import Spread
from sosreg.inference.subjects.links import IDENTITY
from sosreg.inference.subjects.subject import Rows, Subject, at_most
from sosreg.polynomials.chebyshev import chunks

MOST_ROWS = 10_000  # more residuals would move the coverage of a prediction interval by under 0.3%
ALONE = 1e-3  # a row that keeps less of its noise than this is alone in a level, and has no residual


class Noise:
    """With `by_weight`, the spread also depends on a row's weight.

    Attributes
    ----------
    link : Link
        From eta to y as the loss sees it, which is the scale of the residuals.
    chosen, residuals : ndarrays
        Some rows, and the residuals that new rows in their places would have.
    spread : Spread
        The mean size of those.
    """

    def __init__(self, subject: Subject, smoother: Smoother, by_weight: bool) -> None:
        self._subject, self._smoother, self.by_weight = subject, smoother, by_weight
        self.link = IDENTITY if subject.log_y else subject.link
        taken = smoother.problem.taken_by_intercepts
        usable = np.flatnonzero(taken < 1 - ALONE)
        self.chosen = usable[at_most(len(usable), MOST_ROWS)]

        eta, taken = smoother.left_out[self.chosen], taken[self.chosen]
        # A level's intercept takes a share of its own rows' noise, and adds as much to a new row's.
        own = (subject.y[self.chosen] - self.link.value(eta)) / np.sqrt(1 - taken)
        self.residuals = own * np.sqrt(1 + taken)
        columns = self.columns(subject.rows.take(self.chosen), self.weights_of(self.chosen))
        self.spread = Spread(eta, columns, np.abs(self.residuals))
        self._variance_over_square = float(np.mean((own / self.spread.at(eta, columns)) ** 2))

    def weights_of(self, index: slice | np.ndarray) -> np.ndarray | None:
        weights = self._subject.weights
        return weights[index] if self.by_weight and weights is not None else None

    def columns(self, rows: Rows, weights: np.ndarray | None) -> np.ndarray:
        """What the spread may depend on, besides eta."""
        columns = self._subject.covariates(rows)
        return columns if weights is None else np.column_stack([columns, np.log(weights)])

    def variances(self) -> np.ndarray:
        """That of y at each of the rows."""
        rows, eta = self._subject.rows, self._smoother.left_out
        spreads = np.empty(len(rows))
        for part in chunks(len(rows), self._subject.size):
            spreads[part] = self.spread.at(eta[part], self.columns(rows.take(part), self.weights_of(part)))
        return self._variance_over_square * spreads**2
