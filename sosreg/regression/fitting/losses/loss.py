"""What a fit needs to know of its loss.

A model gives each row a number eta, and predicts `mean(eta)`. With p the fitted polynomial, a fit minimises

    weighted mean of values(y, eta)  +  alpha * penalty_weight * (the curvature of p).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

Answer_co = TypeVar("Answer_co", covariant=True)
Answer = TypeVar("Answer")


class Methods(Protocol[Answer_co]):
    """The ways in which a problem can be solved. Each loss takes the one that suits it."""

    def least_squares(self) -> Answer_co:
        """Minimise the mean squared error, in one quadratic program."""

    def pinball(self, quantile: float, factor: float) -> Answer_co:
        """Minimise `factor` times the mean pinball loss, in one program with a pair of slacks for each row."""

    def newton(self, loss: "SmoothLoss") -> Answer_co:
        """Minimise a smooth loss, by a sequence of weighted least squares problems."""


@dataclass(frozen=True)
class Loss(ABC):
    """A convex function of eta for each row."""

    name: ClassVar[str]  # as given in `loss=`
    takes_quantile: ClassVar[bool] = False  # whether `quantile=` gives its level
    needs_rows: ClassVar[bool] = True  # False if a summary of the rows is enough, so that they can be streamed
    has_row_slacks: ClassVar[bool] = False  # whether its program holds the rows, which splitting cannot solve
    log_link: ClassVar[bool] = False  # whether the prediction is exp(eta)
    floor: ClassVar[float] = 0.0  # no value lies below this

    @property
    def label(self) -> str:
        """Its name in a sentence."""
        return self.name.replace("_", " ")

    @property
    def level(self) -> float | None:
        """The quantile or expectile that it estimates, if it estimates one."""
        return None

    @abstractmethod
    def values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each row's loss."""

    @abstractmethod
    def working(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's target and weight, for which weight (target - eta)^2 stands in for the loss near this eta."""

    @abstractmethod
    def minimise(self, methods: Methods[Answer]) -> Answer:
        """Solve a problem by the method that suits this loss."""

    def validation_values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each row's loss, on a scale that is the same for every candidate."""
        return self.values(y, eta)

    def check(self, y: np.ndarray) -> None:  # noqa: B027 (most losses take any number)
        """Raise ValueError if the loss cannot be fitted to these targets."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The prediction."""
        return eta

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """A finite guess at each row's eta. Least squares on it gives a fit's scale, and Newton's first iterate."""
        return y

    def penalty_weight(self, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The factor on the penalty that makes `alpha` independent of the units of y."""
        return 1.0


@dataclass(frozen=True)
class SmoothLoss(Loss):
    """A loss with a local quadratic model:  value(eta + d) = value(eta) - 2 score d + curvature d^2,  nearly."""

    @abstractmethod
    def scores(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Minus half the derivative of each row's loss. For the squared error it is the residual."""

    @abstractmethod
    def curvatures(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Half the second derivative of each row's loss, kept above 0. For the squared error it is 1."""

    def working(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        curvatures = self.curvatures(y, eta)
        return eta + self.scores(y, eta) / curvatures, curvatures

    def tuned(self, y: np.ndarray, eta: np.ndarray, weights: np.ndarray | None) -> Self:
        """The loss with any constant that it takes from the residuals. It is the same object once that has settled."""
        return self

    def minimise(self, methods: Methods[Answer]) -> Answer:
        return methods.newton(self)
