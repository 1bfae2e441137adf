"""What people are shown of a document. Personal details are replaced in its text, its URL and its other fields."""

from collections.abc import Collection

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.stages.scrub import redact, redact_json, redact_urls

_NEVER_PERSONAL = {"id", "duplicate_of", "fate", "new_fate", "stage", "crawl", "source", "file", "date", "text"}
_NEVER_PERSONAL |= {"engine", "truncated", "language", "script", "programming_language", "license", "benchmark"}
_NEVER_PERSONAL |= {"group", "split", "topic", "format"}


def redacted(table: pl.DataFrame, but: Collection[str] = ()) -> pl.DataFrame:
    """Every column that may hold a document's own words, a step's included. `text` is the caller's concern."""
    names = [name for name in table.columns if name not in _NEVER_PERSONAL and name not in but]
    return table.with_columns(_redacted_column(table[name]).alias(name) for name in names)


def _redacted_column(values: pl.Series) -> pl.Series:
    if values.null_count() == len(values):
        return values
    if values.dtype == pl.String:
        return {"url": redact_urls, "source_id": redact_urls, "metadata": redact_json}.get(values.name, redact)(values)
    if values.dtype.is_nested() and "String" in str(values.dtype):
        wrapped = values.rename("value").to_frame().to_struct()
        return redact_json(wrapped.struct.json_encode()).str.json_decode(wrapped.dtype).struct.field("value")
    return values


def snippets(texts: pl.Series, characters: int = 200) -> pl.Series:
    """Each text's start on one line. It is cut after redaction, since half an address would not be recognised."""
    return (
        redact(texts.cast(pl.String).fill_null("").str.head(characters + 4_000))
        .str.head(characters)
        .str.replace_all(r"\s+", " ")
    )


def with_text(chunk: Chunk, rows: pl.DataFrame, characters: int = 200) -> pl.DataFrame:
    """Some of a chunk's rows, redacted, with `url` and a snippet of `text`."""
    first = chunk.files.scan(chunk.tables[extracted].path).head(int(rows["row"].to_numpy().max(initial=0)) + 1)
    found = rows.drop("url", "text", strict=False).join(
        first.select("row", "url", "text").collect(), "row", maintain_order="left"
    )
    return redacted(found).with_columns(text=snippets(found["text"], characters))
