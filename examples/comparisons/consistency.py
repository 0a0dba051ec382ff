"""Consistency: the largest error of a convex fit falls as rows, degree and order grow.

The truth is a smooth convex function of two features that no polynomial equals. The theorem is about compact sets
inside the box, so the error is the largest on a grid over [0.05, 0.95]^2, over the truth's standard deviation there.
"""

from itertools import product

import numpy as np
import pandas as pd
from experiment import command_line, log_lines, panels, progress, sample, save, show
from scipy.stats import gmean

from sosreg import Box, SOSRegressor

NOISE = 0.1
GRID = np.array(list(product(np.linspace(0.05, 0.95, 61), repeat=2)))


def truth(X):
    return np.logaddexp(6 * X[:, 0], 6 * X[:, 1]) + X[:, 0] ** 2


def fit(X, y, degree, order=None):
    return SOSRegressor(degree, shape="convex", order=order, box=Box([0, 0], [1, 1])).fit(X, y)


def largest_error(model):
    return np.abs(model.predict(GRID) - truth(GRID)).max() / truth(GRID).std()


def by_rows(sizes, degrees, repeats):
    """The largest error on noisy data, as a geometric mean over the repeats."""
    table = pd.DataFrame(index=pd.Index(sizes, name="rows"), columns=pd.Index(degrees, name="degree"), dtype=float)
    for rows, degree in progress(product(sizes, degrees), "rows"):
        samples = (sample(truth, rows, 2, NOISE, seed) for seed in range(repeats))
        table.loc[rows, degree] = gmean([largest_error(fit(X, y, degree)) for X, y in samples])
    return table


def by_order(rows, degrees, raises):
    """On clean data, the errors as the order is raised above the least that the degree needs."""
    X, y = sample(truth, rows, 2, 0, seed=0)
    records = {}
    for degree, raised in progress(product(degrees, raises), "order"):
        model = fit(X, y, degree, order=(degree - 1) // 2 + raised)
        records[degree, raised] = largest_error(model), np.sqrt(np.mean((model.predict(X) - y) ** 2)) / y.std()
    table = pd.DataFrame(records, index=["largest error", "training RMSE"]).T
    return table.rename_axis(["degree", "order raised by"]).unstack()


def main():
    arguments = command_line(__doc__).parse_args()
    if arguments.quick:
        noisy, clean = by_rows([100, 1000], [2, 4], repeats=1), by_order(200, [2, 4], [0, 1])
    else:
        noisy = by_rows([100, 1000, 10_000, 100_000, 1_000_000], [2, 4, 6, 8, 10], repeats=5)
        clean = by_order(10_000, [2, 4, 6, 8, 10], [0, 1, 2])
    show(f"Largest error, with noise of {NOISE} standard deviations", noisy)
    show("Without noise", clean)
    figure, (left, right) = panels(1, 2, size=(4.4, 3.4), sharey=True)
    log_lines(noisy, left, ylabel="largest error", title="Noisy data")
    log_lines(clean["largest error"], right, title="Clean data")
    save(figure, arguments.figure)


if __name__ == "__main__":
    main()
