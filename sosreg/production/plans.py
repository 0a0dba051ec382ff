"""The best inputs on a box, for a concave function f.

Both searches run in z, the box mapped to [-1, 1]^n, on quantities scaled to about 1. A concave function lies under
its tangent planes, so the same problem with f replaced by its tangent at the answer bounds the true optimum. Each
search checks that bound: the answer is global, whatever the local method reports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize

from sosreg.production.section import Section, box_positions

if TYPE_CHECKING:
    import pandas as pd

GAP = 1e-6  # the most by which an answer may miss the bound, as a share of the objective's range on the box
EDGE = 1e-7  # in half-widths of the box: an input this near an end is on it
ROOM = 1e-9  # a goal stays this far under the greatest output, where a flat top would leave the search no slope
PRECISION = 1e-15  # the bound is of first order in the answer's error and the objective of second, so go to the end
MOST_STEPS = 500  # a search takes tens


@dataclass(frozen=True)
class Plan:
    """The best inputs at given prices, within the model's box.

    Attributes
    ----------
    table : pandas.DataFrame
        One row an input, with its `quantity`, `price`, `marginal_product` and `edge`. The last is "lower" or "upper"
        where the quantity is at that end of the box, and "" elsewhere.
    output : float
        What the inputs produce.
    cost : float
        What they cost.
    profit : float
        Revenue less cost; NaN for a plan of least cost, which has no price of output.
    """

    table: "pd.DataFrame"
    output: float
    cost: float
    profit: float

    @property
    def inputs(self) -> "pd.Series":
        """The quantity of each input."""
        return self.table["quantity"]

    @property
    def on_edge(self) -> bool:
        """Whether an input is at an end of the box. The optimum without the box may then lie beyond the data."""
        return bool((self.table["edge"] != "").any())

    def __str__(self) -> str:
        totals = f"output {self.output:.6g}, cost {self.cost:.6g}"
        return f"{self.table}\n{totals}" + ("" if np.isnan(self.profit) else f", profit {self.profit:.6g}")


class Planner:
    """The searches on one concave section of a model."""

    def __init__(self, section: Section) -> None:
        model, self.box = section.model, section.box
        self.polynomial, self.free = model.polynomial_, box_positions(model, section.free)
        self.half = self.box.upper / 2 - self.box.lower / 2
        self.center = np.zeros(len(self.free))
        self.row = model.box_.rows([[section.held.get(i, 0.0) for i in model.polynomial_features_]])
        self.row[0, self.free] = self.box.center
        model.box_.require_inside(self.row, "Hold it at a value in the box, or fit with a wider `box`.")
        # On the box the model is its polynomial plus a constant, and the polynomial is far quicker to call.
        self.level, self.base = section(self.box.center[None])[0], self.polynomial.evaluate(self.row)[0]
        self.reach = float(np.ptp(self.polynomial.enclosure())) or 1.0

    def inputs(self, z: np.ndarray) -> np.ndarray:
        return np.where(z == 1, self.box.upper, self.box.clip(self.box.lower + (z + 1) * self.half))

    def output(self, z: np.ndarray) -> tuple[float, np.ndarray]:
        """f and its gradient in z, measured from the box's center in units of the range of output."""
        row = self.row.copy()
        row[0, self.free] = self.inputs(z)
        value, slope = self.polynomial.evaluate(row)[0], self.polynomial.evaluate(row, 1)[0, self.free]
        return (value - self.base) / self.reach, slope * self.half / self.reach

    def most_profitable(self, prices: np.ndarray) -> np.ndarray:
        """The z that maximises f(x) - prices' x."""
        w = prices * self.half / self.reach
        scale = 1 + w.sum()

        def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = self.output(z)
            return (w @ z - value) / scale, (w - slope) / scale

        z = _search(loss, self.center)
        slope = loss(z)[1]
        _require_global(slope @ z + np.abs(slope).sum())
        return z

    def cheapest(self, prices: np.ndarray, output: float) -> np.ndarray:
        """The z that minimises prices' x subject to f(x) >= output."""
        start, goal = self.most_profitable(0 * prices), (output - self.level) / self.reach
        most = self.output(start)[0]
        if goal > most + GAP:
            raise ValueError(
                f"No inputs in the box produce {output:.6g}; the most is {self.level + most * self.reach:.6g}. "
                "Ask for less, or fit with a wider `box`."
            )
        goal, w = min(goal, most - ROOM), prices * self.half / (prices @ self.half or 1.0)
        enough = {"type": "ineq", "fun": lambda z: self.output(z)[0] - goal, "jac": lambda z: self.output(z)[1]}
        z = _search(lambda z: (w @ z, w), start, enough)
        value, slope = self.output(z)
        # Each multiplier m gives a lower bound on the cost, and the best one zeroes an entry of w - m slope.
        m = np.append(0.0, w[slope > 0] / slope[slope > 0])
        bounds = m * (goal - value + slope @ z) - np.abs(w - m[:, None] * slope).sum(axis=1)
        _require_global(max(w @ z - bounds.max(), goal - value))
        return z


def _search(objective: Callable[[np.ndarray], Any], start: np.ndarray, constraints: Any = ()) -> np.ndarray:
    options = {"ftol": PRECISION, "maxiter": MOST_STEPS}
    bounds = [(-1.0, 1.0)] * len(start)
    z = minimize(objective, start, jac=True, method="SLSQP", bounds=bounds, constraints=constraints, options=options).x
    return np.where(np.abs(z) > 1 - EDGE, np.sign(z), z)


def _require_global(gap: float) -> None:
    if not gap <= GAP:
        raise RuntimeError(f"The search stopped up to {gap:.2g} of the objective's range short of the optimum.")
