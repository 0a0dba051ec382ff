"""The values of one numeric column, and the logarithm that evens them out."""

from dataclasses import dataclass
from math import ceil

import numpy as np

MILD_SKEW = 0.5  # a column that is no more skewed than this stays as it is
# The logarithm's pole lies below the least value, by at least this share of a typical value's distance from it. A
# nearer pole would spend much of a curve on the gap between the two least values.
NEAREST_POLE = 0.1
MANY_DECADES = 0.01  # a positive column whose least value is under this share of a typical one may also get log(x)
FARTHEST_POLE = 3.0  # in ranges; beyond it the logarithm is nearly straight
POLE_STEPS = np.linspace(0, 1, 12)  # from the nearest to the farthest, geometrically
# An outlier would stretch the box and leave a curve no degrees for the other rows. It is a value beyond all but the
# TAIL of the distinct values, by more than FENCE times their range.
TAIL = 0.01
FENCE = 2.0
FEWEST_VALUES = 20  # with fewer, the ends are part of the column's pattern
MARGIN = 0.05  # of the other values' range: outliers are moved this close, so that a curve can still tell them apart
QUANTILES = 256  # these stand in for a longer column when its skewness is measured


def _skewness(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    deviations = values - (values @ shares)[..., None]
    squares = deviations * deviations
    return np.asarray((squares * deviations) @ shares / (squares @ shares) ** 1.5)


@dataclass(frozen=True)
class Distribution:
    """A column's distinct values, in order, and each one's share of the weight. An empty column is all zeros."""

    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray, weights: np.ndarray | None) -> "Distribution":
        is_present = ~np.isnan(column)
        present = column[is_present].astype(float)
        if not len(present):
            return cls(np.zeros(1), np.ones(1))
        if weights is None:
            values, totals = np.unique(present, return_counts=True)
        else:
            values, places = np.unique(present, return_inverse=True)
            totals = np.bincount(places, weights[is_present])
        return cls.of_totals(values, totals)

    @classmethod
    def of_totals(cls, values: np.ndarray, totals: np.ndarray) -> "Distribution":
        return cls(values, totals / totals.sum())

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        # Where a level falls between two values, rounding must not choose between them.
        return np.asarray(self.values[np.searchsorted(self.shares.cumsum(), levels - 1e-9)])

    @property
    def median(self) -> float:
        return float(self.quantiles(np.array(0.5)))

    def without_outliers(self) -> "Distribution":
        """With far values, such as a code of -999 or a slip of the pen, moved to just beyond the others."""
        count = len(self.values)
        if count < FEWEST_VALUES:
            return self
        # Distinct values are counted here, not rows, so that a code is in the tail however many rows have it.
        tail = ceil(TAIL * count)
        bulk = Distribution.of_totals(self.values[tail:-tail], self.shares[tail:-tail])
        low, high = bulk.values[[0, -1]]
        reach = FENCE * (high - low)
        lowest, highest = low - reach, high + reach
        if lowest <= self.values[0] and self.values[-1] <= highest:
            return self
        offset = bulk.least_skewed_offset(low, high)
        if offset is not None:  # a long tail is no outlier, so its fence is set in logarithms
            highest = max(highest, (high + offset) * ((high + offset) / (low + offset)) ** FENCE - offset)
        inner = self.values[(lowest <= self.values) & (self.values <= highest)]
        margin = MARGIN * (inner[-1] - inner[0])
        return Distribution.of(self.values.clip(inner[0] - margin, inner[-1] + margin), self.shares)

    def least_skewed_offset(self, lower: float, upper: float) -> float | None:
        """The offset for which log(x + offset) is least skewed and exists on [lower, upper]; None for no logarithm."""
        if len(self.values) < 3:
            return None
        values, shares = self.values, self.shares
        if len(values) > QUANTILES:
            # Each end keeps its own value and share, since one far value can squeeze the rest into a corner.
            middle = self.quantiles((np.arange(QUANTILES) + 0.5) / QUANTILES)
            values = np.concatenate([values[[0, -1]], middle])
            shares = np.concatenate([shares[[0, -1]], np.full(QUANTILES, (1 - shares[0] - shares[-1]) / QUANTILES)])
        unit = (values - lower) / (upper - lower)
        if _skewness(unit, shares) <= MILD_SKEW:
            return None
        typical = Distribution.of_totals(self.values[1:], self.shares[1:]).median
        nearest = NEAREST_POLE * (typical - lower) / (upper - lower)
        distances = nearest * (FARTHEST_POLE / nearest) ** POLE_STEPS
        if 0 < lower < MANY_DECADES * typical:
            distances = np.append(distances, lower / (upper - lower))
        skews = _skewness(np.log(unit + distances[:, None]), shares)
        offset = float(distances[np.abs(skews).argmin()] * (upper - lower) - lower)
        return offset if lower + offset > 0 else None  # far from the origin, rounding can swallow the distance
