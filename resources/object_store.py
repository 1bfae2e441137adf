"""Where every stage's output lies: a local folder or an S3 prefix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.local_store import LocalStore
from datapipe_assets.resources.stored_object import Stamp

if TYPE_CHECKING:
    from datapipe_assets.resources.s3_store import S3Store

__all__ = ["ObjectStore", "Stamp"]


class ObjectStore(BaseModel, frozen=True):
    """Holds manifests, tables and datasets. Writes are atomic.

    Reading a missing object raises FileNotFoundError. A fault that may pass raises TransientError.
    """

    url: str
    """An absolute folder, or `s3://BUCKET/PREFIX` with its settings in `DATAPIPE_STORE_*`, `AWS_*` or a profile."""

    requests: ClassVar[int] = 0
    """How many this process has made of any store."""

    @property
    def is_remote(self) -> bool:
        return self.url.startswith("s3://")

    def address(self, path: str) -> str:
        """The object's name for people and for other programs."""
        return f"{self.url.rstrip('/')}/{path}"

    def client_options(self) -> dict[str, Any] | None:
        """The `storage_options` with which polars reads this store. They hold credentials, which may expire."""
        with self._using("read", "") as store:
            return None if isinstance(store, LocalStore) else store.client_options()

    def get(self, path: str) -> bytes:
        with self._using("read", path) as store:
            return store.get(path)

    def get_range(self, path: str, start: int, end: int) -> tuple[bytes, Stamp]:
        with self._using("read", path) as store:
            return store.get_range(path, start, end)

    def stream(self, path: str) -> Iterator[memoryview]:
        with self._using("read", path) as store:
            yield from (memoryview(block) for block in store.stream(path))

    def put(self, path: str, content: bytes | Path) -> Stamp:
        with self._using("write", path) as store:
            return store.put(path, content)

    def stamp(self, path: str) -> Stamp | None:
        with self._using("read", path) as store:
            return store.stamp(path)

    def list(self, folder: str) -> dict[str, Stamp]:
        """Every object under the folder, at any depth, in the order of their paths."""
        with self._using("list", folder) as store:
            return {found.path: found.stamp for found in sorted(store.objects(folder.strip("/")))}

    def times(self, folder: str) -> dict[str, float]:
        """When each object under the folder was written, in seconds since 1970."""
        with self._using("list", folder) as store:
            return {found.path: found.modified for found in store.objects(folder.strip("/"))}

    def remove_partial_writes(self) -> None:
        """A killed write leaves `NAME#NUMBER` in a local folder, where no listing shows it."""
        with self._using("tidy", "") as store:
            store.remove_partial_writes()

    def delete(self, path: str) -> None:
        """An object that does not exist is no error."""
        with self._using("delete", path) as store:
            store.delete([path])

    def delete_many(self, paths: Iterable[str]) -> None:
        """As `delete`, but a thousand to a request on S3, where their order is not kept."""
        with self._using("delete from", "") as store:
            store.delete([self._inside(path) for path in paths])

    @contextmanager
    def _using(self, verb: str, path: str) -> Iterator["LocalStore | S3Store"]:
        store: LocalStore | S3Store
        ObjectStore.requests += 1
        if self.is_remote:
            from datapipe_assets.resources import s3_store

            store = s3_store.S3Store(self.url)
        else:
            store = LocalStore(self.url)
        with store.errors(f"Cannot {verb} {self.address(self._inside(path))}"):
            yield store

    def _inside(self, path: str) -> str:
        if "/../" in f"/{path}/":
            raise ResourceError(f"{self.address(path)} leads out of its store.")
        return path
