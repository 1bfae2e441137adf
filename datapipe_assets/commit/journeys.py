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
_KEY = (pl.col("chunk").cast(pl.UInt64) * (1 << 32) + pl.col("row")).alias("place")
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
    # The only columns that a stage does not declare are those of a recipe's own scorers.
    types = {name: stage.columns[name].dtype if name in stage.columns else pl.Float32 for name in ["row", *columns]}
    plan, files = chunks[0].plan, {n: chunk.files[stage] for n, chunk in enumerate(chunks) if stage in chunk.files}
    if not files:
        return pl.LazyFrame(schema={**types, "chunk": pl.UInt32})
    addresses = [plan.store.address(file.path) for file in files.values()]
    numbers = pl.LazyFrame({"stored_at": addresses, "chunk": pl.Series(list(files), dtype=pl.UInt32)})
    options = {
        "schema": types,
        "extra_columns": "ignore",
        "missing_columns": "insert",
        "include_file_paths": "stored_at",
    }
    tables = plan.files.scan(*{file.path: file for file in files.values()}.values(), **options)
    return tables.join(numbers, "stored_at", maintain_order="left").drop("stored_at")


def journeys(chunks: Sequence[Chunk], columns: Sequence[str] = ()) -> pl.LazyFrame:
    """`chunk`, `row`, the last `stage` and `fate`, `duplicate_of`, and each column from the first stage that has it."""
    stages, wanted = [stage for stage in chunks[0].plan.stages if stage.per_document], list(dict.fromkeys(columns))
    source = {name: next(stage for stage in stages if name in stage.columns) for name in wanted}
    own = {stage: [name for name in wanted if source[name] is stage] for stage in stages}
    drops = [
        scan_stage(chunks, stage, ["fate"]).filter(pl.col("fate") != KEPT).with_columns(stage=pl.lit(stage.name))
        for stage in stages
    ]
    matches = [
        scan_stage(chunks, each, ["duplicate_of"]).drop_nulls() for each in stages if "duplicate_of" in each.columns
    ]
    others = [scan_stage(chunks, stage, own[stage]) for stage in stages[1:] if own[stage]]
    table = scan_stage(chunks, stages[0], own[stages[0]]).with_columns(_KEY)
    for more in [*others, pl.concat(drops), pl.concat(matches).unique(_PLACE, keep="last")]:
        table = table.join(more.with_columns(_KEY).drop(_PLACE), "place", "left", maintain_order="left")
    # What no stage has dropped is kept if its chunk has been through them all.
    next_stages = [next((stage.name for stage in stages if stage not in chunk.files), None) for chunk in chunks]
    next_stage = pl.lit(pl.Series(next_stages, dtype=pl.String)).gather("chunk")
    return table.select(
        *_PLACE,
        *wanted,
        "duplicate_of",
        fate=pl.coalesce("fate", pl.when(next_stage.is_null()).then(pl.lit(KEPT)), pl.lit(PENDING)),
        stage=pl.coalesce("stage", next_stage, pl.lit(stages[-1].name)),
    )
