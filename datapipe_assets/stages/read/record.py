from typing import NamedTuple

import xxhash

from datapipe_assets.fates import KEPT

BAD_ROW = "bad_row"
DAMAGED_RECORD = "damaged_record"
EMPTY = "empty"
TOO_LARGE = "record_too_large"


class Record(NamedTuple):
    """One input page, row or file. If it is kept so far, it has either `html` or `text`."""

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


def id_from(*marks: str | bytes | None) -> str:
    encoded = (mark if isinstance(mark, bytes) else (mark or "").encode(errors="replace") for mark in marks)
    return xxhash.xxh3_128_hexdigest(b"\0".join(encoded))
