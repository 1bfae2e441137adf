import threading
from itertools import count

import pytest

from datapipe_assets.commit.read_ahead import AHEAD, read_ahead


def test_reads_overlap_and_keep_their_order():
    together = threading.Barrier(AHEAD, timeout=30)

    def read(number):
        together.wait()
        return -number

    assert list(read_ahead(read, range(4 * AHEAD))) == [-number for number in range(4 * AHEAD)]


def test_only_a_few_are_read_before_they_are_wanted():
    numbers = count()
    assert next(read_ahead(str, numbers)) == "0"
    assert next(numbers) == AHEAD + 1


def test_a_fault_comes_in_its_turn():
    results = read_ahead(int, ["1", "x", "3"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="'x'"):
        next(results)
