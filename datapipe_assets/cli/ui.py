import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from datapipe_assets.cli.options import add_new_home, open_corpus, positive
from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import ResourceError

_LOOPBACK = "127.0.0.1"
_LAST_PORT, _REPORTING_SECONDS, _STOPPING_SECONDS = 65535, 180, 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=positive, default=3000, metavar="N", help="on 127.0.0.1 (3000); the pages take the next free one"
    )
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    if not _is_free(args.port):
        raise DatapipeError(f"Port {args.port} is taken or not allowed. Choose another with --port.")

    import dagster as dg
    from filelock import FileLock, Timeout

    from datapipe_assets.automation.failures import end_lost_runs
    from datapipe_assets.cli.printing import say
    from datapipe_assets.graph.metadata import PAGES_VARIABLE
    from datapipe_assets.graph.mirror import mirror
    from datapipe_assets.home import HOME_VARIABLE

    corpus = open_corpus(args)
    home, lock = corpus.home, FileLock(corpus.home.dagster_folder / "ui.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DatapipeError(f"`datapipe ui` is already running on {home.folder}.") from None
    os.environ |= {HOME_VARIABLE: str(home.folder), "DAGSTER_HOME": str(home.dagster_folder)}
    dagster = ["dagster", "dev", "--module-name", "datapipe_assets.definitions", "--log-level", "warning"]
    port = next(filter(_is_free, [*range(args.port + 1, _LAST_PORT + 1), *range(args.port - 1, 0, -1)]))
    servers = {
        "Dagster UI": (args.port, dagster),
        "Pages for the data lead": (port, ["datapipe_assets.cli.main", "pages"]),
    }
    os.environ.setdefault(PAGES_VARIABLE, f"http://{_LOOPBACK}:{port}")
    with dg.DagsterInstance.get() as instance:
        end_lost_runs(instance)
        try:
            say("Telling Dagster what the home holds.")
            if not mirror(instance, corpus, {}, seconds=_REPORTING_SECONDS):
                say("That takes long for a home of this size. The sensor `mirror_store` goes on with it.")
            say(f"Landing folder: {home.landing(corpus.recipe)}")
        except (DatapipeError, ResourceError) as mistake:
            say(f"{mistake} Nothing is built until that is mended.")
    with _process_group(home.dagster_folder) as start:
        processes = {}
        for name, (port, command) in servers.items():
            processes[name] = start([*command, "--host", _LOOPBACK, "--port", str(port)])
            say(f"{name}: http://{_LOOPBACK}:{port}")
        while not (ended := [name for name, process in processes.items() if process.poll() is not None]):
            time.sleep(0.5)
        raise DatapipeError(f"{ended[0]}: the server has stopped. Its own message is above.")


@contextmanager
def _process_group(folder: Path) -> Iterator[Callable[[list[str]], subprocess.Popen]]:
    """Starts Python modules. They and their children end with this process, however that ends."""
    # The shell's input closes even if we are killed, and it then kills its group.
    keeper = subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
    started: list[subprocess.Popen] = []

    def start(module: list[str]) -> subprocess.Popen:
        # Dagster imports from the working folder first, where modules of the user's may lie.
        command = [sys.executable, "-P", "-m", *module]
        started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd=folder, process_group=keeper.pid))
        return started[-1]

    with keeper:
        try:
            yield start
        finally:
            for process in started:
                process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                for process in started:
                    process.wait(_STOPPING_SECONDS)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except (OSError, OverflowError):
        return False
    return True
