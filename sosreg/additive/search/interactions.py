"""Which pairs of columns to add, by the marginal likelihood that each would gain over the present fit.

A candidate's products B, scaled by their prior deviations, meet the residuals r and the present products X in

    g = B'W r / s,      S = (B'WB - B'WX A^-1 X'WB) / s,      s = phi / n,

and with the prior variance tau it gains  (g' (S + I / tau)^-1 g - log det(I + tau S)) / 2.  Along each eigenvector of
S, both are divided by the noise on the rows that it rests on, over the average noise. Otherwise an outlier, or the
noisiest corner of a table, would win. After each choice the others are conditioned on it, so that near copies of one
interaction are not all taken.

Only a shortlist is scored so. The screen drops the correction in S and all but its diagonal, which leaves two matrix
products for all pairs together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sosreg.additive.columns.coding import Coding
from sosreg.additive.design import Design
from sosreg.additive.search.evidence import TINY, Posterior
from sosreg.additive.terms import INTERACTION_DEGREE, Products, Term, term_of

SHORTLIST = 24  # twice as many found nothing more on real tables
MOST_PRODUCTS = 100  # of an interaction with labels that is found without being asked for
LEAST_NOISE = 0.25  # a candidate's rows are taken to have at least this share of the average noise
# The prior variances that are tried, as multiples of the variance with which the candidate's best direction is known.
SIGNAL_TO_NOISE = np.geomspace(0.1, 1e9, 31)[:, None]
ABSORBED = 1e-9  # a candidate that keeps under this share of its size beside the present terms is a copy of them


@dataclass(frozen=True)
class Residuals:
    """What the present fit leaves, row by row."""

    weights: np.ndarray  # W: the rows' shares times their curvatures
    scores: np.ndarray  # W r
    variances: np.ndarray  # of the scores: each row's share times its squared score
    noise: float  # phi / n


@dataclass(frozen=True)
class Choice:
    term: Term
    gain: float
    variance: float  # tau


def affordable_pairs(coding: Coding) -> np.ndarray:
    """For each two columns of X, whether both vary and their term is small."""
    count = coding.schema.columns.count
    sizes = np.array([len(coding.places[position]) for position in range(count)])
    is_numeric = np.isin(np.arange(count), coding.schema.numeric)
    varies = sizes >= np.where(is_numeric, 1, 2)
    widths = np.where(is_numeric, 1, sizes)
    return np.asarray(np.outer(varies, varies) & (np.outer(widths, widths) <= MOST_PRODUCTS))


def shortlist(design: Design, residuals: Residuals, is_open: np.ndarray, length: int) -> list[Term]:
    """The most promising of the pairs that the upper triangle of `is_open` marks."""
    coding = design.sample.coding
    pairs = np.argwhere(np.triu(is_open, 1))
    if len(pairs) > length:
        promise = _screen(design, residuals, np.unique(pairs).tolist())[pairs[:, 0], pairs[:, 1]]
        pairs = pairs[np.argsort(-promise, kind="stable")[:length]]
    return [term_of(coding, pair) for pair in pairs.tolist()]


def _screen(design: Design, residuals: Residuals, positions: Sequence[int]) -> np.ndarray:
    """For each two columns, the sum of their products' squared z-scores, less half of what noise would give, scaled."""
    coding = design.sample.coding
    places: list[int] = []
    owners: list[int] = []
    degrees: list[int] = []  # 0 for a level
    for position in positions:
        own = coding.places[position].tolist()
        if position in coding.axes:
            own = own[: INTERACTION_DEGREE - 1]
        places += own
        owners += [position] * len(own)
        degrees += range(1, len(own) + 1) if position in coding.axes else [0] * len(own)

    correlations, variances = np.zeros((2, len(places), len(places)))
    roots = np.sqrt(residuals.weights)
    for part in design.sample.parts():
        chosen = design.sample.factors(part)[places]
        correlations += (chosen * residuals.scores[part]) @ chosen.T
        chosen *= chosen * roots[part]
        variances += chosen @ chosen.T

    total, is_label = np.add.outer(degrees, degrees), np.equal(degrees, 0)
    is_product = total <= np.where(is_label[:, None] | is_label, 1, INTERACTION_DEGREE)
    is_product &= variances > np.finfo(float).eps * variances.max()
    squares = np.divide(correlations**2, variances * residuals.noise, out=np.zeros_like(variances), where=is_product)
    membership = np.equal.outer(np.arange(coding.schema.columns.count), owners).astype(float)
    counts = membership @ is_product @ membership.T
    return np.asarray((membership @ squares @ membership.T - counts / 2) / np.sqrt(np.maximum(counts, 1)))


class Contest:
    """Some candidates' g and S, jointly."""

    def __init__(self, design: Design, posterior: Posterior, residuals: Residuals, terms: Sequence[Term]) -> None:
        products = Products(terms)
        self.terms, self.slices = terms, products.slices
        deviations = np.sqrt(np.concatenate([[0.0], products.variances]))[:, None]
        g, own = np.zeros(products.size), np.zeros((products.size, products.size))
        cross = np.zeros((design.products.size, products.size))
        # Each candidate's B'WB again, with the rows' own noise over the average noise as a further weight.
        self.noisy = [np.zeros((term.size, term.size)) for term in terms]
        noisy_weights = residuals.variances * (residuals.weights.sum() / (residuals.variances.sum() + TINY))
        roots = np.sqrt(residuals.weights)
        for part, factors, present in design.chunks():
            values = products.at(factors)
            values *= deviations
            g += values @ residuals.scores[part]
            for noisy, block in zip(self.noisy, self.slices):
                noisy += (values[block] * noisy_weights[part]) @ values[block].T
            values *= roots[part]
            own += values @ values.T
            values *= roots[part]
            cross += present @ values.T

        explained = posterior.whitening @ cross
        self.g = g / residuals.noise
        self.S = (own - explained.T @ explained) / residuals.noise
        self.own = own
        self.negligible = ABSORBED * products.by_term(own.diagonal()[1:]) / residuals.noise

    def gain(self, i: int) -> tuple[float, float]:
        """The most that candidate i can add to the marginal likelihood, and the prior variance at which it does."""
        part = self.slices[i]
        information, axes = np.linalg.eigh(self.S[part, part])
        is_informed = information > self.negligible[i]
        if not is_informed.any() or not self.negligible[i]:
            return 0.0, 0.0
        axes = axes[:, is_informed]
        noises = (axes * (self.noisy[i] @ axes)).sum(axis=0) / (axes * (self.own[part, part] @ axes)).sum(axis=0)
        noises = np.maximum(noises, LEAST_NOISE)
        information = information[is_informed] / noises
        squares = (self.g[part] @ axes / noises) ** 2
        variances = SIGNAL_TO_NOISE / information.max()
        growth = 1 + variances * information
        gains = (variances * squares / growth - np.log(growth)).sum(axis=1) / 2
        best = gains.argmax()
        return float(gains[best]), float(variances[best, 0])

    def _condition_on(self, i: int, variance: float) -> None:
        part = self.slices[i]
        block = self.S[part, part] + np.eye(self.terms[i].size) / variance
        regression = np.linalg.solve(block, self.S[part])
        self.g = self.g - self.g[part] @ regression
        self.S = self.S - self.S[:, part] @ regression

    def winners(self, most: int, least_gain: Callable[[list[Choice]], float]) -> list[Choice]:
        """Up to `most` candidates, each the best given those before it, and over the least gain that they leave."""
        chosen: list[Choice] = []
        running = list(range(len(self.terms)))
        while len(chosen) < most:
            scored = {i: self.gain(i) for i in running}
            bar = least_gain(chosen)
            running = [i for i in running if scored[i][0] > bar]
            if not running:
                break
            best = max(running, key=scored.__getitem__)
            running.remove(best)
            chosen.append(Choice(self.terms[best], *scored[best]))
            self._condition_on(best, chosen[-1].variance)
        return chosen
