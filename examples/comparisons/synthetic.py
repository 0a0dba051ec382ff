"""Accuracy on synthetic data whose truth is convex and increasing.

The first part varies noise, rows, features and degree, one at a time, for the truth s log s with s = 1 + sum(x).
The second compares, on several truths, the shaped and the unconstrained polynomial that SOSRegressorCV selects.
An error is the RMSE against the truth at fresh points of the unit cube, over the truth's standard deviation.
"""

from itertools import product

import numpy as np
import pandas as pd
from experiment import command_line, log_lines, panels, progress, s_log_s, sample, save, show, timed
from scipy.stats import gmean
from sklearn.linear_model import LinearRegression

from sosreg import Box, SOSRegressor, SOSRegressorCV
from sosreg.baselines import ConvexLeastSquares

SHAPE = ["convex", "increasing"]
TEST_ROWS = 2000
TEST_SEED = 10_000  # no training sample has it
BASE = {"noise": 0.3, "rows": 150, "features": 2, "degree": 4}
SWEEPS = {"noise": [0.03, 0.1, 0.3, 1], "rows": [50, 150, 400, 20_000], "features": [1, 2, 3, 4], "degree": [2, 4, 6]}
MOST_PIECEWISE_ROWS = 1000  # beyond this, one fit of ConvexLeastSquares would take most of the run
# Each truth's training samples for selection, as (rows, features, noise, seed).
SAMPLES = [(100, 2, 0.3, 0), (100, 2, 0.3, 1), (400, 2, 0.1, 2), (400, 2, 0.1, 3), (200, 3, 0.3, 4)]
SMOOTH = {
    "s log s": s_log_s,
    "exponential": lambda X: np.exp(2 * X.mean(axis=1)),
    "squares": lambda X: (X**2).sum(axis=1),
    "log-sum-exp": lambda X: np.log(np.exp(4 * X).sum(axis=1)),
    "distance": lambda X: np.sqrt(0.1 + (X**2).sum(axis=1)),
    "softplus": lambda X: np.logaddexp(0, 10 * (X.mean(axis=1) - 0.5)),
}
TRUTHS = SMOOTH | {"linear": lambda X: X.sum(axis=1), "kink": lambda X: X.max(axis=1)}


def measure(model, truth, rows, features, noise, seed):
    _, fit = timed(model.fit, *sample(truth, rows, features, noise, seed))
    X, y = sample(truth, TEST_ROWS, features, 0, TEST_SEED)
    predicted, predict = timed(model.predict, X)
    error = np.sqrt(np.mean((predicted - y) ** 2)) / y.std()
    return {"error": error, "fit, ms": 1e3 * fit, "predict, µs a row": 1e6 * predict / TEST_ROWS}


def sweep(sweeps, base, repeats):
    """Geometric means over the repeats, by (varied, value) and (measure, model)."""
    cases = [(varied, value) for varied, values in sweeps.items() for value in values]
    records = []
    ConvexLeastSquares().fit(*sample(s_log_s, 10, 1, 0, 0))  # so that no timed fit pays for importing the solver
    for (varied, value), seed in progress(product(cases, range(repeats)), "sweeps"):
        case = base | {varied: value}
        degree, cube = case.pop("degree"), Box([0] * case["features"], [1] * case["features"])
        models = {"shaped": SOSRegressor(degree, shape=SHAPE, box=cube), "free": SOSRegressor(degree, box=cube)}
        if case["rows"] <= MOST_PIECEWISE_ROWS:
            models["piecewise"] = ConvexLeastSquares(SHAPE)
        for name, model in models.items():
            labels = {"varied": varied, "value": f"{value:g}", "model": name}
            records.append(labels | measure(model, s_log_s, seed=seed, **case))
    return pd.DataFrame(records).pivot_table(index=["varied", "value"], columns="model", aggfunc=gmean, sort=False)


def select(truths, samples, **search):
    """Each truth's errors, as geometric means over the samples."""
    models = {
        "shaped": SOSRegressorCV(shape=SHAPE, **search),
        "free": SOSRegressorCV(**search),
        "linear": LinearRegression(),
    }
    records = [
        {"truth": truth} | {name: measure(model, TRUTHS[truth], *setting)["error"] for name, model in models.items()}
        for truth, setting in progress(product(truths, samples), "selection")
    ]
    table = pd.DataFrame(records).groupby("truth", sort=False).agg(gmean)
    return table.assign(**{f"shaped / {rival}": table["shaped"] / table[rival] for rival in ("free", "linear")})


def draw(swept):
    names = swept.index.unique("varied")
    figure, axes = panels(2, len(names), sharey="row", squeeze=False)
    for (top, bottom), varied in zip(axes.T, names):
        part = swept.loc[varied].rename(index=float).rename_axis(varied)
        log_lines(part["error"], top, ylabel="error", legend=varied == names[0])
        log_lines(part["fit, ms"], bottom, ylabel="fit, ms", legend=False)
    return figure


def main():
    arguments = command_line(__doc__).parse_args()
    if arguments.quick:
        swept = sweep({"noise": [0.1, 0.3], "degree": [2, 3]}, BASE | {"rows": 30}, repeats=1)
        selected = select(["s log s", "linear", "kink"], [(40, 2, 0.3, 0)], degrees=(1, 2), alphas=(0.01,))
    else:
        swept = sweep(SWEEPS, BASE, repeats=3)
        selected = select(TRUTHS, SAMPLES, n_jobs=-1)
    print("shaped: SOSRegressor; free: the same without a shape; piecewise: ConvexLeastSquares\n")
    show("One setting varied at a time", swept)
    show("Error with degree and penalty selected", selected)
    ratios = selected["shaped / free"].filter(SMOOTH)
    print(f"Smooth truths, shaped / free: geometric mean {gmean(ratios):.3f}, worst {ratios.max():.3f}")
    save(draw(swept), arguments.figure)


if __name__ == "__main__":
    main()
