"""The pages to learn from and to test on."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import polars as pl

from datapipe_assets.stages.read.html import as_utf8_html

FOLDS = 4


class SourcePage(NamedTuple):
    collection: str
    origin: str
    url: str
    html: bytes
    page_type: str | None
    gold_text: str | None
    must_have: list[str] | None
    must_not_have: list[str] | None

    @property
    def host(self) -> str:
        return (urlsplit(self.url).hostname or "").removeprefix("www.")

    @property
    def fold(self) -> int:
        return zlib.crc32(self.host.encode()) % FOLDS


def read_pages(data_folder: Path) -> Iterator[SourcePage]:
    files = sorted(data_folder.glob("pages/*.parquet"))
    if not files:
        raise SystemExit(f"{data_folder} holds no pages/*.parquet")
    for file in files:
        for row in pl.read_parquet(file, columns=list(SourcePage._fields[1:])).iter_rows(named=True):
            yield SourcePage(file.stem, **row)._replace(html=as_utf8_html(row["html"]))
