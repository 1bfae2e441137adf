"""Input files on S3. Credentials come from the usual `AWS_*` variables."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from obstore.exceptions import BaseError, GenericError
from obstore.store import S3Store

from datapipe_assets.resources.errors import InputMissing, ResourceError, TransientError
from datapipe_assets.resources.remote_file import Download, Interrupted


def list_objects(location: str) -> list[tuple[str, str, int, str, float]]:
    """The fields of an InputFile for the object at this key, or for each object below it."""
    bucket, key = _split(location)

    def describe(name: str, found: Any) -> tuple[str, str, int, str, float]:
        stamp = f"{found['size']}-{found['e_tag']}"
        return name, f"s3://{bucket}/{found['path']}", found["size"], stamp, found["last_modified"].timestamp()

    with _using(location) as store:
        with suppress(FileNotFoundError):
            if key:
                return [describe(key.rpartition("/")[2], store.head(key))]
        objects = (found for batch in store.list(key or None, chunk_size=1000) for found in batch)
        named = ((found["path"].removeprefix(key).lstrip("/"), found) for found in objects)
        return [describe(name, found) for name, found in named if name and "/." not in f"/{name}"]


def fetch(url: str, start: int) -> Download:
    with _using(url, passing=True) as store:
        found = store.get(_split(url)[1], options={"range": {"offset": start}} if start else {})
    return Download(found.meta["size"], found.meta["e_tag"] or "", _blocks(url, found))


def cause_of(error: Exception) -> str:
    """The store's message without its dump of the request, and without credentials that a server may echo."""
    cause = str(error).split("\n\nDebug source")[0]
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        cause = cause.replace(os.environ[name], f"${name}") if os.environ.get(name) else cause
    return " ".join(cause.split())[:500]


@cache
def connect(url: str, _process: int) -> S3Store:
    return S3Store.from_url(url, client_options={"allow_http": allows_http()})


def allows_http() -> bool:
    """Naming an http:// endpoint is consent enough; the client wants it said twice."""
    return (os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT") or "").startswith("http://")


def _blocks(location: str, found: Any) -> Generator[bytes, None, None]:
    with _using(location, passing=True):
        yield from map(bytes, found.stream(1 << 20))


@contextmanager
def _using(location: str, passing: bool = False) -> Iterator[S3Store]:
    try:
        yield connect(f"s3://{_split(location)[0]}", os.getpid())
    except (BaseError, OSError) as error:
        if passing and isinstance(error, GenericError):
            raise Interrupted(cause_of(error)) from None
        missing = isinstance(error, FileNotFoundError)
        kind = InputMissing if missing else TransientError if isinstance(error, GenericError) else ResourceError
        raise kind(f"{location} cannot be read: {cause_of(error)}") from None


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return bucket, key
