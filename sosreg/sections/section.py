"""A fitted model as a function of some of its features, with every other column held at a value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosreg.polynomials import Box, Logarithms
from sosreg.sections.fitted import Fitted


@dataclass(frozen=True)
class Section:
    """A model as a function of the columns `free`; `held` has a value for every other position in X."""

    fitted: Fitted
    free: list[int]
    held: Mapping[int, Any]

    @property
    def labels(self) -> list[str]:
        return self.fitted.labels(self.free)

    @property
    def box(self) -> Box:
        """The range of the free features, in the user's units."""
        chosen = self.fitted.box.select(self.fitted.axes(self.free))
        return Box(chosen.lower, chosen.upper, self.labels)

    @property
    def logarithms(self) -> Logarithms:
        return self.fitted.logarithms_of(self.free)

    def rows(self, points: np.ndarray) -> Any:
        """Rows for the model, from points of shape (n_rows, len(free))."""
        import pandas as pd

        columns = self.fitted.columns
        values = {**self.held, **dict(zip(self.free, points.T))}
        frame = pd.DataFrame({columns.label(position): values[position] for position in range(columns.count)})
        return frame if columns.names else frame.to_numpy()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.fitted.model.predict(self.rows(points))
