"""Lists and opens the files of a dataset on the Hugging Face Hub, at `HF_ENDPOINT` and with the user's token."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple
from urllib.parse import quote, unquote

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import InputMissing, TransientError
from datapipe_assets.resources.input_files import InputFile

PREFIX = "hf://"
_ADDRESS = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/(?:convert/\w+|pr/\d+)|[^/]+))?(?:/(.*))?")
_BLOCK_BYTES = 16 << 20


class Repository(NamedTuple):
    name: str
    location: str
    pattern: str
    files: list[InputFile]
    """All of them, whatever the pattern."""

    def matches(self, file: InputFile) -> bool:
        """The pattern names a file or a folder. `*` stays within a folder, and `**` does not."""
        from fsspec.utils import glob_translate

        forms = (self.pattern, f"{self.pattern}/**")
        return not self.pattern or any(re.match(glob_translate(form), file.name) for form in forms)


def list_repository(address: str) -> Repository:
    from huggingface_hub import HfApi, RepoFile

    if not (parsed := _ADDRESS.fullmatch(address)):
        raise DatapipeError(f"{address} names no dataset. Write hf://datasets/OWNER/REPO[@REVISION][/PATTERN].")
    repository, revision, pattern = parsed[1], unquote(parsed[2] or ""), (parsed[3] or "").strip("/")
    location = f"{PREFIX}datasets/{repository}" + (f"@{quote(revision, safe='')}" if revision else "")
    with _asking(address):
        tree = HfApi(_endpoint()).list_repo_tree(
            repository, repo_type="dataset", revision=revision or None, recursive=True
        )
        files = [
            InputFile(entry.path, f"{location}/{entry.path}", entry.size, entry.blob_id, 0)
            for entry in tree
            if isinstance(entry, RepoFile) and "/." not in f"/{entry.path}"
        ]
    return Repository(repository.partition("/")[2], location, pattern, sorted(files))


def open_file(location: str) -> IO[bytes]:
    return io.BufferedReader(_HubFile(location))


class _HubFile(io.RawIOBase):
    """The library's file, with our errors in place of its own."""

    def __init__(self, location: str) -> None:
        from huggingface_hub import HfFileSystem

        self._location = location
        with _asking(location):
            self._file = HfFileSystem(endpoint=_endpoint()).open(location, "rb", block_size=_BLOCK_BYTES)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with _asking(self._location):
            return self._file.readinto(buffer)


def _endpoint() -> str | None:
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None


@contextmanager
def _asking(address: str) -> Iterator[None]:
    """The library's messages are not passed on: they quote the signed address that a download is sent to."""
    try:
        yield
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, FileNotFoundError):
            advice = "Check its name and revision. For a private or gated dataset, set HF_TOKEN."
            raise InputMissing(f"{address} is not on the hub, or is closed to you. {advice}") from None
        cause = f"HTTP {status}" if status else type(error).__name__
        raise TransientError(f"{address} cannot be read ({cause}). Check the network and HF_ENDPOINT.") from None
