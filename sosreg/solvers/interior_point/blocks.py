"""What the method asks of each block of a program: a group of cones, the signs, or a quantile loss's rows.

Blocks couple only through x. Each eliminates its own unknowns from Newton's equations, which leaves one N x N system,

    (P + sum curvature) dx = -(P x - q - sum force) + sum pull.

An iteration takes each block from a `Block` through a `System`, a `RightSide` and a `Step` to the next `Block`.
"""

from typing import Protocol, Self

import numpy as np


class Block(Protocol):
    """A block's share of an iterate."""

    @property
    def force(self) -> np.ndarray:
        """Its multipliers' pull on x, of shape (N,)."""

    @property
    def gap(self) -> float:
        """The product of its primal and dual variables."""

    @property
    def degree(self) -> float:
        """The number of barrier terms that share the gap."""

    @property
    def loss(self) -> float:
        """What it adds to the objective."""

    @property
    def slackness(self) -> float:
        """What it puts between the objective and the Lagrangian. That is the gap, once its equations hold."""

    @property
    def miss(self) -> float:
        """The largest residual of its equations."""

    @property
    def repair_cost(self) -> float:
        """How far the objective could move if its equations were made to hold."""

    def blended(self, earlier: Self, share: float, x: np.ndarray) -> Self:
        """At x, the unknowns of another program's block, moved by a share of the way to this cold one's."""

    def linearise(self, careful: bool) -> "System":
        """Newton's equations here; `careful` asks for accuracy before speed."""


class System(Protocol):
    """A block's part of Newton's equations, factored once for all the right sides of an iteration."""

    def add_curvature(self, matrix: np.ndarray) -> None: ...

    def predictor(self) -> "RightSide":
        """The right side that aims at a gap of 0."""


class RightSide(Protocol):
    @property
    def pull(self) -> np.ndarray: ...

    def step(self, dx: np.ndarray) -> "Step":
        """The change of the block's own unknowns that goes with a change of x."""


class Step(Protocol):
    @property
    def product(self) -> float:
        """Of the primal and the dual change: the error of the gap's linearisation."""

    def speed(self, is_predictor: bool) -> float:
        """The reciprocal of the longest length that stays inside; for a predictor, an estimate will do."""

    def corrector(self, target: float, trust: float) -> RightSide:
        """The right side that aims at `target` for each barrier term, less `trust` times this step's product."""

    def refinement(self, dx: np.ndarray) -> RightSide:
        """The right side whose step is this one, made up for its rounding errors."""

    def advance(self, length: float, x: np.ndarray) -> Block: ...
