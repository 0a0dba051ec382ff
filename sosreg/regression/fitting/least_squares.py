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
SVD_ROUNDING = 2e-15  # of the largest singular value, which a huge penalty can make far more than 1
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


@dataclass(frozen=True)
class _Directions:
    """The singular value decomposition of B. Along each axis, the objective is half of (strength t - pull)^2."""

    axes: np.ndarray  # as columns
    strengths: np.ndarray
    pulls: np.ndarray
    kept: np.ndarray  # a mask; the objective is taken to be flat along the others
    forgone: float

    @classmethod
    def of(cls, B: np.ndarray, b: np.ndarray, least_kept: float) -> "_Directions":
        missing_rows = max(B.shape[1] - len(B), 0)
        left, strengths, right = np.linalg.svd(np.pad(B, [(0, missing_rows), (0, 0)]), full_matrices=False)
        pulls = b @ left[: len(b)]
        is_real = strengths > max(RESOLUTION, SVD_ROUNDING * strengths[0])
        kept = is_real & (strengths > least_kept)
        return cls(right.T, strengths, pulls, kept, float(np.sum(pulls[is_real & ~kept] ** 2)) / 2)

    @property
    def has_weak(self) -> bool:
        return bool((self.strengths[self.kept] < WEAK).any())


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
        parametrisation, crowding = self.parametrisation, self.crowding
        B = parametrisation.pull(root[:, :-1]) / self.unit
        b = -root @ self.v0 / self.unit
        least_kept = COLLINEAR * min(crowding.weakest / CROWDED, 1.0)
        found = _Directions.of(B, b, least_kept)

        # A variable that close bounds hold has a short step. The rows determine it no less for that.
        steps = np.ones(parametrisation.n_variables)
        own = parametrisation.columns("polynomial")
        steps[own] = parametrisation.scale[own] / self.unit
        unbounded = found if (steps == 1).all() else _Directions.of(B / steps, b, least_kept)
        is_determined = bool(unbounded.kept.all())
        forgone = inf if crowding.is_beyond_floats and not is_determined else unbounded.forgone

        if not (found.has_weak and unbounded.has_weak):
            return Objective(plain, None, is_determined, forgone)
        stretch = found.axes / np.where(found.kept, found.strengths, 1.0)
        whitened = Quadratic(np.diag(found.kept.astype(float)), found.pulls * found.kept, float(b @ b) / 2)
        return Objective(whitened, stretch, is_determined, forgone)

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
