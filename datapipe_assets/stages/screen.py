"""Keeps out what the URL lists block and what was taken down."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
import xxhash

from datapipe_assets.recipe.sources import Urls
from datapipe_assets.text.lists import read_list
from datapipe_assets.text.urls import UrlList

BLOCKED, NOT_ALLOWED, TAKEN_DOWN = "url_blocked", "url_not_allowed", "taken_down"


def text_mark(text: str) -> str:
    """Recognises a taken-down text at another address, without keeping it."""
    return xxhash.xxh3_128_hexdigest("".join(text.lower().split()).encode())


@dataclass(frozen=True)
class Screen:
    block: UrlList
    allow: UrlList | None
    taken_urls: UrlList
    taken_marks: frozenset[str]
    """Ids and text marks."""

    def fate_of(self, url: str | None) -> str | None:
        if url is None:
            return None
        if url in self.taken_urls:
            return TAKEN_DOWN
        if url in self.block:
            return BLOCKED
        return NOT_ALLOWED if self.allow is not None and "://" in url and url not in self.allow else None

    def apply(self, table: pl.DataFrame) -> pl.DataFrame:
        """Drops the documents, and the text, of an extracted table that may no longer be there."""
        if not (self.block or self.allow is not None or self.taken_urls or self.taken_marks):
            return table
        fates = [
            TAKEN_DOWN if self._is_marked(id, text) else self.fate_of(url)
            for id, url, text in table.select("id", "url", "text").iter_rows()
        ]
        screened = pl.lit(pl.Series(fates, dtype=pl.String))
        emptied = pl.when(screened.is_null()).then(pl.col("text", "engine"))
        return table.with_columns(emptied, fate=screened.fill_null(pl.col("fate")))

    def admits_more(self, table: pl.DataFrame) -> bool:
        """Whether it lets through a page that was screened out of this table, and so never extracted."""
        urls = table.filter(pl.col("fate").is_in([BLOCKED, NOT_ALLOWED]))["url"]
        return any(self.fate_of(url) is None for url in urls)

    def _is_marked(self, id: str, text: str | None) -> bool:
        return id in self.taken_marks or bool(self.taken_marks and text and text_mark(text) in self.taken_marks)


def make_screen(urls: Urls, checksums: tuple[str, ...], taken: Iterable[str], marks: Iterable[str]) -> Screen:
    return Screen(*_lists(urls, checksums), UrlList(taken, below=False), frozenset(marks))


@lru_cache(maxsize=1)
def _lists(urls: Urls, _checksums: tuple[str, ...]) -> tuple[UrlList, UrlList | None]:
    def load(entries: tuple[str, ...], files: tuple[str, ...]) -> UrlList:
        return UrlList([*entries, *(entry for file in files for entry in read_list(file))], below=True)

    has_allow_list = urls.allow or urls.allow_files
    return load(urls.block, urls.block_files), load(urls.allow, urls.allow_files) if has_allow_list else None
