"""Finds what was extracted from an input file under any earlier recipe or release, for when the file is gone."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl
from pydantic import BaseModel

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import StoredFile, load_record, scope_of
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DamagedFile
from datapipe_assets.stages.read.part import Part


class _AnyReceipt(BaseModel):
    """Format 1 lists a chunk's table among `files`, as `chunks/CRAWL/CHUNK`."""

    files: dict[str, StoredFile] = {}
    tables: dict[str, StoredFile] = {}
    sources: list[str] = []


class EarlierExtractions:
    def __init__(self, work: Work) -> None:
        self._work = work

    def tables_of(self, part: Part) -> Iterator[pl.DataFrame] | None:
        """The part's rows from its latest extraction, or None if none is stored."""
        for receipt in self._receipts:
            tables = receipt.tables or receipt.files
            if part.name not in receipt.sources:
                tables = {name: file for name, file in tables.items() if f"/{digest(part.name)}-" in name}
            if tables and all(self._work.plan.store.stamp(file.path) for file in tables.values()):
                return self._rows(part, [tables[name] for name in sorted(tables)], len(receipt.sources) > 1)
        return None

    def _rows(self, part: Part, files: list[StoredFile], holds_others: bool) -> Iterator[pl.DataFrame]:
        schema = self._work.stage.schema
        for file in files:
            try:
                table = self._work.files.read(file, schema)
            except DamagedFile:
                raise DamagedFile(f"{part.file} is gone, and what was extracted from it is damaged.") from None
            if holds_others:
                table = table.filter((pl.col("file") + "/").str.starts_with(f"{part.file}/"))
            if table.height:
                yield table.with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32))

    @cached_property
    def _receipts(self) -> list[_AnyReceipt]:
        """The newest first. A small file may have been another shard's before."""
        work, store = self._work, self._work.plan.store

        times = store.times(f"{scope_of('receipts', work.crawl.name)}/{work.stage.name}")
        found = (load_record(store, path, _AnyReceipt) for path in sorted(times, key=times.__getitem__, reverse=True))
        return [receipt for receipt in found if receipt]
