"""A model's derivatives in some of its features, and the tables in which they are handed out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sosreg.sections import Fitted, column

if TYPE_CHECKING:
    import pandas as pd

FLAT = 1e-6  # a slope that moves the polynomial by less than this share of its range, across the box, is a solver's 0


def ratio(top: np.ndarray | float, bottom: np.ndarray, defined: np.ndarray) -> np.ndarray:
    """top / bottom where it is defined, and NaN elsewhere."""
    return top / np.where(defined, bottom, np.nan)


def table(values: np.ndarray, X: Any, columns: Any) -> "pd.DataFrame":
    """A frame with X's index, if it has one."""
    import pandas as pd

    return pd.DataFrame(values, index=X.index if isinstance(X, pd.DataFrame) else None, columns=columns)


@dataclass(frozen=True)
class Margins:
    """The model f at rows X, in the n features at `positions`. Results have shape (n_rows, n) or (n_rows, n, n)."""

    fitted: Fitted
    positions: list[int]

    @property
    def labels(self) -> list[str]:
        return self.fitted.labels(self.positions)

    def values(self, X: Any) -> np.ndarray:
        """f, as a column."""
        return self.fitted.model.predict(X)[:, None]

    def quantities(self, X: Any) -> np.ndarray:
        """x, from an X that the model has accepted."""
        return np.column_stack([column(X, position) for position in self.positions]).astype(float)

    def slopes(self, X: Any) -> np.ndarray:
        """f_i, with an exact 0 where a shape holds it there."""
        slopes = self.fitted.model.gradient(X)[:, self.positions]
        across_box = 2 * np.abs(slopes) * self.fitted.steps(self.positions, self.quantities(X))
        noise = FLAT * np.ptp(self.fitted.polynomial.enclosure())
        if self.fitted.logarithms.log_y:
            noise = noise * self.values(X)
        return np.where(across_box <= noise, 0.0, slopes)

    def curvatures(self, X: Any) -> np.ndarray:
        """f_ij."""
        if not hasattr(self.fitted.model, "hessian"):
            raise ValueError(
                f"This needs second derivatives, which {type(self.fitted.model).__name__} does not give. Fit an "
                "SOSRegressor or an SOSRegressorCV."
            )
        return self.fitted.model.hessian(X)[:, self.positions][:, :, self.positions]

    def elasticities(self, X: Any) -> np.ndarray:
        """x_i f_i / f, where f is positive and x_i not negative."""
        slopes = self.slopes(X)
        values = self.values(X)
        x = self.quantities(X)
        return ratio(x * slopes, values, defined=(values > 0) & (x >= 0))

    def pair_table(self, values: np.ndarray, X: Any, pairs: Iterable[tuple[int, ...]]) -> "pd.DataFrame":
        """A frame with a column (i, j) for each of the pairs of places."""
        import pandas as pd

        listed = list(pairs)
        if not listed:
            raise ValueError(f"Substitution needs two inputs or more; this function has only {self.labels}.")
        labels = self.labels
        first, second = np.transpose(listed)
        return table(values[:, first, second], X, pd.MultiIndex.from_tuples((labels[i], labels[j]) for i, j in listed))
