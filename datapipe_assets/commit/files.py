"""Reads and writes stored files, so that a missing or damaged one is never taken for good."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from pydantic import TypeAdapter

from datapipe_assets.commit.manifest import Manifest, Receipt, StoredFile, Table
from datapipe_assets.errors import DamagedFile
from datapipe_assets.resources.object_store import ObjectStore, Stamp

Block = TypeVar("Block", bytes, memoryview)
_TABLE_LIST = TypeAdapter(dict[str, Table])


class Files:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._listings: dict[str, dict[str, Stamp]] = {}

    def write(self, content: pl.DataFrame | bytes | Path, folder: str, name: str | None = None) -> StoredFile:
        """Without a name the file is named by its checksum, so writers that race or crash cannot harm each other."""
        suffix = ""
        if isinstance(content, pl.DataFrame):
            buffer, whole = io.BytesIO(), content.rechunk() if content.height > 1 else content
            whole.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
            content, suffix = buffer.getvalue(), ".parquet"
        if isinstance(content, Path):
            with content.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            sha256 = hashlib.sha256(content).hexdigest()
        path = f"{folder}/{name or sha256[:32] + suffix}"
        stamp = self._listing(folder).get(path)
        found = stamp and StoredFile(path=path, sha256=sha256, size=stamp.size, etag=stamp.etag)
        if found and self.has_checksum(found):  # A new tag would cost every manifest that names it a checksum.
            return found
        size, etag = self._listing(folder)[path] = self.store.put(path, content)
        return StoredFile(path=path, sha256=sha256, size=size, etag=etag)

    def read(self, file: StoredFile, columns: Mapping[str, pl.DataType | None] | None = None) -> pl.DataFrame:
        """A column with a type is cast to that, and is null if the table was written without it."""
        content = self.read_bytes(file)
        try:
            table = pl.read_parquet(content, columns=list(columns) if columns else None)
        except pl.exceptions.ColumnNotFoundError:
            table = pl.read_parquet(content)
            table = table.with_columns(pl.lit(None).alias(name) for name in columns or () if name not in table)
            table = table.select(list(columns or ()))
        others = {name: dtype for name, dtype in (columns or {}).items() if dtype not in (None, table.schema[name])}
        return table.cast(others) if others else table  # type: ignore[arg-type]

    def tables(self, manifest: Manifest | None) -> dict[str, Table]:
        if manifest and manifest.table_list:
            return _TABLE_LIST.validate_json(self.read_bytes(manifest.table_list))
        return manifest.tables if manifest else {}

    def table_list(self, tables: dict[str, Table]) -> bytes:
        return _TABLE_LIST.dump_json(tables)

    def of(self, record: Receipt) -> list[StoredFile]:
        """All the files of a receipt or manifest."""
        if isinstance(record, Manifest) and record.table_list:
            return [*record.all_files(), record.table_list, *self.tables(record).values()]
        return record.all_files()

    def scan(self, *paths: str, **options: Any) -> pl.LazyFrame:
        """For looking things up: fetches only the columns that a query needs, and so cannot check the files."""
        options |= {"storage_options": self.store.client_options(), "credential_provider": None}
        addresses = [self.store.address(path) for path in paths]
        return pl.scan_parquet(addresses, glob=False, hive_partitioning=False, **options)

    def read_bytes(self, file: StoredFile) -> bytes:
        # In one piece, which a local store delivers ten times faster than a stream.
        (content,) = self._checked(file, map(self.store.get, [file.path]))
        return content

    def read_range(self, file: StoredFile, start: int, end: int) -> bytes:
        """The whole file is checked only if it was written to since it was stored."""
        try:
            content, stamp = self.store.get_range(file.path, start, end)
        except FileNotFoundError:
            raise self._damaged(file) from None
        if not self._matches(file, stamp):
            raise self._damaged(file)
        return content

    def download(self, file: StoredFile, target: Path) -> Path:
        with target.open("wb") as copy:
            copy.writelines(self._checked(file, self.store.stream(file.path)))
        return target

    def intact(self, record: Receipt) -> bool:
        try:
            return all(self._matches(file, self._stamp(file.path)) for file in self.of(record))
        except DamagedFile:
            return False

    def has_checksum(self, file: StoredFile) -> bool:
        try:
            for _ in self._checked(file, self.store.stream(file.path)):
                pass
        except DamagedFile:
            return False
        return True

    def verify(self, files: Iterable[StoredFile]) -> None:
        for file in files:
            if not self.has_checksum(file):
                raise self._damaged(file)

    def _checked(self, file: StoredFile, blocks: Iterator[Block]) -> Iterator[Block]:
        checksum = hashlib.sha256()
        try:
            for block in blocks:
                checksum.update(block)
                yield block
        except FileNotFoundError:
            raise self._damaged(file) from None
        if checksum.hexdigest() != file.sha256:
            # Once it is gone, every later look at its manifest sees that it must be rebuilt.
            self.store.delete(file.path)
            raise self._damaged(file)

    def _listing(self, folder: str) -> dict[str, Stamp]:
        if folder not in self._listings:
            self._listings[folder] = self.store.list(folder)
        return self._listings[folder]

    def _stamp(self, path: str) -> Stamp | None:
        return self._listing(path.rpartition("/")[0]).get(path) or self.store.stamp(path)

    def _matches(self, file: StoredFile, stamp: Stamp | None) -> bool:
        return stamp is not None and stamp.size == file.size and (stamp.etag == file.etag or self.has_checksum(file))

    def _damaged(self, file: StoredFile) -> DamagedFile:
        return DamagedFile(f"{self.store.address(file.path)} is missing or damaged. `datapipe run` rebuilds it.")
