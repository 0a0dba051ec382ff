"""The terms at the training rows, a chunk at a time, and their normal equations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosreg.additive.columns.coding import Coding
from sosreg.additive.columns.schema import Rows
from sosreg.additive.terms import Products, Term
from sosreg.regression.fitting.newton import LocalModel
from sosreg.threads import Result, map_in_threads

CHUNK_ENTRIES = 2**20  # of a chunk of factors or products; enough for BLAS to run at full speed
KEPT_ENTRIES = 2**24  # factors, and products, are computed once if there are no more than this (134 MB)
FEWEST_CHUNK_ROWS = 512
MOST_IN_THREADS = 1500  # products; each thread holds a normal matrix of its own

Chunk = tuple[slice, np.ndarray, np.ndarray]  # a run of rows, its factors and its products


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows, with all that a fit reads of them."""

    coding: Coding
    rows: Rows
    y: np.ndarray
    shares: np.ndarray  # the weights, scaled to sum 1
    count: float  # how many independent rows they are worth
    n_distinct: float

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray) -> "Sample":
        shares = self.shares[chosen]
        count = self.count * len(chosen) / len(self)
        rows, y = self.rows.take(chosen), self.y[chosen]
        return Sample(self.coding, rows, y, shares / shares.sum(), count, min(self.n_distinct, len(chosen)))

    def with_degrees(self, degrees: tuple[int, ...]) -> "Sample":
        coding = Coding.of(self.coding.coordinates, degrees, self.coding.orders, self.rows, self.shares)
        return replace(self, coding=coding)

    @cached_property
    def _all_factors(self) -> np.ndarray:
        return self.coding.factors(self.rows)

    def parts(self, width: int = 0) -> list[slice]:
        """Runs of rows, which suit their factors and a computation with `width` more numbers a row."""
        step = max(CHUNK_ENTRIES // max(self.coding.n_factors, width), FEWEST_CHUNK_ROWS)
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def factors(self, part: slice) -> np.ndarray:
        if self.coding.n_factors * len(self) <= KEPT_ENTRIES:
            return self._all_factors[:, part]
        return self.coding.factors(self.rows.take(part))


@dataclass(frozen=True)
class Equations:
    """A weighted sum of squared errors, as  d' gram d - 2 moments' d + constant,  with d = coefficients - origin.

    The origin is the flat fit, so that a large mean of y cancels before anything is squared.
    """

    gram: np.ndarray
    moments: np.ndarray
    constant: float
    origin: np.ndarray

    def value(self, coefficients: np.ndarray) -> float:
        d = coefficients - self.origin
        return float(d @ (self.gram @ d - 2 * self.moments)) + self.constant


class Design:
    """The products of some terms at the rows of a sample."""

    def __init__(self, sample: Sample, terms: Sequence[Term]) -> None:
        self.sample, self.products = sample, Products(terms)
        self._parts = sample.parts(self.products.size)
        is_small = self.products.size * len(sample) <= KEPT_ENTRIES
        self._kept = list(map(self._chunk, self._parts)) if is_small else None

    def _chunk(self, part: slice) -> Chunk:
        factors = self.sample.factors(part)
        return part, factors, self.products.at(factors)

    def chunks(self) -> Iterable[Chunk]:
        return self._kept or map(self._chunk, self._parts)

    def _each(self, function: Callable[[slice, np.ndarray], Result]) -> Iterator[Result]:
        """A function of each run of rows and its products, in threads if the table is long."""

        def apply(chunk: Chunk) -> Result:
            part, _, values = chunk
            return function(part, values)

        if len(self._parts) == 1 or self.products.size > MOST_IN_THREADS:
            return map(apply, self.chunks())
        if self._kept:
            return map_in_threads(apply, self._kept)
        return map_in_threads(lambda part: apply(self._chunk(part)), self._parts)

    @cached_property
    def supports(self) -> np.ndarray:
        """On how many rows each product rests, by Kish's formula on its squares. For a rare level, it is its rows."""

        def moments(part: slice, values: np.ndarray) -> np.ndarray:
            powers, shares = np.square(values), self.sample.shares[part]
            return np.array([powers @ shares, np.square(powers, out=powers) @ shares])

        second, fourth = np.sum(list(self._each(moments)), axis=0)
        return self.sample.count * np.divide(second**2, fourth, out=np.zeros_like(second), where=fourth > 0)

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        return np.concatenate(list(self._each(lambda _, values: coefficients @ values)))

    def describe(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sum at each row, and each term's mean and standard deviation over the rows."""
        products = self.products
        by_term = np.zeros((len(products.terms), products.size))
        by_term[products.owners, np.arange(1, products.size)] = coefficients[1:]
        sums = np.empty(len(self.sample))
        means, squares = np.zeros((2, len(by_term)))
        for part, _, values in self.chunks():
            terms = by_term @ values
            sums[part] = coefficients[0] + terms.sum(axis=0)
            means += terms @ self.sample.shares[part]
            squares += np.square(terms) @ self.sample.shares[part]
        return sums, means, np.sqrt(np.maximum(squares - means**2, 0.0))

    def equations(self, model: LocalModel) -> Equations:
        """Those of a local model of the loss, without its shift."""
        size, total = self.products.size, model.weights.sum()
        origin = np.zeros(size)
        origin[0] = model.weights @ model.target / total
        roots = np.sqrt(model.weights)
        target = roots * (model.target - origin[0])

        def sums(part: slice, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            weighted = values * roots[part]
            return weighted @ weighted.T, weighted @ target[part]

        gram, moments = np.zeros((size, size)), np.zeros(size)
        for part_gram, part_moments in self._each(sums):
            gram += part_gram
            moments += part_moments
        return Equations(gram, moments, float(target @ target), origin)
