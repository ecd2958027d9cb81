import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.system.turns import Turns


def test_quick_work_goes_one_at_a_time():
    turns, inside, crowds = Turns(60), [], []

    def work(number):
        with turns.take():
            inside.append(number)
            threading.Event().wait(0.001)
            crowds.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(40)))
    assert crowds == [1] * 40


def test_a_turn_that_does_not_end_holds_up_nobody():
    turns = Turns(0.01)

    def work(number):
        with turns.take():
            return number

    with ThreadPoolExecutor(4) as pool, turns.take():
        assert list(pool.map(work, range(8), timeout=60)) == list(range(8))


def test_a_failure_ends_the_turn():
    turns = Turns(3600)
    with pytest.raises(ValueError, match="first"), turns.take():
        raise ValueError("first")
    with pytest.raises(ValueError, match="second"), turns.take():
        raise ValueError("second")
