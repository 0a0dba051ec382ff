"""The axes and the colours that the displays share."""

from math import ceil
from typing import Any

import numpy as np

PANEL_INCHES = (3.6, 3.2)
PANELS_A_ROW = 4
FIT = {"color": "C0", "linewidth": 2}
DATA = {"color": "0.35", "s": 9, "alpha": 0.45, "linewidths": 0, "label": "data"}
BOX = {"facecolor": "C0", "alpha": 0.08, "linewidth": 0, "label": "box"}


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
    across, down = min(count, PANELS_A_ROW), ceil(count / PANELS_A_ROW)
    figure = plt.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    first = figure.add_subplot(down, across, 1)
    return np.array([first, *(figure.add_subplot(down, across, k + 1, sharey=first) for k in range(1, count))])
