"""Control of BLAS threads, and of the threads that take their place.

numpy and scipy each load their own BLAS. In a loop of small calls to both, the two thread pools fight over the
cores, and one thread is several times faster.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller lists the libraries)
from threadpoolctl import ThreadpoolController

MOST_WORKERS = 4  # each holds its own arrays

Item = TypeVar("Item")
Result = TypeVar("Result")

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


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, from as many threads as BLAS would have used."""
    with single_thread(), ThreadPoolExecutor(min(*_allowed, MOST_WORKERS) if _allowed else 1) as pool:
        yield from pool.map(function, items)
