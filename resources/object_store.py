"""Where every stage's output lies: a local folder or an S3 prefix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from obstore.exceptions import AlreadyExistsError, BaseError, GenericError
from obstore.store import LocalStore, S3Store
from pydantic import BaseModel

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.s3_input import allows_http, cause_of, connect


class Stamp(NamedTuple):
    """What the store says of an object without reading it. The tag changes whenever the object is written."""

    size: int
    etag: str | None


class ObjectStore(BaseModel, frozen=True):
    """Holds manifests, tables and datasets. Writes are atomic. Reading a missing object raises FileNotFoundError."""

    url: str
    """An absolute folder, or `s3://BUCKET/PREFIX` with credentials in the usual `AWS_*` variables."""

    def address(self, path: str) -> str:
        """The object's name for people and for other programs."""
        return f"{self.url.rstrip('/')}/{path}"

    def client_options(self) -> dict[str, str] | None:
        """For another client of the same store, such as polars."""
        return {"allow_http": str(allows_http()).lower()} if self.url.startswith("s3://") else None

    def get(self, path: str) -> bytes:
        with self._using("read", path) as store:
            return store.get(path).bytes().to_bytes()

    def get_range(self, path: str, start: int, end: int) -> tuple[bytes, Stamp]:
        with self._using("read", path) as store:
            found = store.get(path, options={"range": (start, end)})
            stamp = Stamp(found.meta["size"], found.meta["e_tag"])
            return found.bytes().to_bytes(), stamp

    def stream(self, path: str) -> Iterator[memoryview]:
        with self._using("read", path) as store:
            yield from (memoryview(block) for block in store.get(path).stream())

    def put(self, path: str, content: bytes | Path) -> Stamp:
        with self._using("write", path) as store:
            size = content.stat().st_size if isinstance(content, Path) else len(content)
            return Stamp(size, store.put(path, content)["e_tag"])

    def create(self, path: str, content: bytes) -> bool:
        """Writes the object unless it exists. Of several who try at once, one succeeds."""
        with self._using("write", path) as store:
            try:
                store.put(path, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def stamp(self, path: str) -> Stamp | None:
        with suppress(FileNotFoundError), self._using("read", path) as store:
            found = store.head(path)
            return Stamp(found["size"], found["e_tag"])
        return None

    def list(self, folder: str) -> dict[str, Stamp]:
        """Every object under the folder, at any depth."""
        with self._using("list", folder) as store:
            batches = store.list(folder, chunk_size=1000)
            return {found["path"]: Stamp(found["size"], found["e_tag"]) for batch in batches for found in batch}

    def times(self, folder: str) -> dict[str, float]:
        """When each object under the folder was written, in seconds since 1970."""
        with self._using("list", folder) as store:
            batches = store.list(folder, chunk_size=1000)
            return {found["path"]: found["last_modified"].timestamp() for batch in batches for found in batch}

    def remove_partial_writes(self) -> None:
        """A killed write leaves `NAME#1` in a local folder, where no listing shows it."""
        if "://" not in self.url:
            for path in Path(self.url).rglob("*#*"):
                if path.name.rpartition("#")[2].isdecimal() and path.is_file():
                    path.unlink(missing_ok=True)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._using("delete", path) as store:
            store.delete(path)

    @contextmanager
    def _using(self, verb: str, path: str) -> Iterator[LocalStore | S3Store]:
        try:
            yield _connect(self.url, os.getpid())
        except FileNotFoundError:
            raise
        except (BaseError, OSError) as error:
            kind = TransientError if isinstance(error, GenericError) and "://" in self.url else ResourceError
            raise kind(f"Cannot {verb} {self.address(path)}: {cause_of(error)}") from None


@cache
def _connect(url: str, process: int) -> LocalStore | S3Store:
    if url.startswith("s3://"):
        return connect(url, process)
    return LocalStore(url, mkdir=True, automatic_cleanup=True)
