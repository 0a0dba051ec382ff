"""The smoother against dense, naive computations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.linear_model import PoissonRegressor

from sosreg.inference.smoothing.posterior import Block, NormalEquations, Posterior
from sosreg.inference.smoothing.priors import Mixture, Spectrum
from sosreg.inference.smoothing.sample import Sample
from sosreg.inference.smoothing.sandwich import Sandwich
from sosreg.inference.smoothing.smoother import Smoother
from sosreg.regression.fitting.losses import Poisson, SquaredError
from sosreg.solvers.levels import Levels


def rows(n_rows, width, seed=0):
    rng = np.random.default_rng(seed)
    B = np.column_stack([np.ones(n_rows), rng.normal(size=(n_rows, width - 1))])
    weights = rng.uniform(0.5, 2, n_rows)
    return B, B @ (0.3 * rng.normal(size=width)) + rng.normal(size=n_rows), weights / weights.mean()


def smoother(B, y, weights, blocks=(), loss=None, **options):
    return Smoother(Sample(B.__getitem__, B.shape[1], blocks, loss or SquaredError(), y, weights, 0 * y, **options))


def posterior(B, y, blocks, noise):
    return Posterior(NormalEquations(B.T @ B, B.T @ y, y @ y, len(y), (B**2).sum(axis=0), noise), blocks)


def test_priors_and_penalties_are_weighed_by_the_normal_density_of_y():
    B, y, _ = rows(12, 4)
    roots = [np.eye(4), np.diag([1, 0.5, 0.1, 0.01])]
    spectra = [Spectrum.of(B.T @ B, root) for root in roots]
    mixture = Mixture.of(spectra, B.T @ y, lambda explained: explained / 2)

    columns = slice(20, None)  # at lower penalties, the density's own covariance is singular to rounding
    expected = []
    for root, penalties in zip(roots, mixture.penalties):
        K = B @ root @ root.T @ B.T

        def freedom(penalty, K=K):
            return np.trace(np.linalg.solve(K + penalty * np.eye(12), K))

        masses = np.array([freedom(0.999 * each) - freedom(1.001 * each) for each in penalties[columns]])
        densities = [multivariate_normal(cov=np.eye(12) + K / each).logpdf(y) for each in penalties[columns]]
        expected.append(softmax(np.log(masses) + densities))
    found = mixture.probabilities[:, columns]
    assert_allclose(found / found.sum(axis=1, keepdims=True), expected, rtol=1e-3, atol=1e-9)


def test_orthogonal_blocks_are_fitted_as_each_would_be_alone():
    B, y, _ = rows(40, 7)
    Q = np.linalg.qr(B)[0] * np.arange(1, 8)
    root = np.diag([1, 0.3, 0.1])
    together = posterior(Q, y, [Block(np.arange(1, 4), (root,)), Block(np.arange(4, 7), (root,))], noise=1.0)
    alone = [posterior(Q[:, part], y, [Block(np.arange(3), (root,))], noise=1.0) for part in (slice(1, 4), slice(4, 7))]
    for relaxation in 1.0, 10.0:
        parts = [each.average(relaxation) for each in alone]
        found = together.average(relaxation)
        assert_allclose(found.M, block_diag(1.0, *(part.M for part in parts)), atol=1e-12)
        assert_allclose(found.selection, block_diag(0.0, *(part.selection for part in parts)), atol=1e-12)


def test_correlated_blocks_end_as_one_ridge_regression_with_a_penalty_for_each():
    B, y, _ = rows(40, 7)
    B[:, 4:] += B[:, 1:4]
    blocks = [Block(np.arange(1, 4), (np.eye(3),)), Block(np.arange(4, 7), (np.eye(3),))]
    penalty = np.linalg.inv(posterior(B, y, blocks, noise=None).average().M) - B.T @ B
    assert_allclose(penalty, block_diag(0.0, penalty[1:4, 1:4], penalty[4:, 4:]), atol=1e-8)
    assert np.linalg.eigvalsh(penalty[1:, 1:]).min() > 0


@pytest.mark.parametrize("n_clusters", [None, 23, 5], ids=["rows", "small clusters", "large clusters"])
def test_the_sandwich_is_the_jackknife(n_clusters):
    B, y, weights = rows(70, 6)
    clusters = None if n_clusters is None else np.arange(70) % n_clusters
    found = smoother(B, y, weights, (Block(np.arange(2, 6), (np.eye(4),)),), clusters=clusters)
    M, y = found.posterior.average().M, y - found.problem.origin
    penalty = np.linalg.inv(M) - B.T * weights @ B

    def ridge(kept):
        return np.linalg.solve(B[kept].T * weights[kept] @ B[kept] + penalty, B[kept].T @ (weights * y)[kept])

    labels = np.arange(70) if clusters is None else clusters
    without = np.array([ridge(labels != each) for each in np.unique(labels)])
    assert_allclose(found.left_out - found.problem.origin, (B * without[labels]).sum(axis=1), atol=1e-6)
    changes = without - ridge(slice(None))
    # Given the left-out squares as what to expect, single rows have nothing to be moved toward.
    squares = (weights * (y - (B * without[labels]).sum(axis=1))) ** 2
    assert_allclose(Sandwich(found.problem, M, squares).covariance, changes.T @ changes, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("sizes", [(9,), (4, 9), (3, 9, 4)])
def test_fixed_effects_equal_indicator_columns(sizes):
    B, y, weights = rows(90, 3)
    rng = np.random.default_rng(1)
    levels = Levels(np.column_stack([rng.permutation(90) % size for size in sizes]), sizes)
    found = smoother(B, y, weights, levels=levels)
    D, roots = levels.indicators.toarray(), np.sqrt(weights)
    design = np.hstack([B, D])
    coefficients = np.linalg.lstsq(design * roots[:, None], y * roots)[0]
    theta = found.fit(1.0).theta
    assert_allclose(theta[1:], coefficients[1:3], atol=1e-8)
    assert_allclose(found.problem.eta(theta), design @ coefficients, atol=1e-7)
    hat = D * roots[:, None] @ np.linalg.pinv(D * roots[:, None])
    assert_allclose(found.problem.taken_by_intercepts, hat.diagonal(), rtol=1e-3)
    assert found.problem.intercepts.count == np.linalg.matrix_rank(D)


def test_newtons_method_reaches_the_poisson_optimum_from_a_start_at_which_a_full_step_overshoots():
    B, _, weights = rows(300, 3)
    y = np.random.default_rng(2).poisson(np.exp(B @ [3, 0.5, -0.5])).astype(float)
    found = smoother(B, y, weights, loss=Poisson())
    oracle = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(B[:, 1:], y, sample_weight=weights)
    assert_allclose(found.fit(1.0).theta[1:], oracle.coef_, atol=1e-3)
