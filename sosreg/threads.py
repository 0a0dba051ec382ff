"""Control of BLAS threads.

numpy and scipy each load their own BLAS. In a loop of small calls to both, the two thread pools fight over the
cores, and one thread is several times faster.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller lists the libraries)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_allowed: list[int] = []  # the threads that each library had before
_users = 0


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts):
        library.set_num_threads(count)


@contextmanager
def single_thread() -> Iterator[None]:
    """A context in which BLAS uses one thread. The setting is the process's, so the last user to leave restores it."""
    global _users
    with _lock:
        if not _users:
            _allowed[:] = [library.get_num_threads() for library in _libraries()]
            _set_threads([1] * len(_allowed))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _set_threads(_allowed)
