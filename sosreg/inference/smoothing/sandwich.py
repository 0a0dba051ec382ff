"""The sampling covariance of theta = M b, by leaving out one cluster at a time. A row alone is a cluster of one.

For a cluster with the design B, working weights W and scores s, its scores under the fit to the other rows, and its
influence on theta, are

    t = inverse(I - W B M B') s,        u = M B' t.

The covariance is the sum of u u' (HC3, or CR3). Small clusters are solved side by side. A cluster with more rows than
there are coefficients uses the equal form  u = M inverse(I - B' W B M) B' s,  whose sums come a chunk at a time.

Where the fit rests on a few rows, as at a sparse edge, their residuals may all be small by chance. So without clusters,
each t^2 is moved toward a smooth estimate of it, the more so the greater the row's leverage.
"""

from collections.abc import Iterator

import numpy as np

from sosreg.inference.smoothing.local import LocalProblem
from sosreg.inference.smoothing.sample import Index
from sosreg.polynomials.chebyshev import chunks

# A cluster that alone determines a free coefficient has a leverage of 1 and no residual. This keeps 0 / 0 at 0.
LEAST_REMAINDER = 1e-7
NEIGHBOURS = 10  # a row's own residual counts for half where the fit rests on this many rows


class Sandwich:
    """`expected` holds the rows' expected squared scores. Without it or clusters, the covariance is left at 0.

    Attributes
    ----------
    eta, leverages, shifts : ndarrays of shape (n_rows,)
        Each row's fit, its W b' M b, and the b' u that its own cluster adds to its fit.
    """

    def __init__(self, problem: LocalProblem, M: np.ndarray, expected: np.ndarray | None) -> None:
        self._problem, self._M, self._expected = problem, M, expected
        self._theta = M @ problem.equations.b
        self._restore = 1 / np.sqrt(np.maximum(_left_by_intercepts(problem), LEAST_REMAINDER))
        self._usual_curvature = float(problem.weights.mean())
        n_rows = len(problem.sample)
        self.covariance = np.zeros_like(M)
        self.eta, self.leverages, self.shifts = np.empty((3, n_rows))
        if problem.sample.clusters is None:
            for part in chunks(n_rows, len(M)):
                self._add_rows(part)
            return
        for rows in _batches(problem.sample.clusters, len(M)):
            if rows.shape[1] <= len(M):
                self._add_small(rows)
            else:
                self._add_large(rows[0])

    def _visit(self, rows: Index) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Record the rows' eta and leverages, and return their B, B M, b' M b and s."""
        problem = self._problem
        B = problem.design(rows)
        BM = B @ self._M
        reach = np.einsum("ij,ij->i", BM, B)
        self.eta[rows] = B @ self._theta + problem.offsets(problem.sample.places(rows))
        self.leverages[rows] = problem.weights[rows] * reach
        return B, BM, reach, problem.scores(self.eta[rows], rows) * self._restore[rows]

    def _add_rows(self, rows: slice) -> None:
        _, BM, reach, scores = self._visit(rows)
        remainders = np.maximum(1 - self.leverages[rows], LEAST_REMAINDER)
        left_out = scores / remainders
        self.shifts[rows] = reach * left_out
        if self._expected is None:
            return
        # A row whose curvature has vanished, as in a class that is separated, still stands for few rows.
        lonely = np.maximum(self.leverages[rows], self._usual_curvature * self._problem.sample.weights[rows] * reach)
        trust = 1 / (1 + NEIGHBOURS * lonely)
        squares = trust * left_out**2 + (1 - trust) * self._expected[rows]
        influences = BM * np.sqrt(squares)[:, None]
        self.covariance += influences.T @ influences

    def _add_small(self, rows: np.ndarray) -> None:
        count, size = rows.shape
        B, BM, _, scores = self._visit(rows.ravel())
        B, BM = B.reshape(count, size, -1), BM.reshape(count, size, -1)
        hat = self._problem.weights[rows][:, :, None] * (BM @ B.swapaxes(1, 2))
        left_out = np.linalg.solve((1 + LEAST_REMAINDER) * np.eye(size) - hat, scores.reshape(count, size, 1))
        influences = (left_out.swapaxes(1, 2) @ BM)[:, 0]
        self.shifts[rows] = np.einsum("cij,cj->ci", B, influences)
        self.covariance += influences.T @ influences

    def _add_large(self, cluster: np.ndarray) -> None:
        problem, M = self._problem, self._M
        pieces = [cluster[part] for part in chunks(len(cluster), len(M))]
        remainder = (1 + LEAST_REMAINDER) * np.eye(len(M))
        total = np.zeros(len(M))
        for piece in pieces:
            B, BM, _, scores = self._visit(piece)
            remainder -= (B.T * problem.weights[piece]) @ BM
            total += scores @ B
        influence = M @ np.linalg.solve(remainder, total)
        for piece in pieces:
            self.shifts[piece] = problem.design(piece) @ influence
        self.covariance += np.outer(influence, influence)


def _batches(clusters: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """The rows of clusters of one size, of shape (clusters, size). One with more rows than `width` comes alone."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    chunk_rows = next(chunks(len(clusters), width)).stop
    for size in np.unique(sizes):
        firsts = starts[sizes == size]
        step = max(chunk_rows // size, 1) if size <= width else 1
        for i in range(0, len(firsts), step):
            yield order[firsts[i : i + step, None] + np.arange(size)]


def is_nested(places: np.ndarray, clusters: np.ndarray | None) -> bool:
    """Whether each level of a factor lies within one cluster."""
    if clusters is None:
        return False
    cluster_of = np.zeros(places.max() + 1, dtype=int)
    cluster_of[places] = clusters
    return bool((cluster_of[places] == clusters).all())


def _left_by_intercepts(problem: LocalProblem) -> np.ndarray:
    """The share of each row's noise variance that the fixed effects leave in its cluster's influence.

    A factor that is nested in the clusters takes none, since a cluster is left out together with its intercepts.
    """
    places = problem.sample.places(slice(None))
    left = 1 - problem.taken_by_intercepts
    nested = np.zeros(len(left))
    for column in places.T:
        if is_nested(column, problem.sample.clusters):
            nested = np.maximum(nested, problem.weights / problem.intercepts.level_weights[column])
    return np.minimum(left / np.maximum(1 - nested, LEAST_REMAINDER), 1.0)
