"""Which of the user's numbers a polynomial sees as logarithms:  u = log(x + offset),  and perhaps p = log f."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sosreg.polynomials.box import Box


@dataclass(frozen=True, init=False)
class Logarithms:
    """`offsets` maps each logged feature's position in the polynomial to its offset."""

    pairs: tuple[tuple[int, float], ...]
    log_y: bool

    def __init__(self, offsets: Mapping[int, float] | Iterable[tuple[int, float]] = (), log_y: bool = False) -> None:
        pairs = sorted((int(axis), float(offset)) for axis, offset in dict(offsets).items())
        self.__dict__.update(pairs=tuple(pairs), log_y=bool(log_y))

    def __bool__(self) -> bool:
        return bool(self.pairs) or self.log_y

    @property
    def offsets(self) -> dict[int, float]:
        return dict(self.pairs)

    @property
    def axes(self) -> tuple[int, ...]:
        """The logged features."""
        return tuple(axis for axis, _ in self.pairs)

    def to_logs(self, rows: np.ndarray) -> np.ndarray:
        """Rows (or one row) in the polynomial's units. Where x + offset is not positive, the result is -inf."""
        if not self.pairs:
            return rows
        result = np.array(rows, dtype=float, order="F")
        with np.errstate(divide="ignore"):
            for axis, offset in self.pairs:
                result[..., axis] = np.log(np.maximum(result[..., axis] + offset, 0.0))
        return result

    def from_logs(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `to_logs`, to rounding."""
        if not self.pairs:
            return rows
        result = np.array(rows, dtype=float)
        for axis, offset in self.pairs:
            result[..., axis] = np.exp(result[..., axis]) - offset
        return result

    def box(self, user_box: Box) -> Box:
        """The polynomial's box, from the one in the user's units. The names stay."""
        if not self.pairs:
            return user_box
        lower, upper = self.to_logs(np.array([user_box.lower, user_box.upper]))
        return Box(lower, upper, user_box.names)

    def labels(self, box: Box) -> tuple[str, ...]:
        """What each of the polynomial's features is, such as "log(age + 1)"."""
        labels = list(box.labels)
        for axis, offset in self.pairs:
            shift = f" {'-' if offset < 0 else '+'} {abs(offset):g}" if offset else ""
            labels[axis] = f"log({labels[axis]}{shift})"
        return tuple(labels)


LEVELS = Logarithms()
