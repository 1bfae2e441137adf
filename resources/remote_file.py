"""A file on a server as a seekable stream that outlasts broken connections and back-pressure."""

import io
import random
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.input_files import shown

ATTEMPTS = 10
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0
T = TypeVar("T")


class PassingFault(Exception):
    """A fault that may be gone on the next try."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Download(NamedTuple):
    size: int | None
    """Of the whole file."""
    tag: str
    """Differs between two versions of the file."""
    blocks: Generator[bytes, None, None]


def patiently(location: str, attempt: Callable[[], T]) -> T:
    """Tries again after each PassingFault, with jitter, and never twice in a second."""
    failures = 0
    while True:
        try:
            return attempt()
        except PassingFault as fault:
            if (failures := failures + 1) == ATTEMPTS:
                raise ConnectionError(f"{shown(location)} cannot be read after {ATTEMPTS} tries: {fault}.") from None
            wait = max(FIRST_WAIT_SECONDS * 2 ** (failures - 1), fault.retry_after)
            time.sleep(min(wait, _LONGEST_WAIT_SECONDS) * random.uniform(1, 1.5))


class RemoteFile(io.RawIOBase):
    def __init__(self, location: str, fetch: Callable[[str, int], Download]) -> None:
        self._location, self._fetch = location, fetch
        self._position = 0
        self._block = memoryview(b"")
        self._first: Download | None = None
        self._download: Download | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._block:
            self._block = memoryview(patiently(self._location, self._next_block))
        count = min(len(buffer), len(self._block))
        buffer[:count], self._block = self._block[:count], self._block[count:]
        self._position += count
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            size = (self._first or patiently(self._location, self._connect)).size
            if size is None:
                raise ResourceError(f"{shown(self._location)} cannot be read: its server does not give its size.")
            offset += size
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset != self._position:
            self._disconnect()
            self._position = max(offset, 0)
        return self._position

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _next_block(self) -> bytes:
        if self._first and self._first.size is not None and self._position >= self._first.size:
            return b""
        try:
            download = self._download or self._connect()
            block = next(download.blocks, b"")
            if not block and self._position < (download.size or 0):
                raise PassingFault(f"the connection broke at byte {self._position}")
        except PassingFault:
            self._disconnect()
            raise
        return block

    def _connect(self) -> Download:
        self._download = download = self._fetch(self._location, self._position)
        self._first = self._first or download
        if (download.size, download.tag) != (self._first.size, self._first.tag):
            raise ResourceError(f"{shown(self._location)} changed while it was being read. Run again.")
        return download

    def _disconnect(self) -> None:
        if self._download:
            self._download.blocks.close()
        self._download, self._block = None, memoryview(b"")
