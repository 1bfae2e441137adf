"""What a stage's function is handed: its partition, its inputs, and the means to store results."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import polars as pl

from datapipe_assets.commit.chunks import Chunk, chunks_of, type_from, type_text
from datapipe_assets.commit.crawls import Crawl
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest, Receipt, StoredFile, Table, folder_of, load_record, save_record
from datapipe_assets.commit.plan import Inputs, Plan
from datapipe_assets.commit.stage import S, Stage
from datapipe_assets.commit.summary import Counts, Summary, count_values
from datapipe_assets.partitions.partition import Partition


class Work:
    log = logging.getLogger("dagster.builtin.datapipe")
    """Within a run, Dagster records what is logged under this name."""

    def __init__(self, plan: Plan, stage: Stage, partition: Partition, inputs: Inputs, scratch: Path) -> None:
        self.plan, self.stage, self.partition, self.inputs = plan, stage, partition, inputs
        self.files, self.layout = plan.files, plan.layout
        self.external = plan.external(stage, partition)
        self.scratch = scratch
        """A local folder that is removed afterwards."""
        self.written = Receipt()
        self.chunk: Chunk | None = None
        """The one that `map_chunks` is at, so that an error can name its input file."""
        self._manifests: dict[str, list[Manifest]] = {}

    @property
    def crawl(self) -> Crawl:
        return self.plan.register[cast(str, self.partition.crawl)]

    def manifests(self, upstream: Stage) -> list[Manifest]:
        """The commits of one of the stage's inputs that this partition depends on."""
        if upstream.name not in self._manifests:
            commits = self.inputs[upstream.name]
            self._manifests[upstream.name] = [one for each in commits for one in self.plan.catalog.load_all(each.paths)]
        return self._manifests[upstream.name]

    def each_manifest(self, upstream: Stage) -> Iterator[Manifest]:
        """The same, with those of only one crawl in memory at a time."""
        if len(commits := self.inputs[upstream.name]) == 1:
            return iter(self.manifests(upstream))
        return (manifest for each in commits for manifest in self.plan.catalog.load_all(each.paths))

    def summary(self, upstream: Stage[S]) -> S:
        return upstream.summary.total(manifest.summary for manifest in self.each_manifest(upstream))

    def file(self, upstream: Stage, name: str) -> StoredFile:
        """Of an input that has one partition."""
        (manifest,) = self.manifests(upstream)
        return manifest.files[name]

    def chunks(self, is_wanted: Callable[[Partition], bool] = lambda partition: True) -> list[Chunk]:
        """Nothing is read until a chunk is asked for its documents."""
        stages = [stage for stage in self.plan.pipeline.inputs[self.stage] if stage.per_document]
        wanted = {stage: [each for each in self.manifests(stage) if is_wanted(each.partition)] for stage in stages}
        return chunks_of(self.files, wanted)

    def documents(self, chunk: Chunk) -> pl.DataFrame:
        """`row`, `id` and the columns that the stage needs, of the documents that are alive."""
        return chunk.read(self.plan.pipeline.needs[self.stage])

    def store(self, content: pl.DataFrame | bytes | Path) -> StoredFile:
        return self.files.write(content, folder_of("data", self.stage.name, self.partition))

    def write(self, name: str, content: pl.DataFrame | bytes | Path, folder: str | None = None) -> StoredFile:
        """Stores one of the manifest's files. With `folder`, it lies there under its own name, for people to use."""
        self.written.files[name] = self.files.write(content, folder, name) if folder else self.store(content)
        return self.written.files[name]

    def write_table(self, chunk: str, table: pl.DataFrame, stored: StoredFile | None = None) -> Counts:
        """Stores a chunk's table, unless it is `stored` already. The caller counts what the stage `received`."""
        declared = self.stage.schema
        extra = {name: dtype for name, dtype in table.schema.items() if name not in declared}
        if table.is_empty():
            table = pl.DataFrame(schema=declared)
        elif any(table.schema.get(name) != dtype for name, dtype in declared.items()):
            table = table.cast(declared)
        counts = Counts(
            written=table["row"].n_unique(),
            fates=count_values(table["fate"]),
            edits=count_values(table["removal_causes"].explode()) if "removal_causes" in declared else {},
            histograms={each.column: each.count(table[each.column]) for each in self.stage.histograms},
        )
        file = stored or self.store(table)
        self.written.tables[chunk] = Table(**{**dict(file), "kept": counts.kept})
        self.written.extra_columns |= {name: type_text(dtype) for name, dtype in extra.items() if name[0] != "_"}
        return counts

    def map_chunks(
        self,
        decide: Callable[[Chunk], tuple[pl.DataFrame, Summary]],
        key: Callable[[Chunk], object] = lambda chunk: None,
        family: object = None,
    ) -> Any:
        """Stores `decide`'s table for each chunk, with a checkpoint after each, and adds up its summaries.

        `key` is what a chunk's table depends on, beside the stage's method and the chunk's own tables.
        """

        def compute(chunk: Chunk) -> Summary:
            if not chunk.alive:
                return self.write_table(chunk.name, pl.DataFrame())
            table, own = decide(chunk)
            counts = self.write_table(chunk.name, table)
            counts.received, counts.by_language = chunk.alive, _fates_by_language(chunk, table)
            return self.stage.summary.total([counts, own])

        summaries, method = [], self.plan.arguments.method(self.stage)
        for chunk in self.chunks():
            self.chunk, tables = chunk, [table.sha256 for table in chunk.tables.values()]
            own = method, self.crawl.kind, key(chunk), tables
            summaries.append(self.checkpoint((chunk.name, family), own, partial(compute, chunk)).summary)
        self.chunk = None
        return self.stage.summary.total(summaries)

    def checkpoint(
        self, family: object, key: object, compute: Callable[[], Summary], sources: Sequence[str] = ()
    ) -> Receipt:
        """Runs `compute` unless it ran before with this family and key, and its files are intact."""
        name = f"{digest(family)}-{digest(key)}.json"
        path = f"{folder_of('receipts', self.stage.name, self.partition)}/{name}"
        receipt = (
            load_record(self.plan.store, path, Receipt) if path in self._receipts.get(digest(family), ()) else None
        )
        if receipt is None or not self.files.intact(receipt):
            outer, self.written = self.written, Receipt(sources=list(sources))
            try:
                self.written.summary = compute().model_dump(mode="json")
            finally:
                receipt, self.written = self.written, outer
            save_record(self.plan.store, path, receipt)
        self.written.files |= receipt.files
        self.written.tables |= receipt.tables
        self.written.exchanges |= receipt.exchanges
        for column, text in receipt.extra_columns.items():
            self.written.extra_columns[column] = _common_type(self.written.extra_columns.get(column, text), text)
        return receipt

    def earlier(self, family: object) -> Iterator[Receipt]:
        """The intact results of this family's other checkpoints, from which a new one may be derived."""
        for path in self._receipts.get(digest(family), ()):
            if (receipt := load_record(self.plan.store, path, Receipt)) and self.files.intact(receipt):
                yield receipt

    @cached_property
    def _receipts(self) -> dict[str, list[str]]:
        """By family, the newest first."""
        times = self.plan.store.times(folder_of("receipts", self.stage.name, self.partition))
        found: dict[str, list[str]] = {}
        for path in sorted(times, key=times.__getitem__, reverse=True):
            found.setdefault(path.rpartition("/")[2].partition("-")[0], []).append(path)
        return found


def _fates_by_language(chunk: Chunk, table: pl.DataFrame) -> dict[str, dict[str, int]]:
    if "language" not in table.columns:
        if (tagger := chunk.provider("language")) is None:
            return {}
        table = table.select("row", "fate").join(chunk.table(tagger, ["row", "language"]), "row")
    found: dict[str, dict[str, int]] = {}
    for language, fate, count in sorted(table.group_by("language", "fate").len().drop_nulls().rows()):
        found.setdefault(language, {})[fate] = count
    return found


def _common_type(first: str, second: str) -> str:
    """A step may give whole numbers in one chunk and fractions in the next."""
    if first == second:
        return first
    empty = [pl.DataFrame(schema={"": type_from(each)}) for each in (first, second)]
    return type_text(pl.concat(empty, how="vertical_relaxed").dtypes[0])
