"""The validation losses of the candidates that have been scored on every fold."""

from typing import Any, NamedTuple

import numpy as np


class Candidate(NamedTuple):
    degree: int
    alpha: float


Scores = dict[Candidate, np.ndarray]  # each candidate's mean loss on each fold


def best_of(scores: Scores) -> Candidate:
    """The candidate with the least mean loss; of equal ones, the first."""
    return min(scores, key=lambda candidate: scores[candidate].mean())


def least_loss(scores: Scores) -> float:
    return min((float(losses.mean()) for losses in scores.values()), default=np.inf)


def as_cv_results(scores: Scores) -> dict[str, Any]:
    """The scores as scikit-learn's searches report them."""
    by_fold = -np.array(list(scores.values())).T
    mean = by_fold.mean(axis=0)
    return {
        "params": [{"alpha": each.alpha, "degree": each.degree} for each in scores],
        "param_alpha": np.array([each.alpha for each in scores]),
        "param_degree": np.array([each.degree for each in scores]),
        **{f"split{k}_test_score": row for k, row in enumerate(by_fold)},
        "mean_test_score": mean,
        "std_test_score": by_fold.std(axis=0),
        "rank_test_score": 1 + (mean[:, None] < mean).sum(axis=1),
    }
