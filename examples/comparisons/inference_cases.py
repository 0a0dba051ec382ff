"""The simulated studies behind inference.py. Each draws its columns once, and then many samples of y."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from sosreg import Concave, Convex, Increasing, SOSAdditiveClassifier, SOSAdditiveRegressor, SOSRegressorCV

NOISE = 0.3  # against a truth of standard deviation 1
LOG_NOISE = 0.15
CLUSTERS = 25
ROWS_PER_FIRM = 5
CONTROL_SLOPE = 0.5


@dataclass(frozen=True)
class Truth:
    """A function of the features a, b, c, ..., which lie between 0 and 1 unless they are lognormal."""

    features: int
    shape: object
    function: Callable


def ramp(x):
    return np.maximum(x, 0)


def ces(a, b):
    return (0.4 / a + 0.6 / b) ** -0.8


def four_curves(a, b, c, d, e):
    return np.log(0.2 + a) + np.tanh(5 * b - 2) + 2 * (c - 0.5) ** 2 + d


RISING = ["increasing"]
BOWL, DOME = ["convex", "increasing"], ["concave", "increasing"]
TRUTHS = {
    # Inside their shapes
    "exponential": Truth(1, BOWL, lambda a: np.exp(2 * a)),
    "saturating": Truth(1, DOME, lambda a: a / (0.15 + a)),
    "S-curve": Truth(1, RISING, lambda a: expit(12 * (a - 0.35))),
    "distance": Truth(2, ["convex"], lambda a, b: np.sqrt(0.1 + (a - 0.3) ** 2 + (b - 0.5) ** 2)),
    "roots": Truth(3, DOME, lambda a, b, c: np.sqrt(0.1 + a + b) + np.log(0.3 + b + c) + np.sqrt(0.2 + c)),
    # On their boundary
    "constant": Truth(1, RISING, lambda a: 0 * a),
    "line": Truth(1, ["concave"], lambda a: a),
    "flat, then rising": Truth(1, BOWL, lambda a: ramp(a - 0.4) ** 3),
    "ridge": Truth(2, BOWL, lambda a, b: np.logaddexp(0, 4 * (a + b - 1))),
    # In logarithms. The first has constant returns, which is on the boundary of concavity.
    "Cobb-Douglas": Truth(3, DOME, lambda a, b, c: np.log(a**0.2 * b**0.3 * c**0.5)),
    "CES": Truth(2, DOME, lambda a, b: np.log(ces(a, b))),
    # Sums of terms. The last feature has no effect.
    "four curves": Truth(5, [Increasing("a", "b", "e"), Convex("c")], four_curves),
    "with a pair": Truth(5, [Increasing("a", "e")], lambda *x: four_curves(*x) + 2 * x[0] * x[3]),
    # Not smooth, or all but
    "ripple": Truth(1, RISING, lambda a: a + np.sin(25 * a) / 25),
    "kink": Truth(1, ["convex"], lambda a: np.abs(a - 0.4)),
    "steep edge": Truth(1, DOME, lambda a: np.log(a + 0.005)),
    "step": Truth(1, RISING, lambda a: 1.0 * (a > 0.4)),
    # These break their shapes.
    "slight bend": Truth(1, ["convex"], lambda a: a - 0.25 * a**2),
    "dip": Truth(1, RISING, lambda a: a - 0.55 * np.exp(-(((a - 0.5) / 0.12) ** 2))),
    "downturn": Truth(1, RISING, lambda a: a - 5 * ramp(a - 0.7) ** 2),
    "saddle": Truth(2, ["convex"], lambda a, b: a**2 - 0.25 * b**2),
    "increasing returns": Truth(2, [Concave()], lambda a, b: np.log(a**0.5 * b**0.54)),
    "one falls": Truth(5, [Increasing("a", "e")], lambda *x: four_curves(*x) - 0.2 * x[4]),
}


@dataclass
class Study:
    """A truth, a number of rows, and some of these words:

    skewed         features crowd toward 0, and the noise grows fourfold along the first
    long tails     lognormal features, which the model takes in levels
    clusters       half the variance of the first feature and of the noise is shared within each of 25 groups
    weights        the noise has variance 1 / weight
    survey         weights that say nothing about the noise
    fixed effects  an intercept for each 5 rows, correlated with the first feature
    logarithms     lognormal features, and the truth is log y
    sum            an additive model, with a column of labels
    poisson, gamma, logistic, huber    that loss, and noise to suit it
    rare           about one row in twenty has the second class
    """

    name: str
    rows: int
    words: tuple = ()
    seed: int = 0

    def __post_init__(self):
        self.truth = TRUTHS[self.name]
        self.rng = np.random.default_rng([self.seed, self.rows, *repr((self.name, self.words)).encode()])
        self.groups = np.arange(self.rows) % CLUSTERS if self.has("clusters") else None
        self.weights = self.rng.lognormal(0, 0.8, self.rows) if self.has("weights", "survey") else None
        self.features = list("abcde"[: self.truth.features])
        self.labels = "label" if self.has("sum", "fixed effects") else None
        self.X = self._columns()
        self._find_the_truth()

    def has(self, *words):
        return any(word in self.words for word in words)

    def _normal(self):
        own = self.rng.standard_normal(self.rows)
        if self.groups is None:
            return own
        return (own + self.rng.standard_normal(CLUSTERS)[self.groups]) / np.sqrt(2)

    def _columns(self):
        scores = self.rng.standard_normal((len(self.features), self.rows))
        scores[0] = self._normal()
        n_levels = self.rows // ROWS_PER_FIRM if self.has("fixed effects") else 4
        # Under both words, firms lie within the clusters.
        order = np.arange(self.rows) if self.groups is None else np.argsort(np.argsort(self.groups, kind="stable"))
        codes = order * n_levels // self.rows
        self.intercepts = np.zeros(self.rows)
        if self.labels:
            self.intercepts = 0.4 * self.rng.standard_normal(n_levels)[codes]
            scores[0] += self.intercepts
        if self.has("logarithms"):
            values = np.exp(0.6 * scores + 0.5 * self.rng.standard_normal(self.rows))
        elif self.has("long tails"):
            values = 0.3 * np.exp(scores)
        else:
            values = 1 - (1 - ndtr(scores)) ** 0.3 if self.has("skewed") else ndtr(scores)
        X = pd.DataFrame(dict(zip(self.features, values)))
        if not self.has("sum"):
            X["control"] = scores[0] + self.rng.standard_normal(self.rows)
        if self.labels:
            X[self.labels] = pd.Categorical(codes)
        return X

    def _find_the_truth(self):
        """The linear predictor and its slope in the first feature, and the noise's standard deviation."""
        a, *others = self.X[self.features].to_numpy().T
        values = self.truth.function(a, *others)
        step = 1e-6
        slopes = (self.truth.function(a + step, *others) - self.truth.function(a - step, *others)) / (2 * step)
        scale = 1.0 if self.has("logarithms") else 1 / (values.std() or 1.0)
        level = 5.0
        if self.has("poisson", "gamma"):
            scale, level = 0.6 * scale, 0.7
        elif self.has("logistic"):
            level = -3.5 if self.has("rare") else -0.7
        self.eta = level + scale * (values - values.mean()) + self.intercepts
        if "control" in self.X:
            self.eta += CONTROL_SLOPE * NOISE * self.X["control"].to_numpy()
        self.eta_slopes = scale * slopes

        self.noise = 1 + 3 * a / a.max() if self.has("skewed") else np.ones(self.rows)
        if self.has("weights"):
            self.noise = self.noise / np.sqrt(self.weights)
        self.noise *= (LOG_NOISE if self.has("logarithms") else NOISE) / np.sqrt(np.mean(self.noise**2))

    @property
    def is_exponential(self):
        return self.has("logarithms", "poisson", "gamma")

    @property
    def values(self):
        """What `interval` should cover."""
        if self.has("logistic"):
            return expit(self.eta)
        return np.exp(self.eta) if self.is_exponential else self.eta

    @property
    def slopes(self):
        """What the first column of `gradient_interval` should cover."""
        return self.eta_slopes * (self.values if self.is_exponential else 1)

    def average(self):
        """The kind of effect to ask for, and its true value in the first feature."""
        if self.has("logarithms"):
            return "elasticity", np.average(self.eta_slopes * self.X["a"], weights=self.weights)
        factor = self.values * (1 - self.values) if self.has("logistic") else 1
        return "slope", np.average(self.slopes * factor, weights=self.weights)

    def draw(self):
        if self.has("logistic"):
            return (self.rng.random(self.rows) < self.values).astype(int)
        if self.has("poisson"):
            return self.rng.poisson(self.values)
        if self.has("gamma"):
            return self.rng.gamma(4, self.values / 4)
        errors = self.rng.standard_t(3, self.rows) / np.sqrt(3) if self.has("huber") else self._normal()
        y = self.eta + self.noise * errors
        return np.exp(y) if self.has("logarithms") else y

    @property
    def loss(self):
        return next((word for word in self.words if word in ("poisson", "gamma", "huber")), "squared_error")

    def estimator(self):
        shape = self.truth.shape
        if self.has("poisson", "gamma"):  # under a logarithmic link, only a sign carries over from eta
            shape = [each for each in shape if each == "increasing" or isinstance(each, Increasing)]
        if self.has("logistic"):
            return SOSAdditiveClassifier(shape=shape)
        if self.has("sum"):
            return SOSAdditiveRegressor(shape=shape, loss=self.loss)
        logs = self.has("logarithms")
        fixed = [self.labels] if self.labels else []
        return SOSRegressorCV(
            shape=shape, loss=self.loss, log_x=logs, log_y=logs, linear="control", fixed_effects=fixed
        )
