"""Where the highest tangent plane of a convex polynomial touches it. All is on the unit box.

At a point z outside the box, the plane that touches p at c has the height

    h(c) = [p(c) - c' grad p(c)] + z' grad p(c),

a polynomial in c whose coefficients are linear in (1, z). It never falls as c moves straight toward z, so its maximum
lies on a face that z has passed. It may have several peaks there, and only the highest keeps the result convex.

Each face is cut into a fixed grid of cells. The Bernstein coefficients of h on them are linear in (1, z) too, so one
matrix product rules out all but a few cells. The branch and bound settles those.
"""

from functools import cached_property
from itertools import product

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebmulx

from sosreg.maxima.ascent import ascend
from sosreg.maxima.branching import Bracket, maximize
from sosreg.maxima.cells import Cells, localize
from sosreg.maxima.peaks import Peaks
from sosreg.polynomials import Basis, bernstein
from sosreg.polynomials.factors import blocks
from sosreg.regression.function.restriction import SIDES, restriction

TOLERANCE = 1e-11  # on a height, as a share of how much h varies over the face
BERNSTEIN_COEFFICIENTS = 8192  # on a face's grid; more would cost more than the cells that they rule out
MOST_CUTS = 32  # of a face, along each axis
CELLS_PER_DEGREE = {1: 16, 2: 32, 3: 128}  # the budget of a search, by the face's dimension; only ridges use it up


def tangent_table(coefficients: np.ndarray, basis: Basis) -> np.ndarray:
    """The matrix, of shape (N, 1 + n), that takes (1, z) to the coefficients of h."""
    n, degree = basis.n_features, basis.degree
    times_derivative = np.zeros((degree + 1, degree + 1))  # column k is c T_k'(c)
    for k in range(1, degree + 1):
        times_derivative[: k + 1, k] = chebmulx(chebder(np.eye(k + 1)[k]))
    intercept = coefficients.copy()
    for axis in range(n):
        intercept -= basis.axis_map(axis, times_derivative) @ coefficients
    slopes = [basis.derivative((axis,)) @ coefficients for axis in range(n)]
    return np.column_stack([intercept, *slopes])


class FaceGrid:
    """The tangent planes that touch one face, and bounds on them over each cell of its grid."""

    def __init__(self, table: np.ndarray, degree: int, axis: int, side: int) -> None:
        n = table.shape[1] - 1
        self.degree = degree
        self.axis = axis
        self.side = side
        self.table = restriction(n, degree, axis, side) @ table
        self.dimension = n - 1
        self.basis = Basis.full(self.dimension, degree)
        cuts = int(BERNSTEIN_COEFFICIENTS ** (1 / self.dimension) / (degree + 1))
        self.cells = Cells.grid(self.dimension, min(max(cuts, 1), MOST_CUTS))
        self._center_planes = self.basis.design(self.cells.center).T @ self.table

    @cached_property
    def _bernstein_planes(self) -> np.ndarray:
        """From (1, z) to each Bernstein coefficient on each cell, of shape (1 + n, coefficients * cells)."""
        count = len(self.cells.center)
        planes = []
        for column in self.table.T:
            local = localize(np.tile(column[:, None], count), self.degree, self.cells)
            planes.append(bernstein.tensor(local.T, self.dimension, self.degree).reshape(count, -1).T.ravel())
        return np.array(planes)

    def _upper_bounds(self, lifted: np.ndarray) -> np.ndarray:
        """For each row (1, z), a bound on h over each cell."""
        bounds = np.empty((len(lifted), len(self.cells.center)))
        for part in blocks(len(lifted), self._bernstein_planes.shape[1]):
            coefficients = lifted[part] @ self._bernstein_planes
            bounds[part] = coefficients.reshape(len(coefficients), -1, bounds.shape[1]).max(axis=1)
        return bounds

    def _scaled(self, lifted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """h as constant + size * column, with each column's coefficients summing to 1 absolutely."""
        h = self.table @ lifted.T
        constant = h[0].copy()
        h[0] = 0.0
        size = np.abs(h).sum(axis=0)
        size[size == 0] = 1.0
        return h / size, constant, size

    def best_center(self, lifted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row (1, z): the greatest height from the center of a cell, and that center."""
        heights = lifted @ self._center_planes.T
        return heights.max(axis=1), self.cells.center[heights.argmax(axis=1)]

    def climb(self, lifted: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row (1, z): the height of the peak that lies uphill from the start, and where it is."""
        h, constant, size = self._scaled(lifted)
        points, peak = ascend(h, self.basis, start)
        return constant + size * peak.value, points

    def beat(self, lifted: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows (1, z) for which this face has a greater height than the given one, and where it is greatest."""
        h, constant, size = self._scaled(lifted)
        owner, cell = np.nonzero(self._upper_bounds(lifted) > (heights + TOLERANCE * size)[:, None])
        points = np.zeros((len(lifted), self.dimension))
        if not len(owner):
            return owner, points[owner]
        floor = (heights - constant) / size
        found = maximize(
            Peaks(h, self.basis, floor),
            TOLERANCE,
            max_cells=CELLS_PER_DEGREE[self.dimension] * self.degree,
            insist=False,
            start=Bracket(floor, floor, points),
            suspects=(owner, self.cells.take(cell)),
        )
        beaten = np.flatnonzero(found.lower > floor)
        return beaten, found.maximizers[beaten]


class ContactSearch:
    """The search for a convex polynomial in two to four features, of degree 2 or more."""

    def __init__(self, coefficients: np.ndarray, basis: Basis) -> None:
        self.basis = basis
        self.table = tangent_table(coefficients, basis)
        faces = product(range(basis.n_features), SIDES)
        self.faces = [FaceGrid(self.table, basis.degree, axis, side) for axis, side in faces]

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """For points outside the unit box, the points of contact c."""
        lifted = np.column_stack([np.ones(len(z)), z])
        passed = [(face, np.flatnonzero(face.side * z[:, face.axis] >= 1)) for face in self.faces]
        passed = [(face, rows) for face, rows in passed if len(rows)]
        heights = np.full(len(z), -np.inf)
        contacts = np.clip(z, -1, 1)

        def climb(face: FaceGrid, rows: np.ndarray, start: np.ndarray) -> None:
            if len(rows):
                reached, points = face.climb(lifted[rows], start)
                higher = reached > heights[rows]
                heights[rows[higher]] = reached[higher]
                contacts[rows[higher]] = np.insert(points[higher], face.axis, face.side, axis=1)

        # A peak from the most promising face is usually the highest, so that the rest is only a proof.
        promise = np.full(len(z), -np.inf)
        centers = [face.best_center(lifted[rows]) for face, rows in passed]
        for (_, rows), (height, _) in zip(passed, centers):
            promise[rows] = np.maximum(promise[rows], height)
        for (face, rows), (height, center) in zip(passed, centers):
            leads = height == promise[rows]
            climb(face, rows[leads], center[leads])

        for face, rows in passed:
            beaten, points = face.beat(lifted[rows], heights[rows])
            climb(face, rows[beaten], points)
        return contacts
