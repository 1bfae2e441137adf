"""Keeps out what the URL lists block and what was taken down."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
import xxhash

from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.stages.dedup.signatures import minhashes_of
from datapipe_assets.text.lists import read_list
from datapipe_assets.text.urls import UrlList

BLOCKED, NOT_ALLOWED, TAKEN_DOWN = "url_blocked", "url_not_allowed", "taken_down"

_NEAR_COPY = 0.7
"""A little under deduplication's default, so that the estimate's noise lets none of its duplicates through."""
_CONTENT = ("text", "title", "metadata", "engine")


def text_mark(text: str) -> str:
    """Recognises a taken-down text at another address, without keeping it."""
    return xxhash.xxh3_128_hexdigest("".join(text.lower().split()).encode())


class TakenDown:
    """The URLs, and the ids, text marks and MinHash signatures of the documents that were found at them."""

    def __init__(self, targets: Iterable[str], marks: Iterable[str], minhashes: Sequence[np.ndarray]) -> None:
        self.urls, self._marks = UrlList(targets, below=False), frozenset(marks)
        self._minhashes = np.array(minhashes)
        self._bands = _bands(self._minhashes) if minhashes else None

    def __bool__(self) -> bool:
        return bool(self.urls or self._marks)

    def covers(self, table: pl.DataFrame) -> np.ndarray:
        """For each row of `id`, `url` and `text`."""
        found = np.array([url is not None and url in self.urls for url in table["url"]], np.bool_)
        if self._marks:
            rows = table.select("id", "text").iter_rows()
            found |= [id in self._marks or (text is not None and text_mark(text) in self._marks) for id, text in rows]
        if self._bands is not None and len(rows_with_text := table["text"].is_not_null().arg_true().to_numpy()):
            minhashes = minhashes_of(table["text"].drop_nulls())
            own, taken = _bands(minhashes).join(self._bands, "key").drop("key").unique().to_numpy().T
            is_near = (minhashes[own] == self._minhashes[taken]).mean(axis=1) >= _NEAR_COPY
            found[rows_with_text[own[is_near]]] = True
        return found


@dataclass(frozen=True)
class Screen:
    block: UrlList
    allow: UrlList | None
    taken_down: TakenDown

    def fate_of(self, url: str | None) -> str | None:
        if url is None:
            return None
        if url in self.taken_down.urls:
            return TAKEN_DOWN
        if url in self.block:
            return BLOCKED
        return NOT_ALLOWED if self.allow is not None and "://" in url and url not in self.allow else None

    def apply(self, table: pl.DataFrame) -> pl.DataFrame:
        """Drops the documents, and the content, of an extracted table that may no longer be there."""
        if not (self.block or self.allow is not None or self.taken_down):
            return table
        fates = pl.Series([self.fate_of(url) for url in table["url"]], dtype=pl.String)
        screened = pl.lit(fates.scatter(np.flatnonzero(self.taken_down.covers(table)), TAKEN_DOWN))
        emptied = pl.when(screened.is_null()).then(pl.col(*_CONTENT))
        return table.with_columns(emptied, fate=screened.fill_null(pl.col("fate")))

    def admits_more(self, table: pl.DataFrame) -> bool:
        """Whether it lets through a page that was screened out of this table, and so never extracted."""
        urls = table.filter(pl.col("fate").is_in([BLOCKED, NOT_ALLOWED]))["url"]
        return any(self.fate_of(url) is None for url in urls)


@lru_cache(maxsize=2)
def url_list(entries: tuple[str, ...], files: tuple[ModelFile, ...]) -> UrlList:
    return UrlList([*entries, *(entry for file in files for entry in read_list(file.path))], below=True)


def _bands(minhashes: np.ndarray) -> pl.DataFrame:
    """A key for each four values. A near copy is all but sure to share one."""
    keys = np.ascontiguousarray(minhashes).view(np.uint64).reshape(len(minhashes), -1, 2).sum(axis=2)
    return pl.DataFrame({"key": keys.ravel(), "document": np.repeat(np.arange(len(keys)), keys.shape[1])})
