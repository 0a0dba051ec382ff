"""The time and peak memory of every public call, on a small and a large input, beside a peer where there is one.

Times are the best of a few calls. Memory is the peak that tracemalloc sees in one more call, beyond the input.
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import calls_on_tables
import dask.array as da
import numpy as np
import pandas as pd
import sympy
from experiment import best_time, drawn, s_log_s, sample, show
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import sosreg
from sosreg import Box, Lipschitz, Polynomial, SOSRegressor, SOSRegressorCV, baselines, datasets, plotting, yconvex
from sosreg.production import ProductionFunction

CONVEX = partial(SOSRegressor, 4, "convex")
FIRST_FIT = """
import sys, time
import numpy as np, sklearn.linear_model
times = [time.perf_counter()]
from sosreg import SOSRegressor
n, degree = map(int, sys.argv[1:])
X, noise = np.split(np.random.default_rng(0).random((5000, n + 1)), [n], axis=1)
s = 1 + X.sum(axis=1)
times.append(time.perf_counter())
for _ in range(2):
    SOSRegressor(degree, "convex").fit(X, s * np.log(s) + noise[:, 0])
    times.append(time.perf_counter())
print(*1e3 * np.diff(times))
"""


def data(rows, features):
    return sample(s_log_s, rows, features, 0.3, seed=0)


def unit_box(n):
    return Box([0] * n, [1] * n)


def rows(scale):
    """Calls whose cost follows the number of rows. The peer is scikit-learn's unconstrained polynomial."""
    X, y = data(count := scale(1000, 1_000_000), 4)
    size, frame = f"{count:,} x 4", pd.DataFrame(X, columns=list("abcd"))
    model, peer = CONVEX().fit(X, y), make_pipeline(PolynomialFeatures(4), LinearRegression()).fit(X, y)
    named = CONVEX().fit(frame, y)
    yield "fit", size, lambda: CONVEX().fit(X, y), lambda: peer.fit(X, y)
    yield "fit, frame and weights", size, lambda: CONVEX().fit(frame, y, X[:, 0])
    yield "fit, Dask", size, lambda: CONVEX().fit(da.from_array(X, chunks=count // 4, name=False), y)
    yield "partial_fit", size, lambda: CONVEX(box=unit_box(4)).partial_fit(X, y)
    yield "predict", size, lambda: model.predict(X), lambda: peer.predict(X)
    yield "predict, frame", size, lambda: named.predict(frame)
    beyond, by_faces = 2 * X, CONVEX(extrapolation="faces").fit(X, y)
    yield "predict, outside, by faces", size, lambda: by_faces.predict(beyond)
    yield "gradient", size, lambda: model.gradient(X)
    yield "hessian", size, lambda: model.hessian(X)
    panel = frame.assign(firm=np.arange(count) % (count // 100), year=np.arange(count) % 23)
    yield "fit, two fixed effects", size, lambda: CONVEX(fixed_effects=["firm", "year"]).fit(panel, y)
    if count == 1000:
        yield "predict", "1 x 4", lambda: model.predict(X[:1]), lambda: peer.predict(X[:1])


def heavier_fits(scale):
    X, y = data(count := scale(500, 25_000), 2)
    size, median = (
        f"{count:,} x 2",
        make_pipeline(PolynomialFeatures(4), QuantileRegressor(alpha=0, solver="highs-ipm")),
    )
    yield "fit, absolute error", size, lambda: CONVEX(loss="absolute_error").fit(X, y), lambda: median.fit(X, y)
    for n in 3, 4:
        points, targets = data(count := scale(1000, 10_000), n)
        outside = partial(CONVEX().fit(points, targets).predict, 3 * points - 1)
        yield f"predict, outside, {n} features", f"{count:,} rows", outside
    bounded = SOSRegressor(4, ["convex", Lipschitz(constant=2)], extrapolation="faces").fit(X, y)
    yield "predict, Lipschitz envelope", size, lambda: bounded.predict(X + 1)

    U, v = data(count := scale(2000, 100_000), 3)
    grid, shape = {"degree": [1, 2, 3, 4], "alpha": [0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10]}, ["convex", "increasing"]
    ours = SOSRegressorCV(grid["degree"], grid["alpha"], shape, cv=KFold(4))
    theirs = GridSearchCV(SOSRegressor(shape=shape), grid, cv=KFold(4), scoring="neg_mean_squared_error")
    yield "SOSRegressorCV", f"{count:,} x 3", lambda: ours.fit(U, v), lambda: theirs.fit(U, v)
    wide = data(2000, n := scale(2, 10))
    yield "SOSRegressorCV, defaults", f"2,000 x {n}", lambda: SOSRegressorCV(shape=shape).fit(*wide)
    yield "CobbDouglas", f"{count:,} x 3", lambda: baselines.CobbDouglas().fit(U + 1, v + 9)
    few = data(count := scale(50, 400), 2)
    yield "ConvexLeastSquares", f"{count} x 2", lambda: baselines.ConvexLeastSquares().fit(*few)


def certificates(scale):
    n, folder = scale(2, 7), tempfile.TemporaryDirectory()
    model, size, path = CONVEX().fit(*data(3000, n)), f"{n} features", Path(folder.name) / "model"
    p, certificate = model.polynomial_, model.certificate_
    yield "verify", size, certificate.verify
    yield "verify(exact=True)", size, lambda: certificate.verify(exact=True)
    yield "Certificate.to_sympy", size, certificate.to_sympy
    yield "Polynomial.to_sympy", size, p.to_sympy
    expr, ranges = p.to_sympy(), dict.fromkeys(sympy.symbols(p.box.labels), (0, 1))
    yield "Polynomial.from_sympy", size, lambda: Polynomial.from_sympy(expr, ranges)
    yield "save", size, lambda: model.save(path)
    yield "load", size, lambda: sosreg.load(path)
    yield "certify", size, lambda: sosreg.certify(p, "convex")
    yield "bounds", size, lambda: sosreg.bounds(p)
    positive = sympy.expand(sum((s * t - 1) ** 2 + s**4 for s, t in zip(ranges, list(ranges)[::-1])) + sum(ranges) ** 2)
    yield "sum_of_squares", size, lambda: sosreg.sum_of_squares(positive)
    yield "gram_map", size, lambda: sosreg.gram_map(sosreg.monomial_basis(n, 3))


def economics(scale):
    X, y = data(count := scale(100, 100_000), 3)
    model, size = (
        SOSRegressorCV([2, 3], shape=["concave", "increasing"]).fit(X + 1, 9 * np.log1p(y + 1)),
        f"{count:,} x 3",
    )
    firm = ProductionFunction(model)
    for name in "marginal_products", "returns_to_scale", "substitution_rates", "substitution_elasticities":
        yield name, size, partial(getattr(firm, name), X + 1)
    yield "SliceDisplay", size, lambda: drawn(plotting.SliceDisplay.from_estimator(model, X + 1, y))
    yield "IsoquantDisplay", size, lambda: drawn(plotting.IsoquantDisplay.from_estimator(model, X + 1, features=[0, 1]))
    if count == 100:
        yield "ValidationCurveDisplay", "", lambda: drawn(plotting.ValidationCurveDisplay.from_estimator(model))
        yield "maximize_profit", "3 inputs", lambda: firm.maximize_profit([4, 4, 4])
        yield "minimize_cost", "3 inputs", lambda: firm.minimize_cost([4, 4, 4], output=12)
        yield "load_munnell", "", datasets.load_munnell


def generalised(scale):
    rng, (count, k) = np.random.default_rng(0), scale((1000, 20), (1_000_000, 1000))
    X, Y, size = rng.random((count, 2)), rng.random((k, 2)), f"{count:,} x {k:,} points"
    joint, g = (CONVEX(box=unit_box(n)).fit(*data(2000, n)).polynomial_ for n in (4, 2))
    phi, inner = yconvex.Surplus.from_polynomial(joint, x=[0, 1], y=[2, 3]), yconvex.Surplus.inner_product(g.box, g.box)
    f = yconvex.FiniteYConvex(phi, Y, phi([[0.5, 0.5]], Y)[0])
    yield "FiniteYConvex values", size, lambda: f(X)
    yield "FiniteYConvex.gradient", size, lambda: f.gradient(X)
    yield "smoothed values", size, lambda: f.smoothed(50)(X)
    few = Y[: (k := scale(20, 200))]
    yield (
        "lean, polynomial surplus",
        f"{k} points",
        yconvex.FiniteYConvex(phi, few, phi([[0.5, 0.5]], few)[0] + rng.random(k) / 50).lean,
    )
    yield (
        "lean, inner product",
        f"{k} points",
        yconvex.FiniteYConvex(inner, few, (few**2).sum(axis=1) / 2 + rng.random(k) / 50).lean,
    )
    yield "transform", f"{len(Y):,} points", lambda: yconvex.transform(phi, g, Y)
    yield "approximate", f"{k} points", lambda: yconvex.approximate(phi, g, n_points=k)
    yield "as_yconvex", f"{len(Y):,} points", lambda: yconvex.as_yconvex(g, n_points=len(Y))
    count, k = scale((1000, 10), (100_000, 100))
    yield "transport", f"{count:,} x {k} points", lambda: yconvex.transport(phi, X[:count], Y[:k])
    yield (
        "transport, unmatched",
        f"{count:,} x {k} points",
        lambda: yconvex.transport(phi, X[:count], Y[:k], masses=np.full(k, count / k / 2), unmatched=True),
    )
    count, n = scale((300, 2), (100_000, 5))
    U, v = sample(lambda U: U.max(axis=1), count, n, 0.3, seed=0)
    pieces, peers = (
        yconvex.YConvexRegressor(),
        [partial(baselines.ConvexLeastSquares().fit, U, v)] if count == 300 else [],
    )
    yield "YConvexRegressor.fit", f"{count:,} x {n}", partial(pieces.fit, U, v), *peers
    yield "YConvexRegressor.predict", f"{count:,} x {n}", partial(pieces.predict, U)
    count, k = scale((1000, 4), (65_536, 64))
    yield "fit_menu", f"{count:,} x {k} points", lambda: yconvex.fit_menu(inner, X[:count], k, random_state=0)


def growth(scale):
    for n, degree in scale([(2, 4), (4, 4), (2, 8), (4, 6)], [(8, 4), (10, 4), (12, 4), (20, 2), (6, 6)]):
        yield f"fit, degree {degree}", f"5,000 x {n}", partial(SOSRegressor(degree, "convex").fit, *data(5000, n))
    for count in scale([], [10_000_000]):
        yield "fit, degree 4", f"{count:,} x 4", partial(CONVEX().fit, *data(count, 4))


def first_fits(quick):
    """The first fit of a new process, which builds the operators that later ones share."""
    rows = []
    for n, degree in [(2, 4)] if quick else [(2, 4), (4, 4), (4, 6), (8, 4), (10, 4)]:
        printed = subprocess.check_output([sys.executable, "-c", FIRST_FIT, str(n), str(degree)], text=True)
        rows.append([n, degree, *map(float, printed.split())])
    return pd.DataFrame(rows, columns=["features", "degree", "import, ms", "first, ms", "second, ms"])


def measure(name, size, call, peer=None, patience=0.5):
    seconds = best_time(call, patience)[1]
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratio = best_time(peer, patience)[1] / seconds if peer else np.nan
    return {"call": name, "input": size, "ms": 1e3 * seconds, "MB": peak / 1e6, "peer's time over ours": ratio}


def main():
    tables = [getattr(calls_on_tables, name) for name in ("losses", "logarithms", "additive", "inference", "export")]
    listed = rows, heavier_fits, *tables, certificates, economics, generalised, growth
    groups = {group.__name__: group for group in listed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="run each call once, on the small inputs only")
    parser.add_argument("--only", choices=groups)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for title in [options.only] if options.only else groups:
        cases = (case for large in range(2 - options.quick) for case in groups[title](lambda *sizes, i=large: sizes[i]))
        table = pd.DataFrame([measure(*case, patience=0 if options.quick else 0.5) for case in cases])
        show(title, table.set_index(["call", "input"]).sort_index(level=0, sort_remaining=False))
    if options.only in (None, "growth"):
        show("A process's first fit", first_fits(options.quick))


if __name__ == "__main__":
    main()
