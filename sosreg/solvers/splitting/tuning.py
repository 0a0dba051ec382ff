"""Every number in splitting that was chosen by measurement. They bear on its speed, and not on what it proves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Steps
    warm_up: int = 8  # iterations with exact projections only
    longest_run: int = 12  # of linearised projections between exact ones
    memory: int = 22  # iterates that Anderson acceleration combines
    damping: float = 1e-6  # of its normal equations, whose differences are kept in single precision

    # The first metric. The two weights on the basis save about a quarter of the iterations.
    first_weight: float = 100.0  # of the equations against the objective, as a ratio of traces
    degree_weight: float = 0.8  # a factor for each degree of a basis function
    multiplier_weight: float = 0.8  # and one more for the multipliers' Gram matrices

    # A rescaled metric, which only changes each cone's size
    plain_balance: float = 2.0  # the best size of z's nonzero eigenvalues over that of S's
    largest_rescaling: float = 10.0  # at one time
    least_rescaling: float = 5.0  # a smaller one is not worth a new factorisation

    # An adapted metric, which follows the shape of the iterate
    balance: float = 2.0  # the best trace of z over that of S
    offset_balance: float = 0.35  # the same for a matrix with an offset, as a Lipschitz bound has
    softening: float = 0.3  # this times a mean eigenvalue is added first, so no direction is stretched without bound
    weakest_dual: float = 0.1  # of the primal's size: a cone that does not bind has no dual to balance against
    slow: int = 60  # iterations; a matrix that only has a sign is often near the end by then, and does not adapt before
    cheap_size: int = 70  # adapting costs about (U over this) squared iterations, and waits for as many
    cheap_width: int = 4  # and such a matrix waits for the number of variables over this, as L' G^-1 L is formed anew
    adapt_from: float = 20.0  # before `slow`, it does not repay its cost at less than this distance
    metric_interval: float = 2.0  # the iterations grow by this factor from one new metric to the next
    last_adaptation: int = 1000  # iterations; each stretches the metric further, which in the end costs accuracy

    # Margins, and the distance to the optimum
    near: float = 4.0  # Q is usually definite once |g| is under this many margins
    largest_margin: float = 3e-3  # of the mean eigenvalue, for when no cone binds and a margin seems to cost nothing
    margin_drift: float = 1.3  # near the end, a margin stays as it is unless it is off by this factor
    fix_margins_from: float = 8.0  # that is, from this distance
    primal_share: float = 0.2  # of the tolerance, that Q's margin may cost
    dual_share: float = 0.4  # and the dual's
    first_verdict: int = 40  # iterations before a pace means anything

    # The proof of a bound
    bound_from: float = 1.5  # at a larger distance, the search's own multipliers are not worth a bound
    proof_share: float = 0.8  # of the tolerance, that may lie between the search's objective and the bound
    proof_weight: float = 1 / 150  # on the equations
    proof_length: int = 30  # iterations
    nearest_proof: float = 0.75  # at a smaller distance, plain steps are quicker
    furthest_proof: float = 7.5  # from a larger one, the bound would come out too low

    # The finish
    finish_weight: float = 1000.0
    nearest_finish: float = 1.3
    furthest_finish: float = 30.0  # from a larger distance, the finish would cost too much error


TUNING = Tuning()
