"""The home as one table, with a row for each record."""

from collections.abc import Iterator, Sequence

import polars as pl
from polars.io.plugins import register_io_source

from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.shown import redacted, redacted_type

_LEADING = ("id", "url", "text", "language", "source", "fate", "stage", "duplicate_of", "crawl")
_LEDGER = (
    "id",
    "url",
    "fate",
    "stage",
    "duplicate_of",
    "crawl",
    "file",
    "offset",
    "source_id",
    "problem",
    "engine",
    "language",
    "benchmark",
)
_CHUNKS_WITH_TEXT = 2


def schema_of(records: Records) -> pl.Schema:
    columns = records.columns
    if records.plan.recipe.pii.enabled:
        columns = {name: redacted_type(name, dtype) for name, dtype in columns.items()}
    return pl.Schema(dict.fromkeys(_LEADING, pl.String()) | columns)


def document_tables(records: Records, columns: Sequence[str], kept_only: bool = False) -> Iterator[pl.DataFrame]:
    """A few chunks at a time. Only kept documents have `text`; `source` is another name for `crawl`."""
    stored = [*columns, "title"] if "metadata" in columns else columns
    for chunks in records.batches(_CHUNKS_WITH_TEXT) if "text" in columns else records.batches():
        if "text" in columns:  # What leaves with the text must be right, and a scan does not check its files.
            records.plan.files.verify(table for chunk in chunks for table in chunk.tables.values())
        journeys = records.journeys(chunks, stored).with_columns(source="crawl")
        table = (journeys.filter(fate=KEPT) if kept_only else journeys).collect()
        if "metadata" in columns:
            table = table.with_columns(metadata=_with_title(pl.col("metadata"), pl.col("title")))
        if "text" in columns:
            table = table.join(_final_texts(records, chunks), ["chunk", "row"], "left", maintain_order="left")
            table = table.with_columns(text=pl.when(pl.col("fate") == KEPT).then("text"))
        yield redacted(table.select(columns)) if records.plan.recipe.pii.enabled else table.select(columns)


def scan_documents(plan: Plan) -> pl.LazyFrame:
    records = Records(plan)
    schema = schema_of(records)

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, most: int | None, _batch: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = columns or list(schema)
        needed = list(dict.fromkeys([*wanted, *(() if predicate is None else predicate.meta.root_names())]))
        for table in document_tables(records, needed):
            table = table if most is None else table.head(most)
            yield (table if predicate is None else table.filter(predicate)).select(wanted)
            if most is not None and not (most := most - table.height):
                return

    return register_io_source(read, schema=schema)


def ledger(plan: Plan) -> Iterator[pl.DataFrame]:
    """Every input record with its one fate."""
    records = Records(plan)
    return (redacted(records.journeys(chunks, _LEDGER).select(_LEDGER).collect()) for chunks in records.batches())


def _final_texts(records: Records, chunks: Sequence[Chunk]) -> pl.DataFrame:
    tables = [
        chunk.table(scrubbed, ["row", "text"]).with_columns(chunk=pl.lit(number, pl.UInt32))
        for number, chunk in enumerate(chunks)
        if scrubbed in chunk.tables
    ]
    return pl.concat([pl.DataFrame(schema={"row": pl.UInt32, "text": pl.String, "chunk": pl.UInt32}), *tables])


def _with_title(metadata: pl.Expr, title: pl.Expr) -> pl.Expr:
    """A row's own field of that name wins."""
    only_title = pl.struct(title).struct.json_encode()
    both = only_title.str.strip_suffix("}") + "," + metadata.str.strip_prefix("{")
    stands = title.is_null() | metadata.str.json_path_match("$.title").is_not_null()
    return (
        pl.when(stands)
        .then(metadata.fill_null("{}"))
        .when(metadata.fill_null("{}") == "{}")
        .then(only_title)
        .otherwise(both)
    )
