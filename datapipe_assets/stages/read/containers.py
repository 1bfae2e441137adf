"""Reads the files in a zip or tar file. Nothing is ever written under a member's name."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, NamedTuple

from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.stages.read.charsets import decode_text
from datapipe_assets.stages.read.dataset_folders import MAX_CARD_BYTES, not_for_training
from datapipe_assets.stages.read.formats import CONTAINERS, TABLES, format_of
from datapipe_assets.stages.read.licenses import is_license_file
from datapipe_assets.stages.read.opened import Opened, spooled
from datapipe_assets.stages.read.part import WHOLE, Piece
from datapipe_assets.stages.read.record import (
    ENCRYPTED,
    NOT_DATA,
    TOO_LARGE,
    UNREADABLE,
    Record,
    Unread,
    unread_record,
)
from datapipe_assets.stages.read.tables.records import NoTextField
from datapipe_assets.stages.read.unpack import Bomb, Damage, Unpacked, faults_as_damage

MAX_DEPTH = 4
MAX_MEMBERS = 5_000_000
MAX_RATIO, ALWAYS_ALLOWED_BYTES = 200, 256 << 20
_SHARED_BYTES = 16 << 20  # Every piece takes a share of a larger table, archive or dump.
_NEEDS_SEEKING = ("warc", "wacz", "parquet", "arrow", *CONTAINERS)
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800

ReadMember = Callable[[Opened, Piece], Iterator[Record]]


@dataclass
class Limits:
    """What one input file has used so far, with all the containers inside it."""

    stored_bytes: int
    unpacked_bytes: int = 0
    members: int = 0
    depth: int = 0

    def count(self, size: int) -> None:
        self.unpacked_bytes += size
        self.members += 1
        if self.unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * self.stored_bytes):
            raise Bomb(f"it unpacks to over {ALWAYS_ALLOWED_BYTES >> 20} MB and over {MAX_RATIO} times its size")
        if self.members > MAX_MEMBERS:
            raise Bomb(f"it holds over {MAX_MEMBERS:,} files")


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    """In a tar file, this works only until the next member is reached."""
    unread: Unread | None = None


class Container:
    """Goes through the file twice: first for names, cards and licences, and to refuse a bomb before any work."""

    def __init__(self, file: Opened, limits: Limits) -> None:
        self.file = file
        self.names: list[str] = []
        self.notices: dict[str, bytes] = {}
        """The content of its cards and licence files."""
        try:
            with faults_as_damage():
                self._list(limits)
        except Bomb:
            raise
        except Damage:
            pass  # The second pass meets the fault again, after the members that lie before it.

    def _list(self, limits: Limits) -> None:
        for member in self._members():
            limits.count(member.size)
            self.names.append(member.name)
            if not member.unread and (member.name.lower().endswith("readme.md") or is_license_file(member.name)):
                with suppress(Damage), faults_as_damage(), member.open() as notice:
                    self.notices[member.name] = notice.read(MAX_CARD_BYTES)

    def records(self, piece: Piece, splits: Sequence[str], read: ReadMember) -> Iterator[Record]:
        left_out = not_for_training(self.names, lambda name: self.notices.get(name, b""), splits)
        any_kept, lacks_text = False, None
        for index, member in enumerate(self._members()):
            format, path = format_of(member.name), f"{self.file.file}/{member.name}"
            unread = member.unread or left_out.get(member.name)
            is_shared = not unread and member.size > _SHARED_BYTES and format in ("warc", "wiki", *TABLES)
            if not is_shared and not piece.is_dealt(index):
                continue
            if unread:
                yield unread_record(path, unread)
                continue
            label = f"{self.file.label}/{member.name}"
            try:
                with faults_as_damage(), ExitStack() as stack:
                    stream = stack.enter_context(member.open())
                    if format in _NEEDS_SEEKING:
                        stream = stack.enter_context(spooled(stream))
                    for record in read(Opened(stream, path, label, is_member=True), piece if is_shared else WHOLE):
                        any_kept |= record.fate == KEPT
                        yield record
            except (DatapipeError, Damage) as fault:
                lacks_text = lacks_text or (fault if isinstance(fault, NoTextField) else None)
                if piece.is_dealt(index):
                    yield unread_record(path, Unread(UNREADABLE, str(fault).replace(label, "it", 1)))
        if lacks_text and not any_kept:
            raise lacks_text

    def _members(self) -> Iterator[Member]:
        """Hidden files are left out, as they are from a folder."""
        self.file.stream.seek(0)
        for member in (_zip_members if format_of(self.file.file) == "zip" else _tar_members)(self.file.stream):
            steps = [step for step in member.name.replace("\\", "/").split("/") if step not in ("", ".", "..")]
            if steps and not any(step.startswith(".") or step == "__MACOSX" for step in steps):
                yield member._replace(name="/".join(steps))


def read_container(
    file: Opened, piece: Piece, limits: Limits, read: Callable[[Container], Iterator[Record]]
) -> Iterator[Record]:
    """A container that is damaged or past a limit becomes a record that says so."""
    limits.depth += 1
    try:
        if limits.depth > MAX_DEPTH:
            raise Bomb(f"it is the {limits.depth}th zip or tar file inside another; unpack it first")
        with faults_as_damage():
            yield from read(Container(file, limits))
    except Damage as fault:
        if piece.number == 0:
            damaged = Unread(UNREADABLE, f"it is damaged or cut off ({fault}); replace it")
            yield unread_record(file.file, Unread(TOO_LARGE, str(fault)) if isinstance(fault, Bomb) else damaged)
    finally:
        limits.depth -= 1


def _zip_members(stream: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as package:
        for entry in sorted(package.infolist(), key=lambda entry: entry.header_offset):
            name = entry.filename
            if not entry.flag_bits & _ZIP_UTF8:  # Then it is in the charset of the machine that packed it.
                name = decode_text(name.encode("cp437", "replace"))
            locked = Unread(ENCRYPTED, "it needs a password; unpack it first")
            if not name.endswith("/"):
                unread = locked if entry.flag_bits & _ZIP_ENCRYPTED else None
                yield Member(name, entry.file_size, partial(package.open, entry), unread)


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    unpacked = Unpacked(stream)
    source: Any = unpacked
    if not unpacked.is_packed:
        source = stream
        stream.seek(0)
    mode: Any = "r|" if unpacked.is_packed else "r:"
    with tarfile.open(fileobj=source, mode=mode, tarinfo=_StrictEntry, errors="replace") as package:

        @contextmanager
        def open_entry(entry: tarfile.TarInfo) -> Iterator[Any]:
            yield package.extractfile(entry)

        while entry := package.next():
            package.members.clear()  # type: ignore[attr-defined]  # It would keep every entry.
            if not entry.isdir():
                unread = None if entry.isfile() else Unread(NOT_DATA, "it is a link or a device, not a file")
                yield Member(entry.name, entry.size, partial(open_entry, entry), unread)
    unpacked.end_member()


class _StrictEntry(tarfile.TarInfo):
    """Left alone, `tarfile` takes a damaged or missing header for the end of the file."""

    @classmethod
    def fromtarfile(cls, package: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(package)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the proper end
                raise
            raise Damage(f"{error} at byte {package.offset:,}") from None
