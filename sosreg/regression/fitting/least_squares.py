"""Penalised least squares in a solver's variables.

With coefficients c = offset + Z x, a row's residual is -v'a for v = v_0 + Z x. In units of y's spread, the objective is

    half of  v' (mean of a a' + alpha C) v   =   half of  |B x - b|^2.

Solvers take the first form, and expect x of order 1. When the rows crowd into a small part of the box, or nearly lie on
a surface, B has weak directions, in which the optimum lies far off and the first form is lost in rounding. The
variables are then changed to x = W u, with W from the singular values of B, so that B W has orthonormal columns.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from sosreg.regression.fitting.moments import RESOLUTION, psd_root
from sosreg.regression.fitting.row_summary import RowSummary
from sosreg.solvers.objective import Quadratic
from sosreg.sos.parametrisation import Parametrisation

WEAK = 1e-4  # along a direction with a smaller singular value, the solvers' ridge would begin to bias the fit
COLLINEAR = 1e-7  # a weaker direction is as likely the rounding of a table's numbers, unless crowding explains it
CROWDED = 1e-3  # a feature's rows are crowded if its own powers have a direction as weak as this
NEARLY_ROUNDING = 100 * RESOLUTION  # the fall from one singular value to the next is only roughly steady


@dataclass(frozen=True)
class Objective:
    quadratic: Quadratic  # in u
    stretch: np.ndarray | None = None  # W; None is the identity
    is_determined: bool = True  # whether the rows and the penalty leave no direction free
    forgone: float = 0.0  # the most that the objective could fall along directions that were left free


@dataclass(frozen=True)
class Crowding:
    """The feature whose powers are hardest to tell apart on the rows."""

    axis: int
    weakest: float  # the least singular value of its powers that is more than rounding
    is_beyond_floats: bool  # whether the others fall off so fast that the rest must be lost in rounding

    @property
    def is_severe(self) -> bool:
        return self.weakest < CROWDED


class LeastSquares:
    """The objectives of one summary at one degree, for any penalty."""

    def __init__(self, summary: RowSummary, degree: int, parametrisation: Parametrisation, unit: float) -> None:
        self.summary, self.degree = summary, degree
        self.parametrisation, self.unit = parametrisation, unit
        self.v0 = summary.design.combination(parametrisation.offset)

    def quadratic(self, form: np.ndarray, parametrisation: Parametrisation) -> Quadratic:
        """Half of v' form v, in units of y's spread."""
        pushed = form @ self.v0 / self.unit**2
        P = parametrisation.pull_form(form[:-1, :-1])
        P /= self.unit**2
        return Quadratic(P, -parametrisation.pull(pushed[:-1]), float(self.v0 @ pushed) / 2)

    def padded(self, penalty: np.ndarray) -> np.ndarray:
        """A form in the polynomial's coefficients, as one in v."""
        form = np.zeros((len(self.v0), len(self.v0)))
        form[: len(penalty), : len(penalty)] = penalty
        return form

    @cached_property
    def _products(self) -> np.ndarray:
        return self.summary.products(self.degree)

    @cached_property
    def _root(self) -> np.ndarray:
        return self.summary.root(self.degree)

    def objective(self, penalty: np.ndarray | None) -> Objective:
        """With the penalty alpha C, if any."""
        form = self._products if penalty is None else self._products + self.padded(penalty)
        plain = self.quadratic(form, self.parametrisation)
        if not len(plain.q) or plain.is_well_conditioned or plain.spectrum.curvatures.min() > WEAK**2:
            return Objective(plain)
        root = self._root if penalty is None else np.concatenate([self._root, psd_root(self.padded(penalty))])
        return self._from_root(root, plain)

    def _from_root(self, root: np.ndarray, plain: Quadratic) -> Objective:
        parametrisation = self.parametrisation
        # A coefficient that close bounds hold has a short step. That makes no direction weak.
        steps = np.ones(parametrisation.n_variables)
        own = parametrisation.columns("polynomial")
        steps[own] = parametrisation.scale[own] / self.unit
        B = parametrisation.pull(root[:, :-1]) / (self.unit * steps)
        b = -root @ self.v0 / self.unit
        B = np.pad(B, [(0, max(len(steps) - len(B), 0)), (0, 0)])
        left, strengths, directions = np.linalg.svd(B, full_matrices=False)
        pulls = b @ left[: len(b)]

        rounding = max(RESOLUTION, 10 * np.finfo(float).eps * strengths[0])
        kept = strengths > max(rounding, COLLINEAR * min(self.crowding.weakest / CROWDED, 1.0))
        constant = float(b @ b) / 2
        forgone = float(np.sum(pulls[~kept & (strengths > rounding)] ** 2)) / 2
        if self.crowding.is_beyond_floats and not kept.all():
            forgone = inf

        if not (strengths[kept] < WEAK).any():
            return Objective(plain, None, bool(kept.all()), forgone)
        stretch = directions.T / np.where(kept, strengths, 1.0) / steps[:, None]
        whitened = Quadratic(np.diag(kept.astype(float)), np.where(kept, pulls, 0.0), constant)
        return Objective(whitened, stretch, bool(kept.all()), forgone)

    @cached_property
    def crowding(self) -> Crowding:
        basis = self.summary.basis
        found = []
        for axis, unit_step in enumerate(np.eye(basis.n_features, dtype=int)):
            powers = basis.places(np.outer(np.arange(self.degree + 1), unit_step))
            root = self.summary.moments.root[:, powers] / np.sqrt(self.summary.total_weight)
            strengths = np.linalg.svd(root, compute_uv=False)
            seen = strengths[strengths > RESOLUTION]
            # A feature with few distinct values also has zeros, but they come after a cliff and not a steady fall.
            is_lost = 1 < len(seen) < len(powers) and seen[-1] ** 2 / seen[-2] < NEARLY_ROUNDING
            found.append(Crowding(axis, float(seen[-1]), bool(is_lost)))
        return min(found, key=lambda each: (not each.is_beyond_floats, each.weakest))

    def effects(self, c: np.ndarray) -> np.ndarray:
        """The intercepts of all levels that go best with these coefficients."""
        summary = self.summary
        if summary.levels is None:
            return np.empty(0)
        return np.asarray(-summary.levels.fits[:, summary.places(self.degree)] @ summary.design.combination(c))
