"""The increasing maps from the linear predictor eta to what a user sees, with two derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

Map = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Link:
    value: Map
    first: Map
    second: Map


def _exp(eta: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # far from the rows, infinity is the right end for an interval
        return np.asarray(np.exp(eta))


def _logistic_first(eta: np.ndarray) -> np.ndarray:
    return np.asarray(expit(eta) * expit(-eta))


def _logistic_second(eta: np.ndarray) -> np.ndarray:
    return np.asarray(-_logistic_first(eta) * np.tanh(eta / 2))


IDENTITY = Link(np.asarray, np.ones_like, np.zeros_like)
EXPONENTIAL = Link(_exp, _exp, _exp)
LOGISTIC = Link(expit, _logistic_first, _logistic_second)
