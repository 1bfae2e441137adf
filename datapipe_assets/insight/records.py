"""Each record's way through the stages, from the narrow tables alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk, chunks_of, type_from
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT, PENDING

_KEY = (pl.col("chunk").cast(pl.UInt64) * (1 << 32) + pl.col("row")).alias("_place")
_CHUNKS_AT_ONCE = 200


class Place(NamedTuple):
    chunk: Chunk
    row: int


class Records:
    """Every extracted chunk of a home, with the current table of each stage that it has reached."""

    def __init__(self, plan: Plan, crawl: str | None = None) -> None:
        self.plan, stages = plan, plan.pipeline.document_stages
        commits = {stage: [*plan.manifests(stage, crawl), *stopped(plan, stage)] for stage in stages}
        self.chunks = [chunk for chunk in chunks_of(plan.files, commits) if extracted in chunk.tables]
        self._required = [each for each in stages[: stages.index(cross_crawl_deduplicated) + 1] if each.drops]
        self._types: dict[Stage, dict[str, pl.DataType]] = {}
        self._providers: dict[str, list[Stage]] = {}
        for stage, manifests in commits.items():
            extra = [
                pl.DataFrame(schema={k: type_from(v) for k, v in each.extra_columns.items()})
                for each in manifests
                if each.extra_columns
            ]
            found = pl.concat(extra, how="diagonal_relaxed").schema if extra else {}
            self._types[stage] = {
                **pl.Schema({name: column.dtype for name, column in stage.all_columns.items()}),
                **found,
            }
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

    def batches(self, size: int = _CHUNKS_AT_ONCE) -> Iterator[Sequence[Chunk]]:
        return (self.chunks[start : start + size] for start in range(0, len(self.chunks), size))

    def scan(
        self, chunks: Sequence[Chunk], stage: Stage, columns: Sequence[str], only: Sequence[int] | None = None
    ) -> pl.LazyFrame:
        """`row` and these columns of a stage's tables. `chunk` is the position in `chunks`; `only` picks some."""
        types = {name: self._types[stage][name] for name in ["row", *columns]}
        files = {
            n: chunks[n].tables[stage]
            for n in (range(len(chunks)) if only is None else only)
            if stage in chunks[n].tables
        }
        if not files:
            return pl.LazyFrame(schema={**types, "chunk": pl.UInt32})
        if stage.is_open:  # Its tables may differ in their types, which one scan does not allow.
            tables = (
                self.plan.files.read(file, types).with_columns(chunk=pl.lit(n, pl.UInt32)) for n, file in files.items()
            )
            return pl.concat(tables).lazy()
        addresses = [self.plan.store.address(file.path) for file in files.values()]
        numbers = pl.LazyFrame({"_address": addresses, "chunk": pl.Series(list(files), dtype=pl.UInt32)})
        scanned = self.plan.files.scan(
            *dict.fromkeys(file.path for file in files.values()),
            schema=types,
            extra_columns="ignore",
            missing_columns="insert",
            include_file_paths="_address",
        )
        return scanned.join(numbers, "_address", maintain_order="left").drop("_address")

    def journeys(self, chunks: Sequence[Chunk], columns: Sequence[str] = ()) -> pl.LazyFrame:
        """`chunk`, `row`, `crawl`, the last `stage` and `fate`, and these columns as they are stored: not redacted."""
        wanted = [name for name in dict.fromkeys(columns) if name in self.columns]
        own = {stage: [name for name in wanted if stage in self._providers[name]] for stage in self._types}
        drops = [
            self.scan(chunks, stage, ["fate"], _with_drops(chunks, stage))
            .filter(pl.col("fate") != KEPT)
            .with_columns(stage=pl.lit(stage.name))
            for stage in self._types
        ]
        table = self.scan(chunks, extracted, own[extracted]).with_columns(_KEY)
        table = table.rename({name: f"{extracted.name}.{name}" for name in own[extracted]})
        others = [
            self.scan(chunks, stage, names).rename({name: f"{stage.name}.{name}" for name in names})
            for stage, names in own.items()
            if names and stage is not extracted
        ]
        for more in [*others, pl.concat(drops)]:
            table = table.join(more.with_columns(_KEY).drop("chunk", "row"), "_place", "left", maintain_order="left")

        def by_chunk(values: Sequence[str]) -> pl.Expr:
            return pl.lit(pl.Series(values, dtype=pl.String)).gather("chunk")

        waiting = [self.next_stage(chunk) for chunk in chunks]
        reached = [(stage or next(reversed(chunk.tables))).name for chunk, stage in zip(chunks, waiting, strict=True)]
        return table.select(
            "chunk",
            "row",
            *(pl.coalesce(f"{stage.name}.{name}" for stage in self._providers[name]).alias(name) for name in wanted),
            crawl=by_chunk([chunk.crawl for chunk in chunks]),
            fate=pl.coalesce("fate", by_chunk([PENDING if stage else KEPT for stage in waiting])),
            stage=pl.coalesce("stage", by_chunk(reached)),
        )

    def next_stage(self, chunk: Chunk) -> Stage | None:
        """The stage that its documents wait for. None once they are in the finished corpus, packed or not."""
        stages = self.plan.pipeline.document_stages
        if stages.index(next(reversed(chunk.tables))) >= stages.index(self._required[-1]):
            return None
        return next(stage for stage in self._required if stage not in chunk.tables)

    def find(self, stage: Stage, is_wanted: pl.Expr) -> dict[Place, dict]:
        """The rows of a stage that meet a condition, each with the columns that it names."""
        columns = list(dict.fromkeys(is_wanted.meta.root_names()))
        return {
            Place(batch[row["chunk"]], row["row"]): row
            for batch in self.batches()
            for row in self.scan(batch, stage, columns).filter(is_wanted).collect().to_dicts()
        }

    def providers(self, column: str) -> list[Stage]:
        return self._providers.get(column, [])

    def describe(self, places: Sequence[Place], columns: Sequence[str]) -> pl.DataFrame:
        """The journeys of these documents, in their order."""
        chunks = list(dict.fromkeys(place.chunk for place in places))
        numbers = {chunk: number for number, chunk in enumerate(chunks)}
        rows = pl.LazyFrame(
            [(numbers[chunk], row) for chunk, row in places], {"chunk": pl.UInt32, "row": pl.UInt32}, orient="row"
        )
        return rows.join(self.journeys(chunks, columns), ["chunk", "row"], maintain_order="left").collect()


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
