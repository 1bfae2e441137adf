"""A file on a server as a seekable stream that outlasts broken connections and back-pressure.

No library's own resumption serves here: obstore's needs an ETag, a length and ranges; urllib3 and boto3 have none.
"""

import io
import os
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, NoReturn

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential, wait_random_exponential

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.input_files import shown

BUSY_STATUSES = {408, 429, 500, 502, 503, 504}
FIRST_WAIT_SECONDS = 1.0
_GIVE_UP_SECONDS = 300


class Interrupted(Exception):
    """One try has failed, and the next may not. After the last one, `retrying` raises TransientError instead."""

    def __init__(self, cause: str, retry_after: float = 0, max_tries: int = 10) -> None:
        super().__init__(cause)
        self.retry_after, self.max_tries = retry_after, max_tries


class Download(NamedTuple):
    size: int | None
    """Of the whole file."""
    tag: str
    """Differs between two versions of the file."""
    blocks: Generator[bytes, None, None]


def timeout_seconds() -> float:
    """How long a connection may stand still. A transfer that moves has no time limit."""
    seconds = os.environ.get("DATAPIPE_NETWORK_TIMEOUT") or "60"
    if not seconds.replace(".", "", 1).isdecimal() or not float(seconds):
        raise ResourceError(f"DATAPIPE_NETWORK_TIMEOUT is {seconds!r}. Give a number of seconds above 0.")
    return float(seconds)


def retrying(location: str) -> Retrying:
    """Waits 1, 2, 4 and up to 40 seconds between tries, plus up to half as much again, or as the server asks."""
    backoff = wait_exponential(FIRST_WAIT_SECONDS, max=40) + wait_random_exponential(FIRST_WAIT_SECONDS / 2, max=20)

    def fault(state: RetryCallState) -> Any:
        return state.outcome and state.outcome.exception()

    def is_hopeless(state: RetryCallState) -> bool:
        return state.attempt_number >= fault(state).max_tries or time.monotonic() > state.start_time + _GIVE_UP_SECONDS

    def give_up(state: RetryCallState) -> NoReturn:
        message = f"{shown(location)} cannot be read after {state.attempt_number} tries: {fault(state)}."
        raise TransientError(message) from None

    return Retrying(
        retry=retry_if_exception_type(Interrupted),
        wait=lambda state: backoff(state) + min(fault(state).retry_after, _GIVE_UP_SECONDS),
        stop=is_hopeless,
        retry_error_callback=give_up,
    )


class RemoteFile(io.RawIOBase):
    def __init__(self, location: str, fetch: Callable[[str, int], Download]) -> None:
        self._location, self._fetch = location, fetch
        self.size: int | None = None
        self.tag: str | None = None
        """The size and the tag are known from the first read on."""
        self._position, self._block, self._blocks = 0, memoryview(b""), self._download()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._block = self._block or memoryview(next(self._blocks, b""))
        except BaseException:
            self._restart_at(self._position)  # Or the next read would take the failure for the file's end.
            raise
        count = min(len(buffer), len(self._block))
        buffer[:count], self._block = self._block[:count], self._block[count:]
        self._position += count
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            if self.tag is None:
                self.read(1)
            if self.size is None:
                raise ResourceError(f"{shown(self._location)} cannot be read: its server does not give its size.")
            offset += self.size
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset != self._position:
            self._blocks.close()
            self._restart_at(max(offset, 0))
        return self._position

    def close(self) -> None:
        self._blocks.close()
        super().close()

    def _restart_at(self, position: int) -> None:
        self._position, self._block, self._blocks = position, memoryview(b""), self._download()

    def _download(self) -> Generator[bytes, None, None]:
        for attempt in retrying(self._location):
            with attempt:
                if self.size is not None and self._position >= self.size:
                    return
                size, tag, blocks = self._fetch(self._location, self._position)
                if self.tag not in (None, tag) or len({self.size, size} - {None}) > 1:
                    raise ResourceError(f"{shown(self._location)} changed while it was being read. Run again.")
                self.size, self.tag = self.size or size, tag
                for block in blocks:
                    yield block
                    # Only failures in a row count, so a long download may break any number of times.
                    attempt.retry_state.attempt_number, attempt.retry_state.start_time = 1, time.monotonic()
                if self._position < (self.size or 0):
                    raise Interrupted(f"the connection broke at byte {self._position}")
