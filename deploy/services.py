"""Postgres, Redis and SeaweedFS on loopback, each for as long as a `with` block lasts."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

HOST, BUCKET = "127.0.0.1", "datapipe"
Environment = dict[str, str]


def find_program(name: str) -> str | None:
    return shutil.which(name) or next(
        map(str, sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True)), None
    )


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_until(is_so: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:.0f} s for {what}.")
        time.sleep(0.2)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(
    command: Sequence[object], log: Path, port: int | None = None, env: Mapping[str, str] | None = None, **options: Any
) -> Iterator[subprocess.Popen]:
    with log.open("a") as file:
        environment = {**os.environ, **(env or {})}
        process = subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, env=environment, start_new_session=True, **options
        )
    try:
        wait_until(lambda: port is None or is_listening(port) or process.poll() is not None, f"{command[0]}; see {log}")
        if process.poll() is not None:
            raise ChildProcessError(f"{command[0]} did not start: {log.read_text()[-1000:]}")
        yield process
    finally:
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        for member in [*family, process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


@contextmanager
def postgres(folder: Path) -> Iterator[Environment]:
    data, port, password = folder / "postgres", free_port(), _secret(folder)
    # Postgres refuses to run as root.
    as_owner: dict[str, Any] = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
    if not (data / "PG_VERSION").exists():
        data.mkdir(exist_ok=True)
        if as_owner:
            shutil.chown(data, "postgres")
        command = [str(find_program("initdb")), "-D", str(data), "-U", "datapipe", "-A", "scram-sha-256", "-E", "UTF8"]
        with _readable(folder / "postgres-password", password, as_owner.get("user")) as file:
            subprocess.run([*command, f"--pwfile={file}"], check=True, capture_output=True, **as_owner)
    with running(
        [find_program("postgres"), "-D", data, "-h", HOST, "-p", port, "-k", ""],
        folder / "postgres.log",
        port,
        **as_owner,
    ):
        ready = [str(find_program("pg_isready")), "-q", "-h", HOST, "-p", str(port)]
        wait_until(lambda: subprocess.run(ready, check=False).returncode == 0, "Postgres")
        yield {"DATAPIPE_POSTGRES_URL": f"postgresql+psycopg2://datapipe:{password}@{HOST}:{port}/postgres"}


@contextmanager
def redis(folder: Path) -> Iterator[Environment]:
    port, password = free_port(), _secret(folder)
    settings = f'bind {HOST}\nport {port}\nsave ""\nrequirepass {password}\n'
    with (
        _readable(folder / "redis.conf", settings) as file,
        running(["redis-server", file], folder / "redis.log", port),
    ):
        yield {"DATAPIPE_REDIS_URL": f"redis://:{password}@{HOST}:{port}/0"}


@contextmanager
def s3(folder: Path) -> Iterator[Environment]:
    """With one bucket, `datapipe`."""
    (data := folder / "s3").mkdir(exist_ok=True)
    ports = {
        f"{server}.port{kind}": free_port() for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    keys = {
        "AWS_ACCESS_KEY_ID": f"key{_secret(folder)[:8]}",
        "AWS_SECRET_ACCESS_KEY": _secret(folder)[8:],
        "AWS_REGION": "us-east-1",
    }
    command = ["weed", "server", "-s3", f"-dir={data}", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += [
        "-master.volumeSizeLimitMB=1024",
        "-volume.max=100",
        "-volume.preStopSeconds=0",
        "-volume.minFreeSpace=0",
    ]
    command += ["-s3.port.iceberg=0", "-master.peers=none", *(f"-{name}={port}" for name, port in ports.items())]
    with running(command, folder / "s3.log", ports["s3.port"], keys, cwd=data):
        shell = ["weed", "shell", f"-master={HOST}:{ports['master.port']}.{ports['master.port.grpc']}"]
        shell.append(f"-filer={HOST}:{ports['filer.port']}.{ports['filer.port.grpc']}")
        subprocess.run(
            shell, input=f"s3.bucket.create -name {BUCKET}\n".encode(), capture_output=True, check=False, timeout=120
        )
        yield {**keys, "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}"}


def write_private(path: Path, text: str) -> None:
    path.touch(0o600)
    path.write_text(text)


def _secret(folder: Path) -> str:
    if not (path := folder / "secret").exists():
        write_private(path, secrets.token_hex(20))
    return path.read_text()


@contextmanager
def _readable(path: Path, text: str, user: str | None = None) -> Iterator[Path]:
    write_private(path, text)
    if user:
        shutil.chown(path, user)
    try:
        yield path
    finally:
        path.unlink()
