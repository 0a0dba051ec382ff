"""Reading the `shape` argument: shapes, words, dictionaries of signs, and lists of those."""

from collections.abc import Mapping
from typing import Any

from sosreg.shapes.catalogue import Concave, Convex, Decreasing, Increasing, Submodular, Supermodular
from sosreg.shapes.shape import Shape

_WITHOUT_NUMBERS: list[type[Shape]] = [Convex, Concave, Increasing, Decreasing, Supermodular, Submodular]
_BY_WORD = {shape.__name__.lower(): shape for shape in _WITHOUT_NUMBERS}


def as_shapes(shape: Any) -> tuple[Shape, ...]:
    """The distinct shapes in a `shape` argument."""
    if shape is None:
        return ()
    items = shape if isinstance(shape, list | tuple) else [shape]
    shapes = tuple(dict.fromkeys(each for item in items for each in _read(item) if not each.is_empty))
    _require_agreement(shapes, Increasing, Decreasing)
    _require_agreement(shapes, Decreasing, Increasing)
    return shapes


def _read(item: object) -> list[Shape]:
    if isinstance(item, Shape):
        return [item]
    if isinstance(item, str) and item in _BY_WORD:
        return [_BY_WORD[item]()]
    if isinstance(item, Mapping):
        if wrong := {feature: sign for feature, sign in item.items() if sign not in (1, 0, -1)}:
            raise ValueError(f"In a dictionary of signs, each is 1 (increasing), -1 (decreasing) or 0; got {wrong}.")
        rising = [feature for feature, sign in item.items() if sign == 1]
        falling = [feature for feature, sign in item.items() if sign == -1]
        return [Increasing(rising), Decreasing(falling)]
    raise ValueError(
        f"Unknown shape {item!r}. Give one of the words {list(_BY_WORD)}, an object such as Convex('price') or "
        "Lipschitz(constant=2), a dictionary of signs such as {'area': 1, 'age': -1}, or a list of them."
    )


def _require_agreement(shapes: tuple[Shape, ...], general: type[Shape], opposite: type[Shape]) -> None:
    """Refuse a sign on all features beside a named opposite: it reads as an exception, and would mean a flat fit."""
    everywhere = general()
    named = [shape for shape in shapes if isinstance(shape, opposite) and shape.features]
    if named and everywhere in shapes:
        raise ValueError(
            f"{everywhere!r} covers all features, so with {named[0]!r} the fit would be flat in those. Name the "
            f"features of {general.__name__} (an empty list means none), or use Slope(lower=0, upper=0) for a flat one."
        )
