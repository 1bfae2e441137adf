"""Lists and opens input files on disk, on S3 or at an HTTP address. Imports no Dagster."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from datapipe_assets.resources.errors import InputMissing, ResourceError

blocked_hosts: set[str] = set()
"""The hosts that have answered this process with 403. No request goes to them."""
_CREDENTIALS = re.compile(r"^(\w+://)[^/?#]*@")


class InputFile(NamedTuple):
    name: str
    """The path below the folder that was listed; for a lone file, its own name."""
    location: str
    size: int
    stamp: str
    """Changes when the file is written to."""
    modified: float
    """Seconds since 1970, or 0 if unknown."""


def is_remote(location: str) -> bool:
    return location.startswith("s3://") or is_http(location)


def is_http(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def host_of_input(location: str) -> str | None:
    """The host that HostBlocked would name for this input, with its port if unusual. None unless it is read by HTTP."""
    if not is_http(location):
        return None
    scheme, _, rest = shown(location).lower().partition("://")
    return rest.partition("/")[0].removesuffix(":443" if scheme == "https" else ":80")


def forget_blocked_hosts() -> None:
    """Lets this process ask every host again."""
    blocked_hosts.clear()


def absolute(location: str) -> str:
    """The one spelling under which a location is stored."""
    if not is_remote(location):
        return os.path.abspath(Path(location).expanduser())  # noqa: PTH100 - a link keeps the name the user gave
    if _CREDENTIALS.match(location):
        raise ResourceError(f"{shown(location)} is given with credentials, which would be stored. Leave them out.")
    return location.rstrip("/") if location.startswith("s3://") else location


def shown(location: str) -> str:
    """The location without the parts of a URL that may hold secrets."""
    if not is_remote(location):
        return location
    location = _CREDENTIALS.sub(r"\1", location)
    # In an S3 key, `?` and `#` are ordinary characters.
    return re.split("[?#]", location)[0] if is_http(location) else location


def base_name(location: str) -> str:
    path = unquote(shown(location).split("/", 2)[2].partition("/")[2]) if is_http(location) else location
    return path.rstrip("/").rpartition("/")[2]


def list_inputs(location: str) -> list[InputFile]:
    """The file at an `absolute` location, or all files below it, by name. Hidden files and folders are left out."""
    if location.startswith("s3://"):
        from datapipe_assets.resources.s3_input import list_objects

        files = list_objects(location)
    elif is_remote(location):
        from datapipe_assets.resources.http_input import describe

        files = [InputFile(base_name(location), location, *describe(location), 0)]
    else:
        try:
            is_folder = Path(location).is_dir()
            files = list(_walk(location, "", set())) if is_folder else [_on_disk(base_name(location), location)]
        except OSError as error:
            raise _unreadable(error, location) from error
        except UnicodeEncodeError as error:
            raise ResourceError(f"The name {error.object!a} is not UTF-8. Rename that file.") from None
    return sorted(files)


def open_input(location: str) -> IO[bytes]:
    """A seekable stream. A remote file is never copied to disk, and resumes where its connection broke."""
    if not is_remote(location):
        try:
            return Path(location).open("rb")
        except OSError as error:
            raise _unreadable(error, location) from error
    from datapipe_assets.resources.remote_file import RemoteFile

    if location.startswith("s3://"):
        from datapipe_assets.resources.s3_input import fetch
    else:
        from datapipe_assets.resources.http_input import fetch
    return io.BufferedReader(RemoteFile(location, fetch), 1 << 16)


def _unreadable(error: OSError, location: str) -> ResourceError:
    path = error.filename or location
    # A file that vanishes while its folder is listed does not make the folder missing.
    is_missing = isinstance(error, FileNotFoundError | NotADirectoryError) and Path(path) == Path(location)
    return (InputMissing if is_missing else ResourceError)(f"{path} cannot be read: {error.strerror}.")


def _on_disk(name: str, path: str) -> InputFile:
    path.encode()  # A name that is not UTF-8 could not be stored.
    status = os.stat(path)  # noqa: PTH116 - pathlib would triple the time for 100,000 files
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return InputFile(name, path, status.st_size, stamp, status.st_mtime)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[InputFile]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads in a circle
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif entry.is_file():
                yield _on_disk(prefix + entry.name, entry.path)
