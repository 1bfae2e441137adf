"""Reads WARC, ARC and WET files. A damaged record is counted and passed over; a cut-off file is an error."""

import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import IO, NamedTuple

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read.formats import format_of
from datapipe_assets.stages.read.headers import Headers, by_name, header_fields
from datapipe_assets.stages.read.opened import REPLACE_OR_EXCLUDE, Opened, Options
from datapipe_assets.stages.read.part import NO_END, Piece, Span
from datapipe_assets.stages.read.record import DAMAGED_RECORD, Record, id_from
from datapipe_assets.stages.read.responses import MAX_BODY_BYTES, PAGE_TYPES, record_of
from datapipe_assets.stages.read.unpack import Bomb, CutOff, Damage, Unpacked, faults_as_damage

_MAX_HEADER_BYTES = 1 << 20
_VERSION = re.compile(rb"WARC/(?:1\.[01]|0\.1[78])", re.IGNORECASE)
_NEXT_RECORD = b"WARC/1."
_PROVING_BYTES = 256 << 10  # more than a block of gzip or zstd


class _Entry(NamedTuple):
    offset: int
    headers: Headers | None = None
    block: bytes | None = None
    problem: str | None = None


def read_wacz(file: Opened, piece: Piece, options: Options) -> Iterator[Record]:
    try:
        with faults_as_damage(), zipfile.ZipFile(file.stream) as package:
            for name in sorted(name for name in package.namelist() if format_of(name) == "warc"):
                with package.open(name) as member:
                    yield from read_archive(
                        Opened(member, f"{file.file}/{name}", f"{file.label}/{name}"), piece, options
                    )
    except Damage as error:
        raise DatapipeError(f"{file.label} cannot be read as WACZ: {error}. {REPLACE_OR_EXCLUDE}") from None


def read_archive(file: Opened, piece: Piece, options: Options) -> Iterator[Record]:
    for index, found in enumerate(_entries(file, piece.span or (0, NO_END))):
        if not piece.span and not piece.is_dealt(index):
            continue
        if found.headers is None:
            name = id_from(file.file, str(found.offset))
            yield Record(name, file.file, found.offset, fate=DAMAGED_RECORD, problem=found.problem)
        else:
            yield record_of(found.headers, found.block, file.file, found.offset, options)


def record_starts(stored: IO[bytes], near: Sequence[int]) -> list[int]:
    """For each of these offsets, a record soon after it at which reading can start, if there is one."""
    stream = Unpacked(stored)
    if not stream.start_record() or _read_entry(stream, None)[0] != "warc":
        return []
    second = stream.start_record()
    if not second or not second[1]:  # It is compressed as a whole, and offsets count from its start.
        return []
    return [start for offset in near if (start := _record_start(stream, offset)) is not None]


def _record_start(stream: Unpacked, offset: int) -> int | None:
    """A crawler may have stored an archive that it downloaded, whose records must not be taken for the file's own.

    Compression cuts those up with block headers, so a long run of whole records proves its first. In a plain file,
    reading from well before the offset passes over them.
    """
    position: int | None = offset if stream.is_packed else max(offset - MAX_BODY_BYTES // 4, 0)
    while position is not None and position < offset + MAX_BODY_BYTES:
        position, first = stream.resume_after(position, _NEXT_RECORD), None
        with suppress(Damage):
            while position is not None and (start := stream.start_record()):
                if not start[1]:
                    break
                position = start[0]
                if first is not None and position > first + _PROVING_BYTES:
                    return first
                _read_entry(stream, "warc")
                if first is None and position >= offset:
                    first = position
            else:
                return first
    return None


def _entries(file: Opened, span: Span) -> Iterator[_Entry]:
    """The pages that start in the span, and the damage."""
    stream, label, offset, format, problem = Unpacked(file.stream), file.label, 0, None, None
    if span[0]:
        stream.seek(span[0])
        format = "warc"
    while True:
        start = None
        try:
            if (start := stream.start_record()) is None:
                if format is None and problem is None:
                    raise DatapipeError(f"{label} holds no record, as a failed download does. {REPLACE_OR_EXCLUDE}")
                return
            offset, can_seek = start
            if can_seek and offset >= span[1]:
                return
            format, headers, block = _read_entry(stream, format)
        except (CutOff, Bomb) as fault:
            where = f"the record at offset {offset if start else stream.member_offset}"
            verdict = "is cut off" if isinstance(fault, CutOff) else "is refused"
            if isinstance(fault, Bomb) or not _resume(stream, start, format, if_more_follows=True):
                raise DatapipeError(f"{label} {verdict} in {where}: {fault}. {REPLACE_OR_EXCLUDE}") from None
            problem = "its length runs past the end of the file"
        except Damage as damage:
            offset, problem = offset if start else stream.member_offset, str(damage)
            if not _resume(stream, start, format) and format is None:
                raise DatapipeError(f"{label} is not a WARC, ARC or WET file: at offset {offset}, {damage}.") from None
        else:
            if headers["warc-type"] in PAGE_TYPES:
                yield _Entry(offset, headers, block)
            continue
        yield _Entry(offset, problem=problem)


def _resume(
    stream: Unpacked, start: tuple[int, bool] | None, format: str | None, if_more_follows: bool = False
) -> bool:
    """Moves past a damaged record to the next whole one. False if there is none."""
    if start and not start[1]:
        # Inside a file that is compressed as a whole, one can only read on.
        return not if_more_follows and stream.skip_to_line(_NEXT_RECORD)
    position: int | None = start[0] if start else stream.member_offset
    while position is not None and (position := stream.resume_after(position, _NEXT_RECORD)) is not None:
        try:
            if stream.start_record():
                _read_entry(stream, format)
                stream.resume_after(position - 1, _NEXT_RECORD)
                return True
        except Damage:
            continue
    return False


def _read_entry(stream: Unpacked, format: str | None) -> tuple[str, Headers, bytes | None]:
    """The record's format, its headers and its block, which is None if it is too large."""
    format, headers = _read_headers(stream, format)
    length = headers.get("content-length", "")
    if not length.isdecimal() or len(length) > 20 or not headers.get("warc-type"):
        raise Damage("its header lacks a valid length or type")
    block, missing = None, int(length)
    if missing <= MAX_BODY_BYTES:
        missing -= len(block := stream.read(missing))
    while missing and (skipped := len(stream.read(min(missing, 1 << 20)))):
        missing -= skipped
    if missing:
        raise CutOff(f"it ends {missing:,} bytes early")
    if format == "warc" and not stream.at_line_end():
        raise Damage("its block does not end where its length says")
    stream.end_record()
    return format, headers, block


def _read_headers(stream: Unpacked, format: str | None) -> tuple[str, Headers]:
    first = stream.readline(_MAX_HEADER_BYTES)
    if not first.endswith(b"\n") and b"WARC/".startswith(first[:5]):
        raise CutOff("it ends inside a header")
    if format == "arc" or not _VERSION.match(first):
        if format == "warc":
            raise Damage("no record header starts here")
        return "arc", _arc_headers(stream, first)
    lines, room = [first], _MAX_HEADER_BYTES
    while not lines[-1].isspace():
        lines.append(line := stream.readline(room))
        if not (room := room - len(line)):
            raise Damage("its header has no end")
        if not line.endswith(b"\n"):
            raise CutOff("it ends inside a header")
    return "warc", by_name(header_fields(b"".join(lines)))


def _arc_headers(stream: Unpacked, first: bytes) -> Headers:
    """An ARC record's one line, under WARC's names."""
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader
    from warcio.statusandheaders import StatusAndHeadersParserException
    from warcio.timeutils import timestamp_to_iso_date

    logging.getLogger("warcio").setLevel(logging.ERROR)
    lines = SimpleNamespace(readline=partial(stream.readline, _MAX_HEADER_BYTES))
    try:
        loader = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
        entry = loader.parse_record_stream(lines, first, known_format="arc", no_record_parse=True)
    except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError):
        raise Damage("no record header starts here") from None
    field = entry.rec_headers.get_header
    if not (field("length") or "").isdecimal():
        raise Damage("its header lacks a valid length or type")
    date = field("archive-date") or ""
    return {
        "warc-type": entry.rec_type,
        "uri": field("uri"),
        "warc-date": timestamp_to_iso_date(date) if re.fullmatch(r"\d{14}", date) else "",
        "content-type": entry.content_type or "",
        "content-length": str(entry.length),
    }
