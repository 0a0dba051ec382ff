"""Higher degrees for the few curves that use up those they start with.

A curve with jumps or narrow peaks needs a few degrees for each of its degrees of freedom, the more so under a shape.
Giving every curve that many would slow each fit down, and most would leave them unused.
"""

from collections.abc import Sequence

import numpy as np

from sosreg.additive.search.smoother import Smoother

DEGREES_PER_FREEDOM = 3.5
LEAST_GROWTH = 1.25  # a smaller rise in degree is not worth coding the rows again
ROUGH = 2.0  # the squares of coefficients, over what noise alone would give
MOST_RAISED = 8  # curves; with the ceiling on each, this bounds the added work


def _is_rough(pilot: Smoother, part: slice) -> bool:
    """Whether the upper half of a curve's coefficients stand out from noise. Many rows pin down a smooth one's too."""
    posterior = pilot.posterior
    upper = np.arange((part.start + part.stop) // 2, part.stop)
    determined = posterior.determined[upper - 1]
    squares = posterior.ridge[upper] * posterior.coefficients[upper] ** 2
    return bool(squares.sum() > ROUGH * pilot.noise_per_row * (determined @ (1 - determined)))


def raised_degrees(pilot: Smoother, ceilings: Sequence[int]) -> tuple[int, ...]:
    """Each numeric column's degree, up to its ceiling, given a settled fit of the main effects."""
    coding = pilot.design.sample.coding
    freedoms = np.zeros(len(coding.degrees))
    for term, part, freedom in zip(pilot.terms, pilot.design.products.slices, pilot.posterior.freedoms):
        if term.kind == "polynomial" and _is_rough(pilot, part):
            freedoms[coding.axes[term.positions[0]]] = freedom

    degrees = list(coding.degrees)
    for axis in np.argsort(-freedoms, kind="stable")[:MOST_RAISED]:
        wanted = min(round(DEGREES_PER_FREEDOM * freedoms[axis]), ceilings[axis])
        if wanted >= LEAST_GROWTH * degrees[axis]:
            degrees[axis] = wanted
    return tuple(degrees)
