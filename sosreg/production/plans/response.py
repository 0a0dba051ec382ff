"""The best response to a price m of the concave index F:  maximise  m F(x) - w'x  on the box, by Newton's method.

A concave function lies under its tangent plane, so the plane's greatest rise on the box bounds what is left to gain.
Every answer is checked against that bound, and is therefore global.
"""

import numpy as np

from sosreg.production.plans.technology import Point, Technology

# Shares of the size of the objective's terms:
GAP = 1e-6  # the most by which an answer may miss its bound
SETTLED = 1e-12  # the bound at which a search ends
ROUNDING = 1e-13  # of a value or a slope
RIDGE = 1e-12  # bends a straight direction, so that a step along it runs to the box's edge

SUFFICIENT_RISE = 1e-4  # Armijo's share of the rise that the slope promises
MOST_HALVINGS = 60  # by then a step is below rounding
MOST_STEPS = 200  # a search takes a few, and about three more for each factor of ten that it travels


def best_response(technology: Technology, m: float, w: np.ndarray, start: Point) -> Point:
    point = start
    for _ in range(MOST_STEPS):
        if _shortfall(technology, m, w, point) <= SETTLED:
            break
        better = _newton_step(technology, m, w, point)
        if better is None:
            break
        point = better
    shortfall = _shortfall(technology, m, w, point)
    if not shortfall <= GAP:
        raise RuntimeError(f"The search stopped up to {shortfall:.2g} of the objective's size short of the optimum.")
    return point


def objective_size(m: float, w: np.ndarray, point: Point) -> float:
    return float(m * point.size + w @ point.step) or 1.0


def _room(technology: Technology, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest d in the box."""
    box = technology.box
    return (box.lower - point.x) / point.step, (box.upper - point.x) / point.step


def _shortfall(technology: Technology, m: float, w: np.ndarray, point: Point) -> float:
    """The tangent plane's greatest rise, as a share of the objective's size. A slope within rounding counts as 0."""
    slope = (m * point.gradient - w * point.step) / objective_size(m, w, point)
    low, high = _room(technology, point)
    distance = np.where(slope > 0, high, -low)
    return float(np.maximum(np.abs(slope) - ROUNDING, 0.0) @ distance)


def _newton_step(technology: Technology, m: float, w: np.ndarray, point: Point) -> Point | None:
    """A better point, or None if floats hold none."""
    box = technology.box
    size = objective_size(m, w, point)
    slope = (m * point.gradient - w * point.step) / size
    low, high = _room(technology, point)
    d = _model_peak(-m * point.hessian / size, slope, low, high)
    goal = np.select([d == low, d == high], [box.lower, box.upper], box.clip(point.x + d * point.step))

    x, promised = goal, slope @ d
    for _ in range(MOST_HALVINGS):
        if np.array_equal(x, point.x):
            break
        trial = technology.at(x)
        rise = (m * (trial.index - point.index) - w @ (x - point.x)) / size
        if rise >= SUFFICIENT_RISE * promised - ROUNDING:
            return trial
        x = point.x + (x - point.x) / 2
        promised /= 2
    return None


def _model_peak(bend: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A d between low and high that raises  slope'd - d'(bend)d / 2.  An entry that meets its limit stays there."""
    d = np.zeros(len(slope))
    is_free = np.where(slope > 0, high > 0, low < 0)
    while is_free.any():
        free = np.flatnonzero(is_free)
        curvatures, directions = np.linalg.eigh(bend[np.ix_(free, free)])
        pull = (slope - bend @ d)[free]
        move = directions @ (pull @ directions / np.maximum(curvatures, RIDGE))
        limits = np.where(move > 0, high[free], low[free])
        shares = np.divide(limits - d[free], move, out=np.full(len(free), np.inf), where=move != 0)
        first = shares.argmin()
        if shares[first] >= 1:
            d[free] += move
            break
        d[free] += shares[first] * move
        d[free[first]] = limits[first]
        is_free[free[first]] = False
    return d
