"""The object store in a folder. Plain system calls: they are cheap, and start no thread that a fork would lose."""

# pathlib would cost more than the system calls themselves.
# ruff: noqa: PTH103, PTH105, PTH106, PTH108, PTH116, PTH120, PTH123

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.stored_object import Stamp, StoredObject

# What a network file system or a loaded machine reports.
_TRANSIENT = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.EBUSY, errno.ENFILE, errno.ENOMEM}


class LocalStore:
    def __init__(self, folder: str) -> None:
        self._root = folder.rstrip("/")

    @contextmanager
    def errors(self, failure: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            kind = TransientError if error.errno in _TRANSIENT else ResourceError
            raise kind(f"{failure}: {error.strerror}.") from None

    def get(self, path: str) -> bytes:
        with self._open(path) as file:
            return file.read()

    def get_range(self, path: str, start: int, end: int) -> tuple[bytes, Stamp]:
        with self._open(path) as file:
            file.seek(start)
            return file.read(end - start), _stamp(os.fstat(file.fileno()))

    def stream(self, path: str) -> Iterator[bytes]:
        with self._open(path) as file:
            while block := file.read(1 << 20):
                yield block

    def put(self, path: str, content: bytes | Path) -> Stamp:
        staged = f"{self._root}/{path}#{secrets.randbits(48)}"
        try:
            with _new_file(staged) as file:
                if not isinstance(content, Path):
                    file.write(content)
            if isinstance(content, Path):
                shutil.copyfile(content, staged)
            stamp = _stamp(os.stat(staged))
            os.replace(staged, f"{self._root}/{path}")
        except BaseException:
            with suppress(OSError):
                os.unlink(staged)
            raise
        return stamp

    def stamp(self, path: str) -> Stamp | None:
        try:
            status = os.stat(f"{self._root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        return None if stat.S_ISDIR(status.st_mode) else _stamp(status)

    def objects(self, folder: str) -> Iterator[StoredObject]:
        for path, entry in self._files(f"{folder}/" if folder else ""):
            if not _is_partial(entry.name):
                try:
                    status = entry.stat()
                except FileNotFoundError:  # deleted since the folder was read
                    continue
                yield StoredObject(path, _stamp(status), status.st_mtime)

    def delete(self, paths: Sequence[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(f"{self._root}/{path}")
                self._remove_empty_folders(path)

    def remove_partial_writes(self) -> None:
        self.delete([path for path, entry in self._files("") if _is_partial(entry.name)])

    def _open(self, path: str) -> IO[bytes]:
        try:
            return open(f"{self._root}/{path}", "rb")
        except (IsADirectoryError, NotADirectoryError) as error:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), error.filename) from None

    def _files(self, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            entries = list(os.scandir(f"{self._root}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in entries:
            if entry.is_dir():
                yield from self._files(f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry

    def _remove_empty_folders(self, path: str) -> None:
        with suppress(OSError):  # The first folder that is not empty ends it.
            while path := path.rpartition("/")[0]:
                os.rmdir(f"{self._root}/{path}")


def _new_file(path: str) -> IO[bytes]:
    # More than once, since another process's delete may remove the empty folder in between.
    for _ in range(20):
        try:
            return open(path, "xb")
        except FileNotFoundError:
            with suppress(FileNotFoundError, FileExistsError):
                os.makedirs(os.path.dirname(path))
    raise OSError(0, "its folder cannot be made")


def _is_partial(name: str) -> bool:
    return "#" in name and name.rpartition("#")[2].isdecimal()


def _stamp(status: os.stat_result) -> Stamp:
    """Manifests hold this tag, and a file whose tag differs is read whole to check it. So its form must not change."""
    return Stamp(status.st_size, f'"{status.st_ino:x}-{status.st_mtime_ns // 1000:x}-{status.st_size:x}"')
