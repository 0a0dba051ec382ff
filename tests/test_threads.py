"""Work in threads keeps its order, passes on errors, and leaves BLAS as it was."""

import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sosreg.threads import map_in_threads


def test_results_come_in_order_though_later_items_finish_first():
    def slowly(delay):
        time.sleep(delay)
        return delay

    delays = [0.03, 0.0, 0.01, 0.0]
    assert list(map_in_threads(slowly, delays)) == delays


def test_a_limit_on_blas_limits_the_threads():
    def whose(_):
        time.sleep(0.005)
        return threading.get_ident()

    with threadpool_limits(1):
        assert len(set(map_in_threads(whose, range(6)))) == 1


def test_an_error_is_raised_and_blas_gets_its_threads_back():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            list(map_in_threads(lambda x: 1 / x, [1, 0, 2]))
        assert threadpool_info() == before
