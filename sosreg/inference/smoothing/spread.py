"""How the size of the residuals varies: a gamma regression with a logarithmic link, by the same smoother.

Each variable enters as itself, standardised and clipped, and as a quadratic in its rank. So no outlying row can get an
absurd spread.
"""

import numpy as np

from sosreg.inference.smoothing.posterior import Block
from sosreg.inference.smoothing.sample import Sample
from sosreg.inference.smoothing.smoother import Smoother
from sosreg.regression.fitting.losses import Gamma

KNOTS = 33  # the quantiles between which ranks are interpolated
MOST_DEVIATIONS = 3.0
PRIOR = np.diag([1.0, 1.0, 0.5])  # of a variable's three functions: noise more often rises or falls than bends
LEAST_SIZE = 1e-3  # of the mean size: the gamma loss needs positive targets


class Spread:
    """The mean size of a residual. `left_out` holds it for each of the rows, as fitted to the others."""

    def __init__(self, eta: np.ndarray, columns: np.ndarray, sizes: np.ndarray) -> None:
        variables = np.column_stack([eta, columns])
        self._means = variables.mean(axis=0)
        self._deviations = np.where(np.ptp(variables, axis=0) > 0, variables.std(axis=0), 1.0)
        self._knots = np.quantile(variables, np.linspace(0, 1, KNOTS), axis=0).T
        self._unit = float(sizes.mean()) or float(np.finfo(float).tiny)

        design, y = self._design(variables), np.maximum(sizes / self._unit, LEAST_SIZE)
        sample = Sample(
            design=design.__getitem__,
            size=design.shape[1],
            blocks=_blocks(design, y),
            loss=Gamma(),
            y=y,
            weights=np.ones(len(y)),
            start=np.zeros(len(y)),
        )
        smoother = Smoother(sample)
        self._theta = smoother.posterior.average().M @ smoother.problem.equations.b
        self._origin = smoother.problem.origin
        self.left_out = self._unit * np.exp(smoother.left_out)

    def _design(self, variables: np.ndarray) -> np.ndarray:
        standardised = np.clip((variables - self._means) / self._deviations, -MOST_DEVIATIONS, MOST_DEVIATIONS)
        grid = np.linspace(-1, 1, KNOTS)
        ranks = np.column_stack([np.interp(column, knots, grid) for column, knots in zip(variables.T, self._knots)])
        # Under uniform ranks, these multiples of Legendre's polynomials have variance 1.
        functions = np.stack([standardised, np.sqrt(3) * ranks, np.sqrt(5) * (3 * ranks**2 - 1) / 2], axis=2)
        return np.column_stack([np.ones(len(variables)), functions.reshape(len(variables), -1)])

    def at(self, eta: np.ndarray, columns: np.ndarray) -> np.ndarray:
        design = self._design(np.column_stack([eta, columns]))
        return np.asarray(self._unit * np.exp(design @ self._theta + self._origin))


def _blocks(design: np.ndarray, y: np.ndarray) -> tuple[Block, ...]:
    """One for the fitted value, one for the column that goes most with the sizes, and one for the others."""
    places = np.arange(1, design.shape[1]).reshape(-1, len(PRIOR))
    strengths = (((y - y.mean()) @ design)[places[1:]] ** 2).sum(axis=1)
    strongest = 1 + int(strengths.argmax())
    others = np.delete(places, [0, strongest], axis=0)
    groups = [places[[0]], places[[strongest]], others]
    return tuple(Block(group.ravel(), (np.kron(np.eye(len(group)), PRIOR),)) for group in groups if len(group))
