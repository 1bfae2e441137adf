"""What people are shown of a document. Personal details are replaced in its text, its URL and its other fields."""

from collections.abc import Collection

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.stage import Stage
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.safety import PII_KINDS
from datapipe_assets.stages.scrub import redact, redact_json, redact_urls
from datapipe_assets.stages.scrub.pii.detector import placeholder
from datapipe_assets.stages.scrub.pii.redaction import redact_and_count

PLACEHOLDER = rf"\[(?:{'|'.join(placeholder(kind)[1:-1] for kind in PII_KINDS)})\]"
"""A pattern for what stands in place of a detail."""

_NEVER_PERSONAL = {"id", "duplicate_of", "fate", "new_fate", "stage", "crawl", "source", "file", "date", "text"}
_NEVER_PERSONAL |= {"engine", "truncated", "language", "script", "programming_language", "license", "benchmark"}
_NEVER_PERSONAL |= {"group", "split", "topic", "format", "other_languages", "phases"}
_READ_PAST_A_SNIPPET, _LONGEST_DETAIL = 4_000, 300


def redacted(table: pl.DataFrame, but: Collection[str] = ()) -> pl.DataFrame:
    """Every column that may hold a document's own words, a step's included. `text` is the caller's concern.

    A struct becomes JSON text, since a number in it may have to give way to a placeholder.
    """
    names = [name for name in table.columns if name not in _NEVER_PERSONAL and name not in but]
    return table.with_columns(_redacted_column(table[name]).alias(name) for name in names)


def redacted_type(name: str, dtype: pl.DataType) -> pl.DataType:
    """The type that `redacted` gives a column."""
    return pl.String() if name not in _NEVER_PERSONAL and _holds_struct(dtype) else dtype


def _holds_struct(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Struct) or (isinstance(dtype, pl.List | pl.Array) and _holds_struct(dtype.inner))  # type: ignore[arg-type]


def _redacted_column(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        how = {"url": redact_urls, "source_id": redact_urls, "metadata": redact_json}.get(values.name, redact)
        return how(values) if values.count() else values
    if not (_holds_struct(values.dtype) or (values.dtype.is_nested() and "String" in str(values.dtype))):
        return values
    # Under its own name, which tells the redaction what it holds.
    wrapped = values.to_frame().to_struct()
    objects = redact_json(wrapped.struct.json_encode())
    if not _holds_struct(values.dtype):
        return objects.str.json_decode(wrapped.dtype).struct.unnest().to_series()
    inner = objects.str.replace(r'^\{"(?:[^"\\]|\\.)*":', "").str.strip_suffix("}")
    return inner.scatter(values.is_null().arg_true(), None)


def redacted_texts(texts: pl.Series, kind: Kind, originals: pl.Series | None = None) -> pl.Series:
    """Without any kind of detail, whichever the recipe lets into the dataset."""
    return redact_and_count(texts, PII_KINDS, kind, originals)["text"]


def last_texts(chunk: Chunk, rows: pl.Series) -> pl.Series:
    """For some of a chunk's rows, the final text if it has one, and else the extracted one. Neither is safe to show."""
    texts = (
        _texts_at(chunk, scrubbed, rows) if scrubbed in chunk.tables else pl.Series(dtype=pl.String).clear(len(rows))
    )
    if len(others := texts.is_null().arg_true()):
        texts = texts.scatter(others, _texts_at(chunk, extracted, rows.gather(others)))
    return texts


def _texts_at(chunk: Chunk, stage: Stage, rows: pl.Series) -> pl.Series:
    scanned = chunk.files.scan(chunk.tables[stage].path)
    stored = scanned.select("row").with_row_index("at").collect()
    at = rows.to_frame("row").join(stored, "row", "left", maintain_order="left")["at"]
    if not at.count():
        return pl.Series(dtype=pl.String).clear(len(rows))
    first, last = (int(each) for each in at.drop_nulls().sort().gather([0, -1]))
    return scanned.select("text").slice(first, last - first + 1).collect()["text"].gather(at - first)


def snippets(texts: pl.Series, characters: int = 200, kind: Kind = "web") -> pl.Series:
    """Each text's start on one line. It is cut after redaction, since half an address would not be recognised."""
    texts, read = texts.cast(pl.String).fill_null(""), characters + _READ_PAST_A_SNIPPET
    heads = redacted_texts(texts.str.head(read), kind)
    # Redaction shortens a text, which can bring the place where it was cut into view.
    safe = heads.str.len_chars().cast(pl.Int64) - (texts.str.len_chars() > read).cast(pl.Int64) * _LONGEST_DETAIL
    shown = heads.str.head(pl.lit(safe.clip(0, characters)))
    return shown.str.replace_all(r"\s+", " ") + (shown != heads).replace_strict({True: "…", False: ""})


def with_text(chunk: Chunk, rows: pl.DataFrame, kind: Kind, characters: int = 200) -> pl.DataFrame:
    """Some of a chunk's rows, redacted, with `url` and a snippet of `text`."""
    urls = chunk.files.scan(chunk.tables[extracted].path).select("url").collect()["url"].gather(rows["row"])
    return redacted(rows.with_columns(urls)).with_columns(
        text=snippets(last_texts(chunk, rows["row"]), characters, kind)
    )
