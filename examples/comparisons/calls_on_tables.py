"""The cases of calls.py that fit, question or export models of skewed and mixed tables."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from experiment import drawn, s_log_s, sample
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, HuberRegressor, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import sosreg
from sosreg import (
    Concave,
    Homogeneous,
    Increasing,
    Inference,
    NonCrossingQuantiles,
    SOSAdditiveClassifier,
    SOSAdditiveRegressor,
    SOSRegressor,
    SOSRegressorCV,
    Value,
    plotting,
)
from sosreg.production import CostFunction, ProductionFunction

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests import oracle

IN_LOGS = {"log_x": True, "log_y": True}


def firms(count, features, seed=0):
    """Lognormal inputs, and a CES output with proportional noise."""
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(count, features))
    return X, np.sqrt(X).mean(axis=1) ** 2 * rng.lognormal(0, 0.1, count)


def mixed_table(count, features):
    """Numbers, one of them skewed and one with gaps, and a column of labels."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(count, features - 1))).add_prefix("x")
    kind = rng.integers(6, size=count)
    y = np.tanh(frame["x0"]) + frame["x1"] + np.sin(2 * frame["x2"]) + frame["x2"] * frame["x3"] / 2 + kind / 4
    frame["x1"] = np.exp(frame["x1"])
    frame["x4"] = frame["x4"].where(rng.random(count) > 0.1)
    return frame.assign(kind=pd.Categorical(kind.astype(str))), y.to_numpy() + rng.normal(size=count) / 2


def losses(scale):
    """The peers are scikit-learn's unconstrained polynomials."""
    X, y = sample(s_log_s, count := scale(500, 100_000), 2, 0.3, seed=0)
    size, y = f"{count:,} x 2", np.exp(y / 2)
    peers = {"huber": HuberRegressor(), "poisson": PoissonRegressor(alpha=0), "gamma": GammaRegressor(alpha=0)}
    for loss, peer in peers.items():
        model, pipeline = SOSRegressor(4, "increasing", loss=loss), make_pipeline(PolynomialFeatures(4), peer)
        yield f"fit, {loss}", size, partial(model.fit, X, y), partial(pipeline.fit, X, y)
    yield "fit, expectile", size, partial(SOSRegressor(4, "increasing", loss="expectile", quantile=0.8).fit, X, y)
    yield "fit, Value", size, partial(SOSRegressor(4, ["increasing", Value({0: 0, 1: 0}, 1)]).fit, X, y)
    slopes = SOSRegressor(3).fit(X, y).gradient(X)
    yield "fit, gradients", size, partial(SOSRegressor(4, "increasing").fit, X, y, gradients=slopes)
    U, v = X[: (count := scale(500, 10_000))], y[:count]
    deciles = NonCrossingQuantiles(SOSRegressor(4, "increasing"), np.arange(1, 10) / 10).fit(U, v)
    yield "NonCrossingQuantiles.fit, deciles", f"{count:,} x 2", partial(deciles.fit, U, v)
    yield "NonCrossingQuantiles.predict", size, partial(deciles.predict, X)
    median = SOSRegressorCV(shape="increasing", loss="absolute_error")
    yield "SOSRegressorCV, absolute error", f"{count:,} x 2", partial(median.fit, U, v)


def logarithms(scale):
    X, y = firms(count := scale(1000, 1_000_000), 3)
    size, model = f"{count:,} x 3", SOSRegressor(2, "concave", **IN_LOGS).fit(X, y)
    peer = partial(oracle.fit, X, y, 2, [Concave()], "SCS", log_x=range(3), log_y=True)
    yield "fit, concave translog", size, partial(model.fit, X, y), peer
    yield "fit, skewed rows in levels", size, partial(SOSRegressor(4, "concave").fit, X, y)
    yield "predict, in logarithms", size, partial(model.predict, X)
    X, y = firms(count := scale(1000, 100_000), 3)
    size = f"{count:,} x 3"
    yield "predict, in logarithms, outside", size, partial(model.predict, 1000 * X)
    yield "SOSRegressorCV, in logarithms", size, partial(SOSRegressorCV(shape="concave", **IN_LOGS).fit, X, y)
    prices = [Concave(0, 1), Homogeneous(0, 1), Increasing()]
    costs = CostFunction(SOSRegressor(2, prices, **IN_LOGS).fit(X, y), prices=[0, 1])
    for name in "shares", "demands", "price_elasticities", "returns_to_scale":
        yield f"CostFunction.{name}", size, partial(getattr(costs, name), X)
    if count == 1000:
        yield "minimize_cost, in logarithms", "3 inputs", partial(ProductionFunction(model).minimize_cost, [1, 2, 3], 2)


def additive(scale):
    """The peer is scikit-learn's monotone boosting at its defaults, untuned."""
    count, n = scale((2000, 10), (1_000_000, 20))
    (X, y), size, signs = mixed_table(count, n), f"{count:,} x {n}", {"x0": 1, "x1": 1}
    model, peer = SOSAdditiveRegressor(shape=signs).fit(X, y), HistGradientBoostingRegressor(monotonic_cst=signs)
    yield "SOSAdditiveRegressor.fit", size, partial(model.fit, X, y), partial(peer.fit, X, y)
    yield "SOSAdditiveRegressor.predict", size, partial(model.predict, X), partial(peer.predict, X)
    yield "SOSAdditiveRegressor.gradient", size, partial(model.gradient, X)
    yield "SOSAdditiveRegressor.contributions", size, partial(model.contributions, X)
    ours, theirs = SOSAdditiveClassifier(shape=signs), HistGradientBoostingClassifier(monotonic_cst=signs)
    yield "SOSAdditiveClassifier.fit", size, partial(ours.fit, X, y > 2), partial(theirs.fit, X, y > 2)
    yield "predict_proba", size, partial(ours.predict_proba, X), partial(theirs.predict_proba, X)
    folder = tempfile.TemporaryDirectory()
    yield "save, additive", size, partial(model.save, Path(folder.name) / "model")
    yield "load, additive", size, partial(sosreg.load, Path(folder.name) / "model")
    yield "verify(exact=True), additive", size, partial(model.certificate_.verify, exact=True)
    yield "summary_tables, additive", size, model.summary_tables
    yield "to_sympy, additive", size, model.to_sympy
    yield "TermsDisplay", size, lambda: drawn(plotting.TermsDisplay.from_estimator(model, X))
    if count > 2000:
        yield "SOSAdditiveRegressor.fit", "4,000 x 100", partial(model.fit, *mixed_table(4000, 100))


def inference(scale):
    """The peer is the selection that gave the model. Each call includes making the `Inference`."""
    X, y = firms(count := scale(3000, 1_000_000), 2)
    size, model = f"{count:,} x 2", SOSRegressorCV(shape="concave", **IN_LOGS).fit(X, y)
    calls = {
        "Inference": lambda made: made,
        "interval": lambda made: made.interval(X),
        "interval, simultaneous, 200 rows": lambda made: made.interval(X[:200], simultaneous=True),
        "gradient_interval": lambda made: made.gradient_interval(X),
        "prediction_interval": lambda made: made.prediction_interval(X),
        "effects": lambda made: made.effects("elasticity"),
        "test": lambda made: made.test(),
    }
    for name, call in calls.items():
        yield name, size, lambda call=call: call(Inference(model, X, y)), partial(model.fit, X, y)


def export(scale):
    model = SOSRegressor(4, "convex").fit(*sample(s_log_s, 3000, n := scale(2, 6), 0.3, seed=0))

    def optimum():
        value, constraints = model.to_cvxpy(x := cp.Variable(n))
        return cp.Problem(cp.Minimize(value - 2 * cp.sum(x)), constraints).solve("CLARABEL")

    yield "to_sympy", f"{n} features", model.to_sympy
    yield "to_cvxpy", f"{n} features", lambda: model.to_cvxpy(cp.Variable(n))
    yield "to_cvxpy, and Clarabel's solve", f"{n} features", optimum
    yield "summary_tables", f"{n} features", model.summary_tables
