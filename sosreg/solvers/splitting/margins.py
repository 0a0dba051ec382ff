"""The margins that make splitting's iterate useful long before it has converged.

The method solves for Q >= (primal margin) I and A*(y) >= (dual margin) I. Both are then semidefinite as soon as g is
small against the margins: Q certifies the shapes, and y bounds the optimum. Between the two lies a gap of

    (primal margin) trace(S) + (dual margin) trace(Q),

so each margin is as large as its share of the tolerance allows.
"""

from dataclasses import dataclass

from sosreg.solvers.splitting.tuning import TUNING

TINY = 1e-100  # stands in for a trace of 0


@dataclass(frozen=True)
class Margins:
    """In the metrics."""

    primal: float = 0.0
    dual: float = 0.0

    @classmethod
    def within(cls, gap: float, z_trace: float, dual_trace: float, n_eigenvalues: int) -> "Margins":
        """The margins that an allowed gap pays for."""
        z_trace = max(z_trace, TINY)
        dual_trace = max(dual_trace, TINY)
        # Where one trace vanishes, the other's margin would seem to cost nothing.
        largest = TUNING.largest_margin * (z_trace + dual_trace) / n_eigenvalues
        primal = 1 / (dual_trace / (TUNING.primal_share * gap) + 1 / largest)
        dual = 1 / (z_trace / (TUNING.dual_share * gap) + 1 / largest)
        return cls(primal, dual)

    def __sub__(self, other: "Margins") -> "Margins":
        return Margins(self.primal - other.primal, self.dual - other.dual)

    def is_near(self, other: "Margins") -> bool:
        ratios = self.primal / other.primal, self.dual / other.dual
        return all(1 / TUNING.margin_drift < ratio < TUNING.margin_drift for ratio in ratios)
