"""The axes, colours and labels that the displays share."""

import itertools
from math import ceil
from typing import Any

import numpy as np

PANEL_INCHES = (3.6, 3.2)
PANELS_A_ROW = 4
FIT = {"color": "C0", "linewidth": 2}
DATA = {"color": "0.35", "s": 9, "alpha": 0.45, "linewidths": 0, "label": "data"}
BOX = {"facecolor": "C0", "alpha": 0.08, "linewidth": 0, "label": "box"}
BAND = {"alpha": 0.2, "linewidth": 0}
MOST_TICKS = 4  # along a panel, where wide numbers would otherwise touch
FEWEST_TICKS = {"x": 2, "y": 3}  # on a logarithmic axis
MULTIPLES = ((1,), (1, 3), (1, 2, 5))  # of the powers of ten: ever denser ticks


def plain(text: str) -> str:
    """A name as text that matplotlib does not read as mathematics."""
    return text.replace("$", r"\$")


def unused_color(ax: Any) -> str:
    """The first colour of the user's cycle among those that the fewest lines on the axes have."""
    from matplotlib import rcParams
    from matplotlib.colors import to_rgba

    used = [to_rgba(line.get_color()) for line in ax.lines]
    cycle = [f"C{k}" for k in range(len(rcParams["axes.prop_cycle"]))]
    return min(cycle, key=lambda color: used.count(to_rgba(color)))


def unused_label(ax: Any, label: str) -> str:
    """The label, with a number if the axes have it already."""
    used = ax.get_legend_handles_labels()[1]
    numbered = (label if k == 1 else f"{label} {k}" for k in itertools.count(1))
    return next(each for each in numbered if each not in used)


def draw_legend(ax: Any) -> None:
    """A legend with one entry for each label."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles))
    ax.legend(entries.values(), entries.keys(), frameon=False, fontsize="small")


def scale_axis(ax: Any, name: str, offset: float | None, values: np.ndarray) -> None:
    """Set up the axis "x" or "y" for these values, of which the model takes log(value + offset) unless it is None."""
    from matplotlib import ticker

    axis = getattr(ax, f"{name}axis")
    set_scale = getattr(ax, f"set_{name}scale")
    if offset is None:
        ax.locator_params(axis=name, nbins=MOST_TICKS)
        return
    low, high = values.min(), values.max()
    if low <= 0:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(offset or 1.0)))
    else:
        set_scale("log")
        axis.set_major_locator(_sparsest_ticks(low, high, FEWEST_TICKS[name]))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def _sparsest_ticks(low: float, high: float, fewest: int) -> Any:
    """A locator for a logarithmic axis, with at least that many round ticks between low and high."""
    from matplotlib import ticker

    for multiples in MULTIPLES:
        locator = ticker.LogLocator(subs=multiples)
        ticks = np.asarray(locator.tick_values(low, high))
        if np.count_nonzero((low <= ticks) & (ticks <= high)) >= fewest:
            return locator
    return ticker.MaxNLocator(MOST_TICKS)


def panels(ax: Any, count: int, size: tuple[float, float] = PANEL_INCHES) -> np.ndarray:
    """The user's axes, or those of a new figure, as an array of shape (count,)."""
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"This display needs {count} axes; got {np.size(ax)}.")
        return np.ravel(ax)
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib, the extra `plot` of sosreg: pip install matplotlib") from error
    across = min(count, PANELS_A_ROW)
    down = ceil(count / PANELS_A_ROW)
    figure = plt.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    first = figure.add_subplot(down, across, 1)
    others = [figure.add_subplot(down, across, place, sharey=first) for place in range(2, count + 1)]
    return np.array([first, *others])
