"""Documents and files of code: each is one record, and its path stands for a URL."""

import codecs
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePosixPath

from datapipe_assets.stages.read.charsets import decode_text
from datapipe_assets.stages.read.containers import Container, ReadMember
from datapipe_assets.stages.read.formats import CONVERTED, HTML_ENDINGS, TABLES, ending_of, format_of
from datapipe_assets.stages.read.html import as_utf8_html, opts_out
from datapipe_assets.stages.read.licenses import UNKNOWN, license_of_code, license_of_text, nearest_license_files
from datapipe_assets.stages.read.opened import Opened, opened
from datapipe_assets.stages.read.part import Part, Piece
from datapipe_assets.stages.read.programming import programming_language_of
from datapipe_assets.stages.read.record import BAD_ROW, TOO_LARGE, UNREADABLE, Document, Record, id_from
from datapipe_assets.stages.read.unpack import Damage, Unpacked

MAX_TEXT_BYTES = 64 << 20
MAX_DOCUMENT_BYTES = 250 << 20  # Most of it is pictures.


def read_document(file: Opened, respect_opt_out: bool) -> Record:
    ending = ending_of(file.file)
    record, content = _load(file, MAX_DOCUMENT_BYTES if ending in CONVERTED else MAX_TEXT_BYTES)
    if content is None:
        return record
    if ending in CONVERTED:
        return record._replace(document=Document(CONVERTED[ending], content))
    if ending not in HTML_ENDINGS:
        return _with_text(record, content)
    html = as_utf8_html(content)
    return record._replace(fate="opted_out") if respect_opt_out and opts_out(html) else record._replace(html=html)


def read_code(part: Part) -> Iterator[Record]:
    @cache
    def license_in(name: str | None) -> str:
        if name is None:
            return UNKNOWN
        with opened(part.location_of(name), name) as file:
            return license_of_text(decode_text(_load(file, MAX_TEXT_BYTES)[1] or b""))

    for name in part.members:
        if programming_language_of(name) is None:
            yield _not_code(name)
            continue
        with opened(part.location_of(name), name) as file:
            yield _code(file, license_in(part.licenses.get(str(PurePosixPath(name).parent))))


def read_packed_code(container: Container, piece: Piece, read_member: ReadMember) -> Iterator[Record]:
    """A zip or tar file with a tree of code in it, or with tables of code."""
    is_tree = any(map(programming_language_of, container.names))
    nearest = nearest_license_files(container.names)
    license_in: Callable[[str], str] = cache(
        lambda name: license_of_text(decode_text(container.notices.get(name, b"")))
    )

    def read(member: Opened, own: Piece) -> Iterator[Record]:
        name = member.file.removeprefix(f"{container.file.file}/")
        if programming_language_of(name):
            yield _code(member, license_in(nearest.get(str(PurePosixPath(name).parent), "")))
        elif not is_tree and format_of(name) in TABLES:
            yield from read_member(member, own)
        elif own.number == 0:
            yield _not_code(member.file)

    return container.records(piece, (), read)


def _not_code(name: str) -> Record:
    return Record(id_from(name), name, 0, name, fate="not_code", problem="its name is that of no programming language")


def _code(file: Opened, inherited_license: str) -> Record:
    record, content = _load(file, MAX_TEXT_BYTES)
    if content is not None:
        record = _with_text(record, content)
    license = license_of_code(record.text or "", inherited_license)
    return record._replace(programming_language=programming_language_of(file.file), license=license)


def _load(file: Opened, most_bytes: int) -> tuple[Record, bytes | None]:
    record = Record(id_from(file.file), file.file, 0, file.file)
    try:
        content = Unpacked(file.stream).read(most_bytes + 1)
    except Damage as damage:
        return record._replace(fate=BAD_ROW, problem=str(damage)), None
    if len(content) > most_bytes:
        return record._replace(fate=TOO_LARGE, problem=f"it is over {most_bytes >> 20} MB; split it"), None
    name = id_from(file.file, content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    return record._replace(id=name), content


def _with_text(record: Record, content: bytes) -> Record:
    text = decode_text(content)
    if text.count("\0") > 1 + len(text) // 1000:
        problem = "it holds many NUL bytes, so it is no text, or is UTF-16 without a byte order mark; save it as UTF-8"
        return record._replace(fate=UNREADABLE, problem=problem)
    text = text.replace("\0", "").replace("\r\n", "\n")
    return record._replace(text=text if "\n" in text else text.replace("\r", "\n"))
