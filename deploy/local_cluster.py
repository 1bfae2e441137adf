"""A whole cluster on loopback: Postgres, Redis, S3, the UI, the pages, the daemon and two Celery workers."""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from datapipe_assets.home import Home, ensure_home
from deploy import services
from deploy.services import BUCKET, HOST, Environment, running

PROGRAMS = ("initdb", "redis-server", "weed")
_HERE, _BIN = Path(__file__).parent, Path(sys.executable).parent


@dataclass(frozen=True)
class Cluster:
    home: Home
    environment: Environment
    workers: list[subprocess.Popen]


@contextmanager
def local_cluster(folder: Path, port: int) -> Iterator[Cluster]:
    folder.mkdir(parents=True, exist_ok=True)
    home = ensure_home(folder / "home", shards=4, buckets=2, store=f"s3://{BUCKET}/store")
    shutil.copyfile(_HERE / "dagster.yaml", home.dagster_folder / "dagster.yaml")
    environment = {
        "DATAPIPE_HOME": str(home.folder),
        "DAGSTER_HOME": str(home.dagster_folder),
        "POLARS_MAX_THREADS": "1",
    }
    environment["PYTHONPATH"] = os.pathsep.join([str(_HERE), str(_HERE.parent)])
    pages_port = services.free_port()
    environment["DATAPIPE_PAGES_URL"] = f"http://{HOST}:{pages_port}"
    with ExitStack() as stack:
        for service in (services.postgres, services.redis, services.s3):
            environment |= stack.enter_context(service(folder))

        def start(name: str, *command: object, port: int | None = None) -> subprocess.Popen:
            return stack.enter_context(running(command, folder / f"{name}.log", port, environment, cwd=home.folder))

        workspace = ("--workspace", _HERE.parent / "workspace.yaml")
        # The first to start creates Dagster's tables, and must be alone in it.
        start("webserver", _BIN / "dagster-webserver", *workspace, "--host", HOST, "--port", port, port=port)
        celery = (_BIN / "celery", "--app", "dagster_celery.app", "worker", "--concurrency", 1, "--queues", "dagster")
        workers = [start(f"worker-{number}", *celery, "--hostname", f"worker-{number}@%h") for number in (1, 2)]
        pages = (sys.executable, "-m", "datapipe_assets.cli.main", "pages", "--host", HOST, "--port", pages_port)
        start("pages", *pages, port=pages_port)
        start("daemon", _BIN / "dagster-daemon", "run", *workspace)
        yield Cluster(home, environment, workers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), f"datapipe-cluster-{os.geteuid()}"))
    parser.add_argument("--port", type=int, default=3000)
    args = parser.parse_args()
    if missing := [name for name in PROGRAMS if not services.find_program(name)]:
        sys.exit(f"Not found: {', '.join(missing)}. Install Postgres, Redis and SeaweedFS; see docs/operations.md.")
    if services.is_listening(args.port):
        sys.exit(f"Port {args.port} is taken. Choose another with --port.")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    folder = args.folder.absolute()
    with suppress(KeyboardInterrupt), local_cluster(folder, args.port) as cluster:
        exports = (f"export {name}={shlex.quote(value)}\n" for name, value in cluster.environment.items())
        services.write_private(folder / "env", "".join(exports))
        print(f"Dagster UI: http://{HOST}:{args.port}")
        print(f"Pages for the data lead: {cluster.environment['DATAPIPE_PAGES_URL']}")
        print(f"Landing folder: {cluster.home.landing(cluster.home.recipe())}")
        print(f"For `datapipe status` and the like: source {folder / 'env'}\nCtrl-C stops the cluster.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
