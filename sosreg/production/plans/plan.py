"""The result of a search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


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
        if not np.isnan(self.profit):
            totals += f", profit {self.profit:.6g}"
        return f"{self.table}\n{totals}"
