import argparse
import os
import socket
import sys

from datapipe_assets.cli.options import add_new_home, open_home, positive
from datapipe_assets.errors import DatapipeError

_LOOPBACK = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=positive, default=3000, metavar="N", help="on 127.0.0.1 (3000)")
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.home import HOME_VARIABLE

    try:
        socket.create_server((_LOOPBACK, args.port)).close()
    except (OSError, OverflowError):
        raise DatapipeError(f"Port {args.port} is taken or not allowed. Choose another with --port.") from None
    home = open_home(args)
    print(f"Dagster UI: http://{_LOOPBACK}:{args.port}", file=sys.stderr)
    print(f"Landing folder: {home.landing(home.recipe())}", file=sys.stderr, flush=True)
    command = [sys.executable, "-P", "-m", "dagster", "dev", "--host", _LOOPBACK, "--port", str(args.port)]
    command += ["--module-name", "datapipe_assets.definitions", "--log-level", "warning"]
    environment = {**os.environ, HOME_VARIABLE: str(home.folder), "DAGSTER_HOME": str(home.dagster_folder)}
    # Dagster imports from the working folder first, where another `resources` package may lie.
    os.chdir(home.dagster_folder)
    os.execve(sys.executable, command, environment)
