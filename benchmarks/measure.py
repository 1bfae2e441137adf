"""The cost of a command, with every process that it starts."""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from tempfile import NamedTemporaryFile, TemporaryFile

import psutil

DATAPIPE = [sys.executable, "-m", "datapipe_assets.cli.main"]


# A process inherits its parent's peak memory, so a small one stands between the benchmark and the command.
_GO_BETWEEN = """import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}")
sys.exit(bool(status))"""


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
    with TemporaryFile("w+") as output, TemporaryFile("w+") as log, NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-Sc", _GO_BETWEEN, usage.name, *words], stdout=output, stderr=log)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), seen, done))
        watcher.start()
        status, wall_seconds = process.wait(), time.perf_counter() - started
        done.set()
        watcher.join()
        output.seek(0), log.seek(0)
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{log.read()[-3000:]}")
        cpu_seconds, peak_kilobytes = map(float, usage.read().split())
        return Cost(cpu_seconds + sum(seen.values()), wall_seconds, peak_kilobytes / 1024, output.read())


def _watch(root: psutil.Process, unwaited: dict[psutil.Process, float], done: threading.Event) -> None:
    """Python's fork server is the one process that nobody waits for."""
    while not done.wait(0.5):
        with suppress(psutil.Error):
            for server in (
                child
                for command in root.children()
                for child in command.children()
                if "forkserver" in " ".join(child.cmdline())
            ):
                family = [server, *server.children(recursive=True)]
                unwaited[server] = sum(sum(member.cpu_times()[:4]) for member in family)
