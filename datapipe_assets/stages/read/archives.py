"""Reads WARC, ARC and WET files. A damaged record is counted and passed over; a cut-off file is an error."""

import logging
import zipfile
from collections.abc import Iterator
from typing import IO

from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecord, ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeadersParserException

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.input_files import open_input, shown
from datapipe_assets.stages.read.formats import format_of
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import DAMAGED_RECORD, Record, id_from
from datapipe_assets.stages.read.responses import MAX_BODY_BYTES, PAGE_TYPES, record_of
from datapipe_assets.stages.read.unpack import Bomb, CutOff, Damage, Unpacked

_MAX_HEADER_BYTES = 1 << 20
_LOADER = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
_NEXT_RECORD = b"WARC/1."
_ADVICE = "Replace the file, or add it to `input.exclude` in the recipe."
logging.getLogger("warcio").setLevel(logging.ERROR)


def read_archive(part: Part, respect_opt_out: bool) -> Iterator[Record]:
    with open_input(part.location) as stored:
        yield from _records(stored, part.file, shown(part.location), respect_opt_out)


def read_wacz(part: Part, respect_opt_out: bool) -> Iterator[Record]:
    try:
        with open_input(part.location) as stored, zipfile.ZipFile(stored) as package:
            for name in sorted(name for name in package.namelist() if format_of(name) == "warc"):
                with package.open(name) as member:
                    label = f"{shown(part.location)}/{name}"
                    yield from _records(member, f"{part.file}/{name}", label, respect_opt_out)
    except zipfile.BadZipFile as error:
        raise DatapipeError(f"{shown(part.location)} cannot be read as WACZ: {error}.") from None


def _records(stored: IO[bytes], file: str, label: str, respect_opt_out: bool) -> Iterator[Record]:
    stream, offset, format, problem = Unpacked(stored), 0, None, None
    while True:
        start = None
        try:
            if (start := stream.start_record()) is None:
                if format is None and problem is None:
                    raise DatapipeError(f"{label} holds no record, as a failed download does. {_ADVICE}")
                return
            offset = start[0]
            entry, block = _read_entry(stream, format)
        except (CutOff, Bomb) as fault:
            where = f"the record at offset {offset if start else stream.member_offset}"
            verdict = "is cut off" if isinstance(fault, CutOff) else "is refused"
            if isinstance(fault, Bomb) or not _resume(stream, start, format, if_more_follows=True):
                raise DatapipeError(f"{label} {verdict} in {where}: {fault}. {_ADVICE}") from None
            problem = "its length runs past the end of the file"
        except Damage as damage:
            offset, problem = offset if start else stream.member_offset, str(damage)
            if not _resume(stream, start, format) and format is None:
                raise DatapipeError(f"{label} is not a WARC, ARC or WET file: at offset {offset}, {damage}.") from None
        else:
            format = entry.format
            if entry.rec_type in PAGE_TYPES:
                yield record_of(entry, block, file, offset, respect_opt_out)
            continue
        yield Record(id_from(file, str(offset)), file, offset, fate=DAMAGED_RECORD, problem=problem)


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


def _read_entry(stream: Unpacked, format: str | None) -> tuple[ArcWarcRecord, bytes | None]:
    """The record's headers and its block, which is None if it is too large."""
    try:
        entry = _LOADER.parse_record_stream(_Headers(stream), known_format=format, no_record_parse=True)
    except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError):
        raise Damage("no record header starts here") from None
    length = entry.rec_headers.get_header("Content-Length" if entry.format == "warc" else "length") or ""
    if not length.isdecimal() or not entry.rec_type:
        raise Damage("its header lacks a valid length or type")
    block, missing = None, entry.length
    if entry.length <= MAX_BODY_BYTES:
        missing -= len(block := stream.read(entry.length))
    while missing and (skipped := len(stream.read(min(missing, 1 << 20)))):
        missing -= skipped
    if missing:
        raise CutOff(f"it ends {missing:,} bytes early")
    if entry.format == "warc" and not stream.at_line_end():
        raise Damage("its block does not end where its length says")
    stream.end_record()
    return entry, block


class _Headers:
    """The stream as warcio's parser sees it: with a bound on a header's size, and with no silent end."""

    def __init__(self, stream: Unpacked) -> None:
        self._stream, self._room = stream, _MAX_HEADER_BYTES

    def readline(self) -> bytes:
        line = self._stream.readline(self._room)
        self._room -= len(line)
        if not self._room:
            raise Damage("its header has no end")
        if not line.endswith(b"\n") and (self._room + len(line) < _MAX_HEADER_BYTES or b"WARC/".startswith(line[:5])):
            raise CutOff("it ends inside a header")
        return line
