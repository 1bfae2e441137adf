"""Passages that recur in a crawl: a host's template lines, and copies of paragraphs and sentence runs."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl

from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.addresses import addresses_of

Level = Literal["templates", "paragraphs", "sentence_runs"]
PASSAGE = np.dtype([("key", np.uint64), ("document", np.uint64), ("rank", np.uint32), ("number", np.uint32)])
"""`number` counts lines, or sentences. A template's key is half host and half line, so a host stays in one bucket."""
_PAGE = 0xFFFFFFFF  # The number of the record that stands for a whole page, by which a host's pages are counted.
_PARAGRAPH_WORDS = 8
_HALF = pl.lit(1 << 32, pl.UInt64)


def levels_of(settings: Dedup, kind: Kind) -> list[Level]:
    is_on: dict[Level, bool] = {
        "templates": settings.templates.enabled and kind == "web",
        "paragraphs": settings.paragraphs,
        "sentence_runs": settings.sentence_runs,
    }
    return [level for level, on in is_on.items() if on and settings.enabled and kind != "code"]


def passage_records(signatures: pl.DataFrame, address: int, level: Level) -> np.ndarray:
    documents = signatures.with_columns(
        document=addresses_of(address, signatures["row"].to_numpy()),
        rank=pl.col("id").str.head(8).str.to_integer(base=16),
    )
    passages = numbered(documents, "sentence_hashes" if level == "sentence_runs" else "line_hashes")
    if level == "templates":
        host = pl.col("host") // _HALF * _HALF
        lines = passages.select("document", "rank", "number", key=host + pl.col("key") % _HALF)
        pages = documents.select("document", "rank", number=_PAGE, key=host)
        passages = pl.concat([lines, pages], how="vertical_relaxed").drop_nulls("key")
    elif level == "paragraphs":
        passages = passages.filter(pl.col("line_words") >= _PARAGRAPH_WORDS)
    return _as_records(passages)


def numbered(signatures: pl.DataFrame, column: str) -> pl.DataFrame:
    """A row for each hashed passage, with its `key` and `number`."""
    lists = [column, "line_words"] if column == "line_hashes" else [column]
    flat = signatures.select(pl.exclude(pl.List(pl.UInt64), pl.List(pl.UInt8), pl.List(pl.Int8), pl.Array), *lists)
    exploded = flat.with_columns(number=pl.int_ranges(pl.col(column).list.len(), dtype=pl.UInt32)).explode(
        *lists, "number"
    )
    return exploded.rename({column: "key"}).filter(pl.col("key") != 0)


def recurring(records: np.ndarray, level: Level, settings: Dedup) -> np.ndarray:
    """The records that recur often enough to matter, were no document a duplicate."""
    passages = pl.DataFrame(records)
    if level != "templates":
        return _as_records(passages.filter(pl.col("key").is_duplicated()))
    frequent = passages.filter(pl.len().over("key") >= settings.templates.min_pages)
    return _as_records(frequent.filter((pl.col("number") != _PAGE).any().over(pl.col("key") // _HALF)))


def to_remove(batches: Iterator[np.ndarray], duplicates: np.ndarray, level: Level, settings: Dedup) -> pl.DataFrame:
    """`document` and `number` of each passage to remove. Duplicates do not count, or they would empty each other."""
    found = [pl.DataFrame(schema={"document": pl.UInt64, "number": pl.UInt32})]
    for batch in batches:
        is_duplicate = np.searchsorted(duplicates, batch["document"], "right") > np.searchsorted(
            duplicates, batch["document"]
        )
        passages = pl.DataFrame(batch).with_columns(counts=~is_duplicate)
        if level == "templates":
            pages = pl.col("document").filter("counts").n_unique().over("key")
            host_pages = (pl.col("counts") & (pl.col("number") == _PAGE)).sum().over(pl.col("key") // _HALF)
            is_template = (pages >= settings.templates.min_pages) & (pages >= settings.templates.min_share * host_pages)
            passages = passages.filter(is_template & (pl.col("number") != _PAGE))
        else:
            passages = passages.filter("counts").sort("rank", "document", "number")
            passages = passages.filter(~pl.col("key").is_first_distinct())
        found.append(passages.select("document", "number"))
    return pl.concat(found).sort("document", "number")


def _as_records(passages: pl.DataFrame) -> np.ndarray:
    records = np.empty(passages.height, PASSAGE)
    for name in PASSAGE.names or ():
        records[name] = passages[name].to_numpy()
    return records
