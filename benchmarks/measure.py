"""The cost of a command, with every process that it starts."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

DATAPIPE = [sys.executable, "-m", "datapipe_assets.cli.main"]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    """Of the largest process."""
    output: str


def measure(command: Sequence[object]) -> Cost:
    """The kernel counts all descendants that were waited for. Any other is added as it was last seen."""
    words, seen, done = list(map(str, command)), dict[psutil.Process, float](), threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(words, stdout=output, stderr=log)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), seen, done))
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds, process.returncode = time.perf_counter() - started, status
        done.set()
        watcher.join()
        output.seek(0), log.seek(0)
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{log.read()[-3000:]}")
        return Cost(
            usage.ru_utime + usage.ru_stime + sum(seen.values()), wall_seconds, usage.ru_maxrss / 1024, output.read()
        )


def _watch(root: psutil.Process, unwaited: dict[psutil.Process, float], done: threading.Event) -> None:
    """Python's fork server is the one process that nobody waits for."""
    while not done.wait(0.5):
        with suppress(psutil.Error):
            for server in (child for child in root.children() if "forkserver" in " ".join(child.cmdline())):
                family = [server, *server.children(recursive=True)]
                unwaited[server] = sum(sum(member.cpu_times()[:4]) for member in family)
