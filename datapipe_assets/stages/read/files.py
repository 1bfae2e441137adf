"""Folders of documents and trees of code: each file is one record, and its path stands for a URL."""

import codecs
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from datapipe_assets.resources.input_files import open_input
from datapipe_assets.stages.read.formats import ending_of
from datapipe_assets.stages.read.html import as_utf8_html, opts_out
from datapipe_assets.stages.read.licenses import UNKNOWN, license_of_code, license_of_text
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.programming import programming_language_of
from datapipe_assets.stages.read.record import BAD_ROW, TOO_LARGE, Record, id_from
from datapipe_assets.stages.read.unpack import Damage, Unpacked

MAX_FILE_BYTES = 64 << 20
_HTML_ENDINGS = (".html", ".htm", ".xhtml")


def read_documents(part: Part, respect_opt_out: bool) -> Iterator[Record]:
    for name in part.members:
        record, content = _load(part, name)
        if content is None:
            yield record
        elif ending_of(name) not in _HTML_ENDINGS:
            yield _with_text(record, content)
        elif opts_out(html := as_utf8_html(content)) and respect_opt_out:
            yield record._replace(fate="opted_out")
        else:
            yield record._replace(html=html)


def read_code(part: Part) -> Iterator[Record]:
    @lru_cache
    def license_in(file: str | None) -> str:
        return license_of_text((_load(part, file)[1] or b"").decode(errors="ignore")) if file else UNKNOWN

    for name in part.members:
        if (language := programming_language_of(name)) is None:
            yield Record(id_from(name), name, 0, name, fate="not_code")
            continue
        record, content = _load(part, name)
        record = record if content is None else _with_text(record, content)
        nearest = part.licenses.get(str(PurePosixPath(name).parent))
        license = license_of_code(record.text or "", license_in(nearest))
        yield record._replace(programming_language=language, license=license)


def _load(part: Part, name: str) -> tuple[Record, bytes | None]:
    record = Record(id_from(name), name, 0, name)
    # A lone file is a bundle that bears its name.
    with open_input(part.location if part.name == name else f"{part.location}/{name}") as file:
        try:
            content = Unpacked(file).read(MAX_FILE_BYTES + 1)
        except Damage as damage:
            return record._replace(fate=BAD_ROW, problem=str(damage)), None
    if len(content) > MAX_FILE_BYTES:
        return record._replace(fate=TOO_LARGE), None
    return record._replace(id=id_from(name, content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))), content


def _with_text(record: Record, content: bytes) -> Record:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        return record._replace(fate=BAD_ROW, problem=f"it is not UTF-8 (byte {error.start}); save it as UTF-8")
    if "\0" in text:
        return record._replace(fate=BAD_ROW, problem="it holds NUL bytes; save it as UTF-8")
    return record._replace(text=text.replace("\r\n", "\n"))
