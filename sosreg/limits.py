"""The memory limit that every large computation checks before it allocates."""

import os

DEFAULT_LIMIT_GB = 4.0
LIMIT_VARIABLE = "SOSREG_MEMORY_GB"


def memory_limit() -> float:
    """The most bytes that one computation may plan to use."""
    return 1e9 * float(os.environ.get(LIMIT_VARIABLE, DEFAULT_LIMIT_GB))


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    """Raise ValueError if `what` would need more than the limit; `advice` says what to lower."""
    if n_bytes > memory_limit():
        raise ValueError(
            f"{what} would need about {min(n_bytes, 1e300) / 1e9:.3g} GB of memory, over the limit of "
            f"{memory_limit() / 1e9:.3g} GB. {advice}, or raise the limit with the environment variable "
            f"{LIMIT_VARIABLE}."
        )
