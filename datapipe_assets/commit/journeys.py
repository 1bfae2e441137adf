"""Each document's way through the stages, from the narrow tables alone."""

from collections.abc import Iterator, Sequence

import polars as pl

from datapipe_assets.commit.chunks import Chunk, chunks_of
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT

PENDING = "pending"
"""The fate of a document whose next stage is not committed: it has not run, is outdated, or waits behind a failure."""
_PLACE = ["chunk", "row"]
_CHUNKS_AT_ONCE = 200


def all_chunks(plan: Plan) -> list[Chunk]:
    """Every extracted chunk, with the current table of each stage that it has reached."""
    commits = {stage: plan.manifests(stage) for stage in plan.stages if stage.per_document}
    for manifest in (manifest for manifests in commits.values() for manifest in manifests):
        plan.files.require_intact(manifest)
    chunks = chunks_of(plan, {stage: [*manifests, *stopped(plan, stage)] for stage, manifests in commits.items()})
    return [chunk for chunk in chunks if plan.stage("extracted") in chunk.files]


def stopped(plan: Plan, stage: Stage) -> list[Manifest]:
    """The stage's results that failed a gate. No stage reads them, but people must, to see what went wrong."""
    failures = (failure for held in plan.held.values() for failure in held if failure.stage == stage.name)
    return [failure for failure in failures if not failure.error and plan.files.intact(failure)]


def in_batches(chunks: Sequence[Chunk]) -> Iterator[Sequence[Chunk]]:
    return (chunks[start : start + _CHUNKS_AT_ONCE] for start in range(0, len(chunks), _CHUNKS_AT_ONCE))


def scan_stage(chunks: Sequence[Chunk], stage: Stage, columns: Sequence[str]) -> pl.LazyFrame:
    """`row` and these columns of a stage's tables. `chunk` is the position in `chunks`."""
    empty = pl.LazyFrame(schema={name: stage.columns[name].dtype for name in ["row", *columns]})
    tables = [
        (chunk.plan.files.scan(chunk.files[stage]) if stage in chunk.files else empty)
        .select("row", *columns)
        .with_columns(chunk=pl.lit(number, pl.UInt32))
        for number, chunk in enumerate(chunks)
    ]
    return pl.concat(tables)


def journeys(chunks: Sequence[Chunk], columns: Sequence[str] = ()) -> pl.LazyFrame:
    """`chunk`, `row`, the last `stage` and `fate`, `duplicate_of`, and each column from the first stage that has it."""
    stages = [stage for stage in chunks[0].plan.stages if stage.per_document]
    missing, table = list(dict.fromkeys(columns)), None
    fates, ends, matches = [], [], [pl.lit(None, pl.String)]
    for stage in stages:
        own = [name for name in missing if name in stage.columns]
        missing = [name for name in missing if name not in own]
        marks = {name: f"{stage.name}:{name}" for name in ("fate", "duplicate_of") if name in stage.columns}
        scanned = scan_stage(chunks, stage, [*own, *marks]).rename(marks)
        table = scanned if table is None else table.join(scanned, _PLACE, "left", maintain_order="left")
        fate = pl.col(marks["fate"]).fill_null(PENDING)
        fates.append(pl.when(fate != KEPT).then(fate))
        ends.append(pl.when(fate != KEPT).then(pl.lit(stage.name)))
        matches += [pl.col(marks["duplicate_of"])] if "duplicate_of" in marks else []
    assert table is not None
    return table.select(
        *_PLACE,
        *dict.fromkeys(columns),
        fate=pl.coalesce(*fates, pl.lit(KEPT)),
        stage=pl.coalesce(*ends, pl.lit(stages[-1].name)),
        duplicate_of=pl.coalesce(matches[::-1]),
    )
