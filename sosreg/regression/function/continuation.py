"""The fitted function outside its box. The rule: a stated shape holds wherever `predict` answers.

A row is in the polynomial's units, and passes through these steps:

1. It is refused if it has passed a closed face, one past which no continuation keeps every shape.
2. With y in logarithms, concave or homogeneous groups of features are scaled toward the box (groups.py).
3. Or one convex or concave block of features is continued as a whole (joint.py; in logarithms, rays.py).
4. Every other feature adds the term of the face that it has passed (faces.py).
5. Bounds on the value clamp the result, or refuse the row (bounds.py).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosreg.polynomials import LEVELS, Basis, Box, Logarithms, Polynomial
from sosreg.regression.function.bounds import ValueBounds
from sosreg.regression.function.demands import Demands
from sosreg.regression.function.envelope import Envelope
from sosreg.regression.function.faces import Face, FaceFormula, FaceRules, of_passed_face
from sosreg.regression.function.groups import find_groups, find_rays
from sosreg.regression.function.joint import find_envelope, find_tangent_planes, slack_norms
from sosreg.regression.function.rays import Rays
from sosreg.regression.function.scaling import scaled_faces
from sosreg.regression.function.tangents import TangentPlanes
from sosreg.shapes import Inequality, Shape, ValueBound, inequalities

CONTINUED = ("shape", "faces")  # the settings of `extrapolation` that keep the shapes
EXTRAPOLATIONS = (*CONTINUED, "polynomial", "raise")
FARTHEST = 1e150  # half widths from the box; the square of a greater distance would overflow


class Continuation:
    """With `flat`, features without a curvature shape go on as flat as their shapes allow."""

    def __init__(
        self,
        polynomial: Polynomial,
        inequalities: Sequence[Inequality],
        logarithms: Logarithms = LEVELS,
        extrapolation: str = "shape",
        flat: bool = False,
    ) -> None:
        self.polynomial = polynomial
        self.box = polynomial.box
        self.logarithms = logarithms
        rules = FaceRules(polynomial, Demands(inequalities), logarithms, flat)
        groups = list(find_groups(rules, least_returns=extrapolation == "shape"))
        self.joint: TangentPlanes | Rays | Envelope | None = None
        if extrapolation == "shape":
            self.joint = find_tangent_planes(rules) or find_rays(groups, rules)
            if not self.joint and (slack := slack_norms(rules)):
                rules = replace(rules, demands=Demands(each for each in inequalities if each not in slack))
        self.joint = self.joint or find_envelope(rules)
        self.scalings = [] if self.joint else [group.scaling for group in groups if group.scaling]

        tied = {feature: pair for group in groups for feature, pair in group.faces.items()}
        if self.joint:
            tied |= dict.fromkeys(self.joint.group, (Face(), Face()))
        self.faces = [self._faces(feature, rules, tied.get(feature)) for feature in range(polynomial.n_features)]
        self._formula = FaceFormula(self.faces)
        self._closed = np.array([[bool(face.closed_by) for face in pair] for pair in self.faces])
        self._bounds = ValueBounds(polynomial, rules.demands)

    def _faces(self, feature: int, rules: FaceRules, tied: tuple[Face, Face] | None) -> tuple[Face, Face]:
        """A feature's lower and upper face. `tied` has them if the feature is continued together with others."""
        if tied is None:
            return rules.face(feature, -1), rules.face(feature, 1)

        def unless_reached(face: Face, side: int) -> Face:
            reaching = rules.demands.reaching(feature, side)
            if self.logarithms.log_y:  # a scaled group leaves bounds on the value to be checked row by row
                reaching = [each for each in reaching if not isinstance(each, ValueBound)]
            return rules.closed(feature, side) if reaching else face

        return unless_reached(tied[0], -1), unless_reached(tied[1], 1)

    @property
    def is_total(self) -> bool:
        """Whether every row gets an answer."""
        is_flat = all(face.flat for pair in self.faces for face in pair)
        return not self._closed.any() and (is_flat or not self._bounds.checked)

    def evaluate(self, rows: np.ndarray, order: int = 0, roughly: bool = False) -> np.ndarray:
        """Values (order 0), gradients (1) or Hessians (2) at any rows.

        Values taken `roughly` are near enough for a score, and cheap, but need not keep the shapes.
        """
        clipped = self.box.clip(rows)
        result = self.polynomial.evaluate(clipped, order)
        outside = np.flatnonzero((clipped != rows).any(axis=1))
        if len(outside):
            result[outside] = self._outside(rows[outside], result[outside], order, roughly)
        return result

    def _outside(self, rows: np.ndarray, at_box: np.ndarray, order: int, roughly: bool) -> np.ndarray:
        self._require_open(rows)
        result = self._unbounded(rows, at_box, order, roughly)
        if not self._bounds:
            return result
        values = result
        if order:
            values = self._unbounded(rows, self.polynomial.evaluate(self.box.clip(rows)), 0, roughly)
        clamped = self._bounds.clamp(values)
        if crossing := self._bounds.crossing(rows, clamped):
            point = ", ".join(f"{x:.12g}" for x in self.logarithms.from_logs(rows[crossing.row]))
            raise ValueError(
                f"At [{point}], outside the box, the other shapes force the fit to break {crossing.source}. "
                "Widen `box` to cover such rows."
            )
        if not order:
            return clamped
        result[clamped != values] = 0.0
        return result

    def _require_open(self, rows: np.ndarray) -> None:
        d = rows - self.box.clip(rows)
        too_far = np.abs(d) > FARTHEST * self.box.scale
        refused = too_far | ((d != 0) & of_passed_face(self._closed, d))
        if not refused.any():
            return
        row, i = np.argwhere(refused)[0]
        value, lower, upper = self.logarithms.from_logs(np.array([rows[row], self.box.lower, self.box.upper]))[:, i]
        if too_far[row, i]:
            reason = "That is too far to compute with; check the row."
        else:
            face = self.faces[i][1 if d[row, i] > 0 else 0]
            reason = f"No continuation keeps {' and '.join(face.closed_by)} there; widen `box`."
        raise ValueError(
            f"Column {self.box.labels[i]!r} has the value {value:.14g}, outside the box's range "
            f"[{lower:.14g}, {upper:.14g}]. {reason}"
        )

    def _unbounded(self, rows: np.ndarray, at_box: np.ndarray, order: int, roughly: bool) -> np.ndarray:
        """Steps 2 to 4, given p's values or derivatives at the clipped rows."""
        if self.scalings:
            return scaled_faces(self.polynomial, self.scalings, self._formula, rows, order)
        result = at_box.copy()
        d = rows - self.box.clip(rows)
        if self.joint:
            searched = d[:, self.joint.group].any(axis=1)
            if searched.any():
                result[searched] = self.joint.evaluate(rows[searched], order, roughly)
            d[:, self.joint.group] = 0.0
        return self._formula.extend(d, result, order)

    def describe(self, feature: int) -> tuple[str, str]:
        """In words, how the function goes on below the box in a feature, and above it."""
        below, above = (self._describe(feature, face) for face in self.faces[feature])
        for scaling in self.scalings:
            if feature in scaling.group and not self.faces[feature][0].closed_by:
                below = f"returns to scale {scaling.degree:g}"
            if feature in scaling.group and scaling.homogeneous and not self.faces[feature][1].closed_by:
                above = f"returns to scale {scaling.degree:g}"
        return below, above

    def _describe(self, feature: int, face: Face) -> str:
        if face.closed_by:
            return "no answer"
        if self.joint and feature in self.joint.group:
            return self.joint.label
        slope = f"{face.slope + 0:.6g}"  # adding 0 drops the sign of -0.0
        if face.curvature:
            return f"{slope}, curvature {face.curvature:.6g}"
        if face.in_levels:
            return f"{slope} in logarithms, then straight in levels"
        if face.slope and (self.logarithms.log_y or feature in self.logarithms.axes):
            return f"{slope} in logarithms"
        return slope


def continues_everywhere(
    shapes: Sequence[Shape], box: Box, logarithms: Logarithms = LEVELS, extrapolation: str = "shape"
) -> bool:
    """Whether any fit with these shapes, on any box inside this one (in the user's units), answers at every row."""
    if extrapolation not in CONTINUED:
        return extrapolation == "polynomial"
    if any(shape.within for shape in shapes):
        return False
    generic = Polynomial(np.ones(Basis.full(box.n_features, 2).size), logarithms.box(box))
    stated = inequalities(shapes, generic.box, logarithms)
    return Continuation(generic, stated, logarithms, extrapolation).is_total
