"""Where a matrix inequality's entries live, term by term.

For one polynomial in all features, M is a single piece. For a sum of terms, M is a sum of pieces, each in a few
features and a few of M's rows. Each piece then gets its own small sum of squares.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sosreg.polynomials.basis import Axes, Basis, Term

Pattern = tuple[tuple[int, int, Axes], ...]  # (row, column, derivative) for each term of each entry of M


class Piece(NamedTuple):
    term: Term
    rows: tuple[int, ...]

    def covers(self, other: "Piece") -> bool:
        return self.term.covers(other.term) and set(other.rows) <= set(self.rows)


def _piece(features: Iterable[int], degree: int, rows: Iterable[int]) -> Piece:
    kept = tuple(sorted(set(features)))
    return Piece(Term(kept, degree) if kept and degree > 0 else Term((), 0), tuple(sorted(set(rows))))


def _image(basis: Basis, term: Term, pattern: Pattern, fixed: Axes) -> Piece | None:
    """The part of M that a term of the polynomial reaches."""
    reached = [(a, b, axes) for a, b, axes in pattern if term.survives(axes) and basis.survives(axes)]
    if not reached:
        return None
    features = [a for a in term.features if a not in fixed]
    if basis.caps is not None:
        features = [a for a in features if any(axes.count(a) < basis.caps[a] for _, _, axes in reached)]
    degree = term.degree - min(len(axes) for _, _, axes in reached)
    return _piece(features, degree, (row for a, b, _ in reached for row in (a, b)))


@lru_cache(maxsize=1024)
def pieces_of(
    basis: Basis, pattern: Pattern, side: int, fixed: Axes, n_divisors: int, is_divisible: bool
) -> tuple[Piece, ...]:
    """Pieces that cover M, once some features are fixed and M is divided by some linear factors."""
    images = [image for term in basis.terms if (image := _image(basis, term, pattern, fixed))]
    if len(images) <= 1 or not is_divisible:
        features = (a for image in images for a in image.term.features)
        degree = max((image.term.degree for image in images), default=0)
        return (_piece(features, degree - n_divisors, range(side)),)
    distinct = sorted({*images, *(_piece((), 0, [row]) for row in range(side))})
    return tuple(piece for piece in distinct if sum(other.covers(piece) for other in distinct) == 1)
