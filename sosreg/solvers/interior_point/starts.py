"""Where the method starts.

An optimum lies on the edge of the cones, from where Newton's method can hardly move. So a warm start is a blend,

    (1 - share) (the earlier optimum) + share (the cold start),

whose gap is about `share` times the cold start's. The share is chosen so that this gap covers what the earlier optimum
lacks in the new program.
"""

from dataclasses import dataclass

import numpy as np

from sosreg.solvers.frame import Frame, linear_fall
from sosreg.solvers.interior_point.blocks import Block
from sosreg.solvers.interior_point.cones import ConeBlock
from sosreg.solvers.interior_point.iterate import Iterate
from sosreg.solvers.interior_point.rows import RowBlock
from sosreg.solvers.interior_point.scaling import groups
from sosreg.solvers.interior_point.signs import SignBlock
from sosreg.solvers.program import Program, WarmStart

ROW_COVER = 10.0  # rows change sides one at a time, so they need a gap this many times wider than cones do
LARGEST_SHARE = 0.5  # past this, a cold start does as well


def cold_start(program: Program) -> Iterate:
    frame = Frame(program.objective)
    x = np.zeros(len(frame.q))
    blocks: list[Block] = [ConeBlock.cold([program.cones[i] for i in each], frame) for each in groups(program)]
    if program.nonnegative:
        blocks.append(SignBlock.cold(program.nonnegative, frame))
    if program.rows is not None:
        blocks.append(RowBlock.cold(program.rows, frame))
    return Iterate(program, frame, x, blocks)


def _outline(program: Program) -> tuple[object, ...]:
    """What two programs must share for one to start from the other."""
    rows = program.rows and (len(program.rows.target), program.rows.n_levels)
    return program.sizes, len(program.objective.q), program.nonnegative, rows


@dataclass(frozen=True)
class EarlierOptimum(WarmStart):
    point: Iterate


def warm_start(cold: Iterate, start: WarmStart | None, tol: float) -> Iterate | None:
    """The iterate to go on from, or None if the start is of no use to the cold iterate's program."""
    if not cold.blocks or not isinstance(start, EarlierOptimum):
        return None
    if _outline(start.point.program) != _outline(cold.program):
        return None
    x = cold.frame.from_x(start.point.frame.to_x(start.point.x))

    def blend(share: float) -> Iterate:
        blocks = [new.blended(old, share, x) for new, old in zip(cold.blocks, start.point.blocks)]
        return Iterate(cold.program, cold.frame, x, blocks)

    moved = blend(0.0)
    if moved.error <= tol:
        return moved
    lacking = min(moved.fall, linear_fall(moved.residual, x)) + moved.repair_cost
    if cold.program.rows is not None:
        lacking = ROW_COVER * (lacking + moved.gap)
    share = lacking / cold.gap
    return blend(share) if share < LARGEST_SHARE else None
