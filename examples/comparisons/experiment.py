"""What the comparisons share: the command line, the synthetic data, timing and output."""

import argparse
from io import BytesIO
from time import perf_counter

import matplotlib.pyplot as plt
import numpy as np
from tqdm import tqdm

LEAST_SECONDS = 0.5


def command_line(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--figure", metavar="FILE", help="save the figure here")
    parser.add_argument("--quick", action="store_true", help="run a tiny version, which measures nothing reliably")
    return parser


def progress(cases, description):
    return tqdm(list(cases), desc=description, leave=False, disable=None)


def s_log_s(X):
    """Convex and increasing on the unit cube, and no polynomial."""
    s = 1 + X.sum(axis=1)
    return s * np.log(s)


def sample(truth, rows, features, noise, seed):
    """Uniform rows in the unit cube. `noise` is a multiple of the standard deviation of the true values."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, features))
    return X, truth(X) + noise * truth(X).std() * rng.standard_normal(rows)


def timed(function, *arguments):
    """The result of a call, and the seconds that it took."""
    start = perf_counter()
    result = function(*arguments)
    return result, perf_counter() - start


def best_time(function, patience=LEAST_SECONDS):
    """The result of a call and its best time, over as many calls as fit in `patience` seconds."""
    result, seconds = timed(function)
    spent = seconds
    while spent < patience:
        again = timed(function)[1]
        seconds, spent = min(seconds, again), spent + again
    return result, seconds


def show(title, table):
    print(f"{title}\n\n{table.to_string(float_format='{:.3g}'.format, na_rep='-')}\n")


def panels(down, across, size=(3.4, 2.9), **options):
    """A figure and its axes."""
    return plt.subplots(down, across, figsize=(size[0] * across, size[1] * down), layout="constrained", **options)


def log_lines(table, ax, **options):
    """One line a column, on logarithmic axes with a tick at each row."""
    table.plot(ax=ax, marker="o", markersize=4, logx=True, logy=True, **options)
    ax.set_xticks(table.index, [f"{value:,.7g}" for value in table.index])
    ax.set_xticks([], minor=True)


def drawn(display):
    """Render a display's figure, and close it."""
    display.figure_.savefig(BytesIO())
    plt.close(display.figure_)


def save(figure, path):
    if path:
        figure.savefig(path, dpi=100)
    plt.close(figure)
