"""Passages that recur in a crawl: a host's template lines, and copies of paragraphs and sentence runs."""

from typing import Literal

import numpy as np
import polars as pl

from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.clusters import as_records

Level = Literal["templates", "paragraphs", "sentence_runs"]
PASSAGE = np.dtype([("key", np.uint64), ("document", np.uint64), ("rank", np.uint32), ("number", np.uint32)])
"""`number` counts lines, or sentences. A template's key is half host and half line, so a host stays in one bucket."""
REMOVED = np.dtype([("document", np.uint64), ("number", np.uint32)])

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


def passage_records(signatures: pl.DataFrame, level: Level) -> np.ndarray:
    """From `document`, which is the address, `id` and the hashes."""
    documents = signatures.with_columns(rank=pl.col("id").str.head(8).str.to_integer(base=16)).drop("id")
    passages = numbered(documents, "sentence_hashes" if level == "sentence_runs" else "line_hashes")
    if level == "templates":
        host = pl.col("host") // _HALF * _HALF
        lines = passages.select("document", "rank", "number", key=host + pl.col("key") % _HALF)
        pages = documents.select("document", "rank", number=_PAGE, key=host)
        passages = pl.concat([lines, pages], how="vertical_relaxed").drop_nulls("key")
    elif level == "paragraphs":
        passages = passages.filter(pl.col("line_words") >= _PARAGRAPH_WORDS)
    return as_records(passages, PASSAGE)


def numbered(signatures: pl.DataFrame, column: str) -> pl.DataFrame:
    """A row for each hashed passage, with its `key` and `number`."""
    lists = [column, "line_words"] if column == "line_hashes" else [column]
    flat = signatures.select(pl.exclude(pl.List(pl.UInt64), pl.List(pl.UInt8), pl.List(pl.Int8), pl.Array), *lists)
    exploded = flat.with_columns(number=pl.int_ranges(pl.col(column).list.len(), dtype=pl.UInt32)).explode(
        *lists, "number"
    )
    return exploded.rename({column: "key"}).filter(pl.col("key") != 0)


def to_remove(records: np.ndarray, is_duplicate: np.ndarray, level: Level, settings: Dedup) -> np.ndarray:
    """The passages to remove, in order. Duplicates do not count, or they would empty each other."""
    passages = pl.DataFrame(records).with_columns(counts=~is_duplicate)
    if level == "templates":
        least, is_page = settings.templates.min_pages, pl.col("number") == _PAGE
        pages = pl.col("document").filter("counts").n_unique().over("key")
        host_pages = (pl.col("counts") & is_page).sum().over(pl.col("key") // _HALF)
        is_template = (pages >= least) & (pages >= settings.templates.min_share * host_pages)
        passages = passages.filter(pl.len().over("key") >= least).filter(is_template & ~is_page)
    else:
        passages = passages.filter("counts").filter(pl.col("key").is_duplicated()).sort("rank", "document", "number")
        passages = passages.filter(~pl.col("key").is_first_distinct())
    return as_records(passages.sort("document", "number"), REMOVED)
