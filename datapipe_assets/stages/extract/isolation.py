"""Calls parsers in a child process, so that one that crashes or sticks costs a single page."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.extract import child
from datapipe_assets.stages.extract.fates import CRASHED, MAX_CPU_SECONDS, TIMED_OUT, Refused

Result = TypeVar("Result")
_SILENCE_SECONDS = 120  # For a child that sticks without using the CPU.
# Left alone, glibc hands each page's memory back to the kernel, which then has to clear it again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


def isolated(
    function: Callable[..., Result], calls: Sequence[tuple], cpu_seconds: float = MAX_CPU_SECONDS
) -> list[Result | Refused]:
    """`function(*arguments)` for each of `calls`, or the refusal that says why it gave no result."""
    if not calls:
        return []
    try:
        return _child_of(os.getpid()).ask((function, calls, cpu_seconds), _SILENCE_SECONDS + 10 * cpu_seconds)
    except Refused as refusal:
        if len(calls) == 1:
            return [Refused(refusal.fate)]
    # One hand-over serves a whole batch, so the culprit is found by going through it again, call by call.
    return [isolated(function, [arguments], cpu_seconds)[0] for arguments in calls]


class _Child:
    """A fresh interpreter, because forking a process that has threads can deadlock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen | None = None
        # Unlike `atexit`, this also runs in a pool's workers. Waiting for the child counts its CPU time as ours.
        Finalize(None, self._stop, exitpriority=0)

    def ask(self, request: object, timeout_seconds: float) -> Any:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            try:
                self._socket.settimeout(timeout_seconds)
                self._socket.sendall(pickle.dumps(request))
                answer = pickle.load(self._answers)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                timed_out = self._stop() == -signal.SIGPROF or isinstance(error, TimeoutError)
                raise Refused(TIMED_OUT if timed_out else CRASHED) from None
            except BaseException:
                self._stop()  # Or the next request would get this one's answer.
                raise
        if isinstance(answer, ImportError):
            raise DatapipeError(f"A parser cannot be loaded: {answer}. Install datapipe again.")
        return answer

    def _start(self) -> None:
        self._stop()
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_SILENCE_SECONDS)
        self._answers = self._socket.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | _KEEP_FREED_MEMORY | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # A parser's traceback may quote the page.
            )
        try:
            pickle.load(self._answers)
        except (EOFError, OSError):
            raise DatapipeError(f"The parser process did not start (exit code {self._stop()}).") from None

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        with contextlib.suppress(OSError):
            self._answers.close()
            self._socket.close()
        return process.wait()


@cache
def _child_of(_process_id: int) -> _Child:
    return _Child()
