"""What a file's name says about its content."""

import re
from typing import Literal

Format = Literal["warc", "wacz", "jsonl", "csv", "parquet", "documents", "code"]

_COMPRESSION = re.compile(r"\.(gz|zst|zstd)$")
_ENDINGS: dict[Format, tuple[str, ...]] = {
    "warc": (".warc", ".arc", ".wet"),
    "wacz": (".wacz",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv", ".tsv"),
    "parquet": (".parquet",),
    "documents": (".txt", ".text", ".md", ".markdown", ".rst", ".tex", ".html", ".htm", ".xhtml"),
}
_FORMATS = {ending: format for format, endings in _ENDINGS.items() for ending in endings}
KNOWN_ENDINGS = ", ".join(_FORMATS)


def ending_of(name: str) -> str:
    """`.jsonl` for `Rows.JSONL.gz`."""
    return "." + _COMPRESSION.sub("", name.partition("?")[0].lower() if "://" in name else name.lower()).split(".")[-1]


def format_of(name: str) -> Format | None:
    return _FORMATS.get(ending_of(name))


def stem_of(name: str) -> str:
    """`news` for `news.warc.wet.gz`."""
    while format_of(name) and "." in name[1:]:
        name = name.rpartition(".")[0]
    return name
