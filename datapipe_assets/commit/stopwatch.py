"""The CPU time of a piece of work, with that of the child processes in which parsers run."""

import os
import time
from contextlib import suppress

import psutil

_children: list[psutil.Process] = []
_LONG_ENOUGH_TO_START_ONE = 0.1


class Stopwatch:
    def __init__(self) -> None:
        self._started, self._before = time.monotonic(), _total()

    def cpu_seconds(self) -> float:
        if time.monotonic() - self._started > _LONG_ENOUGH_TO_START_ONE:  # Looking costs more than a small stage.
            _children[:] = psutil.Process().children()
        return max(_total() - self._before, 0)


def _total() -> float:
    ended = os.times()
    seconds = time.process_time() + ended.children_user + ended.children_system
    for child in _children:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:4])
    return seconds
