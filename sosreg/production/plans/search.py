"""Least cost and greatest profit, as searches over one number: the price m of the concave index F.

The least cost C(F) of an index is convex, and the best response to m is the point where C has the slope m.

Least cost. Keep two best responses, one on each side of the goal. Their mixture reaches the goal, at the cost on their
chord. The best response to the chord's slope either proves that no point lies under the chord, or replaces one end.

Greatest profit. Revenue is linear in F, and one response settles it, unless only a root of output is concave. Then it
is convex in F, so it lies under its chord on an interval of F, and over it elsewhere. The best response to the chord's
slope bounds profit on the interval. If it falls outside, it earns more than the bound; if inside, it splits the
interval. That branch and bound finds the global optimum, with increasing returns too.
"""

import heapq

import numpy as np

from sosreg.production.plans.response import GAP, ROUNDING, SETTLED, best_response, objective_size
from sosreg.production.plans.technology import Point, Technology

ROOM = 1e-9  # of F's size: a goal stays this far under the greatest index, so that a flat top is entered cheaply
PROFIT_GAP = 1e-7  # of the objective's size: an interval that cannot gain more is dropped
STILL = 1e-9  # of F: a refinement that moves it less is the last
MOST_ROUNDS = 200  # each about halves the distance to the answer


def cheapest(technology: Technology, w: np.ndarray, output: float) -> np.ndarray:
    """The x that minimises w'x subject to f(x) >= output."""
    above = _most_productive(technology)
    goal = technology.index(output)
    if technology.index(output - ROUNDING * abs(output)) > above.index + GAP * above.size:
        raise ValueError(
            f"No inputs in the box produce {output:.6g}; the most is {technology.output(above.index):.6g}. "
            "Ask for less, or fit with a wider `box`."
        )
    below = technology.at(technology.box.lower)
    safe_goal = min(goal, above.index - ROOM * above.size)
    if below.index >= safe_goal:
        return below.x

    response = technology.at(technology.middle)
    for _ in range(MOST_ROUNDS):
        m = w @ (above.x - below.x) / (above.index - below.index)
        if m <= 0:  # what is missing costs nothing
            break
        response = best_response(technology, m, w, response)
        saving = m * (response.index - below.index) - w @ (response.x - below.x)
        if saving <= SETTLED * objective_size(m, w, response):
            break
        if response.index >= safe_goal:
            above = response
        else:
            below = response
    else:
        raise RuntimeError(f"The search for the least cost did not settle in {MOST_ROUNDS} rounds.")
    if goal >= above.index:
        return above.x
    share = (goal - below.index) / (above.index - below.index)
    return technology.box.clip(below.x + share * (above.x - below.x))


def most_profitable(technology: Technology, w: np.ndarray) -> np.ndarray:
    """The x that maximises f(x) - w'x."""
    middle = technology.at(technology.middle)
    if technology.power == 1:
        return best_response(technology, technology.output_slope(0.0, 1.0), w, middle).x

    def profit(point: Point) -> float:
        return technology.output(point.index) - float(w @ point.x)

    best = response = _most_productive(technology)
    intervals = [(-np.inf, 0.0, best.index)]  # minus a bound on profit, and the ends in F
    while intervals:
        minus_bound, low, high = heapq.heappop(intervals)
        tolerance = PROFIT_GAP * (technology.output(best.index) + w @ best.step)
        if -minus_bound <= profit(best) + tolerance:
            break
        m = technology.output_slope(low, high)
        response = best_response(technology, m, w, response)
        best = max(best, response, key=profit)
        if low < response.index < high:
            bound = technology.output(low) + m * (response.index - low) - float(w @ response.x)
            heapq.heappush(intervals, (-bound, low, response.index))
            heapq.heappush(intervals, (-bound, response.index, high))
    return _refined(technology, w, best).x


def _most_productive(technology: Technology) -> Point:
    free_inputs = np.zeros(technology.box.n_features)
    return best_response(technology, 1.0, free_inputs, technology.at(technology.middle))


def _refined(technology: Technology, w: np.ndarray, point: Point) -> Point:
    """Sharpen the inputs, which a flat peak of profit leaves vague. A response to the tangent of revenue gains."""
    for _ in range(MOST_ROUNDS):
        m = technology.output(point.index) / (technology.power * point.index)
        response = best_response(technology, m, w, point)
        if abs(response.index - point.index) <= STILL * point.index:
            return response
        point = response
    return point
