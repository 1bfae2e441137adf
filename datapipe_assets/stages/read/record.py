from typing import Literal, NamedTuple

import xxhash

from datapipe_assets.fates import KEPT

BAD_ROW = "bad_row"
DAMAGED_RECORD = "damaged_record"
EMPTY = "empty"
TOO_LARGE = "record_too_large"

# A whole file that gives no text. None of these counts as damage to the crawl.
UNKNOWN_FORMAT = "unknown_format"
NOT_DATA = "not_data"
DATASET_CARD = "dataset_card"
HELD_OUT = "held_out_split"
UNREADABLE = "unreadable_file"
ENCRYPTED = "encrypted"
SCANNED = "scanned_pdf"
BROKEN_FONT = "broken_font"

DocumentFormat = Literal["pdf", "epub", "docx", "notebook", "wikitext"]


class Document(NamedTuple):
    """Content that must be converted before it has text."""

    format: DocumentFormat
    content: bytes
    namespaces: tuple[str, ...] = ()
    """For wikitext, the wiki's own words for files and categories."""


class Record(NamedTuple):
    """One input page, row or file. If it is kept so far, it has one of `html`, `text` and `document`."""

    id: str
    file: str
    offset: int
    url: str | None = None
    date: str | None = None
    fate: str = KEPT
    problem: str | None = None
    html: bytes | None = None
    """UTF-8."""
    text: str | None = None
    source_id: str | None = None
    programming_language: str | None = None
    license: str | None = None
    title: str | None = None
    metadata: str | None = None
    """A row's other fields, as a JSON object."""
    truncated: str | None = None
    """Why the crawler stored only the start of the body, in the words of `WARC-Truncated`."""
    document: Document | None = None


class Unread(NamedTuple):
    """Why a file is not read."""

    fate: str
    problem: str


def unread_record(file: str, reason: Unread) -> Record:
    return Record(id_from(file), file, 0, file, fate=reason.fate, problem=reason.problem)


def id_from(*marks: str | bytes | None) -> str:
    encoded = [mark if isinstance(mark, bytes) else (mark or "").encode(errors="replace") for mark in marks]
    return xxhash.xxh3_128_hexdigest(b"\0".join(encoded))
