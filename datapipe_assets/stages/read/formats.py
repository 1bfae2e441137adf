"""What a file's name says about its content."""

import re
from pathlib import PurePosixPath
from typing import Literal

from datapipe_assets.stages.read.record import UNKNOWN_FORMAT, DocumentFormat, Unread

_OfFiles = Literal["warc", "wacz", "jsonl", "csv", "parquet", "arrow", "wiki", "zip", "tar", "packed_code"]
_OfBundles = Literal["documents", "code", "unread"]
Format = Literal[_OfFiles, _OfBundles]

TABLES: tuple[Format, ...] = ("jsonl", "csv", "parquet", "arrow")
CONTAINERS: tuple[Format, ...] = ("zip", "tar")
HTML_ENDINGS = (".html", ".htm", ".xhtml")
CONVERTED: dict[str, DocumentFormat] = {".pdf": "pdf", ".epub": "epub", ".docx": "docx", ".ipynb": "notebook"}

# Wikimedia names the parts of a dump like `pages-articles1.xml-p1p41242.bz2`.
_AFTER_ENDING = re.compile(r"((?<=\.xml)-p\d+p\d+)?(\.(gz|zst|zstd|bz2|xz))?$")
_ENDINGS: dict[Format, tuple[str, ...]] = {
    "warc": (".warc", ".arc", ".wet"),
    "wacz": (".wacz",),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv", ".tsv"),
    "parquet": (".parquet",),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "wiki": (".xml",),
    "zip": (".zip",),
    "tar": (".tar", ".tgz", ".tbz2", ".txz"),
    "documents": (".txt", ".text", ".md", ".markdown", ".rst", ".tex", *HTML_ENDINGS, *CONVERTED),
}
_FORMATS = {ending: format for format, endings in _ENDINGS.items() for ending in endings}
KNOWN_ENDINGS = ", ".join(_FORMATS)
_ADVICE = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".pages"], "; save it as .docx"),
    **dict.fromkeys([".xls", ".xlsx", ".ods"], "; save it as .csv"),
    **dict.fromkeys([".ppt", ".pptx", ".ps"], "; save it as .pdf"),
    **dict.fromkeys([".mobi", ".azw3"], "; convert it to .epub"),
    **dict.fromkeys([".7z", ".rar"], "; unpack it first"),
}


def ending_of(name: str) -> str:
    """`.jsonl` for `Rows.JSONL.gz`."""
    path = name.partition("?")[0] if "://" in name else name
    return "." + _AFTER_ENDING.sub("", path.lower(), count=1).split(".")[-1]


def format_of(name: str) -> Format | None:
    return _FORMATS.get(ending_of(name))


def stem_of(name: str) -> str:
    """`news` for `news.warc.wet.gz`."""
    while format_of(name) and "." in name[1:]:
        name = name.rpartition(".")[0]
    return name


def unknown_format(name: str) -> Unread:
    ending = PurePosixPath(name).suffix.lower()
    cause = f"{ending} is not a format that is read" if ending else "its name has no ending that tells its format"
    return Unread(UNKNOWN_FORMAT, cause + _ADVICE.get(ending, ""))
