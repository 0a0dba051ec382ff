"""Control of BLAS threads.

numpy and scipy each load their own BLAS. In a loop of small calls to both, the two thread pools fight over the
cores, and one thread is several times faster.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller lists the libraries)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_thread() -> Iterator[None]:
    """A context in which BLAS uses one thread. The setting is the process's, so the last user to leave restores it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
