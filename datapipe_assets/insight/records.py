"""Each record's way through the stages, from the narrow tables alone."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk, chunks_of, type_from
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT, PENDING
from datapipe_assets.insight.memory import Memory

MOST_CHUNKS = 500
"""How many the report or a page reads at most, since one process does it: one or two million documents."""
_CHUNKS_AT_ONCE, _MOST_NAMESAKES = 50, 1_000


class Place(NamedTuple):
    chunk: Chunk
    row: int


class Position(NamedTuple):
    """A record's place in the order of all. It means the same after other crawls have come."""

    crawl: str = ""
    chunk: str = ""
    row: int = 0

    def __str__(self) -> str:
        return f"{self.crawl}/{self.chunk}/{self.row}"


class Records:
    """Every extracted chunk of a home, with the current table of each stage that it has reached."""

    def __init__(self, plan: Plan, memory: Memory | None = None, with_stopped: bool = True) -> None:
        """`memory` keeps the columns that were read. Without `with_stopped`, the counts are those of the status."""
        self.plan, self._memory = plan, memory or Memory(0)
        commits = {stage: plan.manifests(stage) for stage in plan.pipeline.document_stages}
        if with_stopped:
            commits = {stage: [*manifests, *stopped(plan, stage)] for stage, manifests in commits.items()}
        self.chunks = [chunk for chunk in chunks_of(plan.files, commits) if extracted in chunk.tables]
        self._types: dict[Stage, dict[str, pl.DataType]] = {}
        self._providers: dict[str, list[Stage]] = {}
        for stage, manifests in commits.items():
            extra = [
                pl.DataFrame(schema={k: type_from(v) for k, v in each.extra_columns.items()})
                for each in manifests
                if each.extra_columns
            ]
            found = pl.concat(extra, how="diagonal_relaxed").schema if extra else {}
            self._types[stage] = {**stage.schema, **found}
            for name in [*(name for name, column in stage.columns.items() if not column.internal), *found]:
                same_type = [
                    each
                    for each in self._providers.get(name, [])
                    if self._types[each][name] == self._types[stage][name]
                ]
                self._providers[name] = [stage, *same_type]
        self._providers["id"] = [extracted]
        self.columns = {name: self._types[own[0]][name] for name, own in self._providers.items() if name != "text"}
        """Every stored column that users see, but the text. Of several stages that write one, the last counts."""

    def batches(self, size: int = _CHUNKS_AT_ONCE, of: Sequence[Chunk] | None = None) -> Iterator[Sequence[Chunk]]:
        chunks = self.chunks if of is None else of
        return (chunks[start : start + size] for start in range(0, len(chunks), size))

    def places(self, chunks: Sequence[Chunk]) -> pl.DataFrame:
        """`chunk` and `row` of every record. Each column that the methods below give has this order."""
        return self.remembered("places", chunks, lambda: self._scan(chunks, extracted, []).select("chunk", "row"))

    def numbers_of(self, chunks: Sequence[Chunk], rows: pl.DataFrame) -> np.ndarray:
        """Where these pairs of `chunk` and `row` stand in that order."""
        firsts = np.searchsorted(self.places(chunks)["chunk"].to_numpy(), np.arange(len(chunks), dtype=np.uint32))
        return firsts[rows["chunk"].to_numpy()] + rows["row"].to_numpy()

    def stored(self, chunks: Sequence[Chunk], stage: Stage, columns: Sequence[str]) -> pl.DataFrame:
        """A stage's own columns for every record, not redacted. They are null where a record did not reach it."""
        tables = _checksums(chunks, [stage])
        keys = {name: (stage.name, name, self._types[stage][name], tables) for name in columns}
        found = {name: known for name, key in keys.items() if (known := self._memory.get(key)) is not None}
        if missing := [name for name in keys if name not in found]:
            table = self._aligned(chunks, self._scan(chunks, stage, missing))
            for name in missing:
                found[name] = self._memory.put(keys[name], table.select(name))
        return pl.DataFrame([found[name].to_series() for name in keys])

    def journeys(self, chunks: Sequence[Chunk], columns: Sequence[str] = ()) -> pl.LazyFrame:
        """`chunk`, `row`, `crawl`, the last `stage` and `fate`, and these columns as they are stored: not redacted."""
        wanted = [name for name in dict.fromkeys(columns) if name in self.columns]
        stored = {
            stage: self.stored(chunks, stage, own)
            for stage in self._types
            if (own := [name for name in wanted if stage in self._providers[name]])
        }
        values = {name: pl.coalesce(stored[stage][name] for stage in self._providers[name]) for name in wanted}
        crawls = pl.lit(pl.Series([chunk.crawl for chunk in chunks], dtype=pl.String)).gather("chunk")
        fates = self.remembered("fates", chunks, lambda: self._fates(chunks), self._types)
        return self.places(chunks).lazy().with_columns(**values, crawl=crawls, **fates.to_dict())

    def remembered(
        self, name: str, chunks: Sequence[Chunk], compute: Callable[[], pl.DataFrame], stages: Iterable[Stage] = ()
    ) -> pl.DataFrame:
        """A table that follows from what `extracted` and these stages hold of the chunks."""
        key = name, _checksums(chunks, stages)
        return self._memory.put(key, compute()) if (known := self._memory.get(key)) is None else known

    def next_stage(self, chunk: Chunk) -> Stage | None:
        return next_stage(self.plan.pipeline, chunk.tables)

    def find(self, stage: Stage, is_wanted: pl.Expr) -> dict[Place, dict]:
        """The rows of a stage that meet a condition, each with the columns that it names."""
        columns = list(dict.fromkeys(is_wanted.meta.root_names()))
        return {
            Place(batch[row["chunk"]], row["row"]): row
            for batch in self.batches()
            for row in self.places(batch).hstack(self.stored(batch, stage, columns)).filter(is_wanted).to_dicts()
        }

    def providers(self, column: str) -> list[Stage]:
        return self._providers.get(column, [])

    def signals_of(self, stage: Stage) -> dict[str, pl.DataType]:
        """The stage's own columns that users see, but the text."""
        hidden = {"id", "text", *(name for name, column in stage.all_columns.items() if column.internal)}
        return {name: dtype for name, dtype in self._types[stage].items() if name not in hidden}

    def spread(self) -> list[Chunk]:
        """All chunks, or in a larger home `MOST_CHUNKS` at most, evenly spread."""
        return self.chunks[:: max(math.ceil(len(self.chunks) / MOST_CHUNKS), 1)]

    def describe(self, places: Sequence[Place], columns: Sequence[str]) -> pl.DataFrame:
        """The journeys of these documents, in their order."""
        chunks = list(dict.fromkeys(place.chunk for place in places))
        numbers = {chunk: number for number, chunk in enumerate(chunks)}
        rows = pl.LazyFrame(
            [(numbers[chunk], row) for chunk, row in places], {"chunk": pl.UInt32, "row": pl.UInt32}, orient="row"
        )
        return rows.join(self.journeys(chunks, columns), ["chunk", "row"], maintain_order="left").collect()

    def furthest(self, places: Sequence[Place]) -> Place | None:
        """Records with the same content share an id. Their survivor is the one that no stage dropped, or the last."""
        if len(places := places[:_MOST_NAMESAKES]) < 2:
            return next(iter(places), None)
        order = [stage.name for stage in self.plan.pipeline.document_stages]
        ways = [
            (order.index(stage), fate in (KEPT, PENDING))
            for stage, fate in self.describe(places, [])["stage", "fate"].rows()
        ]
        return places[ways.index(max(ways))]

    def _scan(
        self, chunks: Sequence[Chunk], stage: Stage, columns: Sequence[str], only: Sequence[int] | None = None
    ) -> pl.DataFrame:
        """`row` and these columns of a stage's tables. `chunk` is the position in `chunks`; `only` picks some."""
        types = {name: self._types[stage][name] for name in ["row", *columns]}
        files = {
            n: chunks[n].tables[stage]
            for n in (range(len(chunks)) if only is None else only)
            if stage in chunks[n].tables
        }
        if not files:
            return pl.DataFrame(schema={**types, "chunk": pl.UInt32})
        if stage.is_open:  # Its tables may differ in their types, which one scan does not allow.
            tables = (
                self.plan.files.read(file, types).with_columns(chunk=pl.lit(n, pl.UInt32)) for n, file in files.items()
            )
            return pl.concat(tables)
        addresses = [self.plan.store.address(file.path) for file in files.values()]
        numbers = pl.LazyFrame({"_address": addresses, "chunk": pl.Series(list(files), dtype=pl.UInt32)})
        scanned = self.plan.files.scan(
            *dict.fromkeys(file.path for file in files.values()),
            schema=types,
            extra_columns="ignore",
            missing_columns="insert",
            include_file_paths="_address",
        )
        try:
            return scanned.join(numbers, "_address", maintain_order="left").drop("_address").collect()
        except pl.exceptions.PolarsError:
            self.plan.files.verify(files.values())  # Names the file, if damage is the cause.
            raise

    def _aligned(self, chunks: Sequence[Chunk], table: pl.DataFrame) -> pl.DataFrame:
        """The rows of some records, with a row of nulls for each of the others."""
        sources = pl.repeat(None, self.places(chunks).height, dtype=pl.UInt32, eager=True)
        sources = sources.scatter(self.numbers_of(chunks, table), np.arange(table.height, dtype=np.uint32))
        return table.select(pl.all().gather(sources))

    def _fates(self, chunks: Sequence[Chunk]) -> pl.DataFrame:
        drops = [
            self._scan(chunks, stage, ["fate"], _with_drops(chunks, stage))
            .filter(pl.col("fate") != KEPT)
            .with_columns(stage=pl.lit(stage.name))
            for stage in self._types
        ]
        numbers, waiting = self.places(chunks)["chunk"], [self.next_stage(chunk) for chunk in chunks]
        reached = [(stage or next(reversed(chunk.tables))).name for chunk, stage in zip(chunks, waiting, strict=True)]
        otherwise = {"fate": [PENDING if stage else KEPT for stage in waiting], "stage": reached}
        return self._aligned(chunks, pl.concat(drops)).select(
            pl.col(name).fill_null(pl.Series(values, dtype=pl.String).gather(numbers))
            for name, values in otherwise.items()
        )


def next_stage(pipeline: Pipeline, passed: Collection[Stage]) -> Stage | None:
    """What documents wait for after these stages. None once they are in the finished corpus, packed or not."""
    stages = pipeline.document_stages
    end = stages.index(cross_crawl_deduplicated)
    if any(stage in passed for stage in stages[end:]):
        return None
    return next(stage for stage in stages if stage.drops and stage not in passed)


def _checksums(chunks: Sequence[Chunk], stages: Iterable[Stage]) -> str:
    tables = ((stage, chunk.tables.get(stage)) for stage in (extracted, *stages) for chunk in chunks)
    return digest([stage.name + (table.sha256 if table else "") for stage, table in tables])


def stopped(plan: Plan, stage: Stage) -> list[Manifest]:
    """The stage's results that failed a gate. No stage reads them, but people must, to see what went wrong."""
    failures = (failure for held in plan.held.values() for failure in held if failure.stage == stage.name)
    return [failure for failure in failures if not failure.error and plan.files.intact(failure)]


def _with_drops(chunks: Sequence[Chunk], stage: Stage) -> list[int]:
    """The chunks of which the stage keeps fewer documents than the one before it."""
    found = []
    for number, chunk in enumerate(chunks):
        if stage in chunk.tables:
            before = list(chunk.tables)[: list(chunk.tables).index(stage)]
            if not before or chunk.tables[stage].kept < min(chunk.tables[each].kept for each in before):
                found.append(number)
    return found
