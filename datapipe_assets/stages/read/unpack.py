"""A plain or compressed file as one stream that knows its offsets, notices a cut, and can go on after damage."""

import bz2
import errno
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any

import zstandard
from isal import igzip_lib

_GZIP = b"\x1f\x8b\x08"
_BZIP2 = b"BZh"
BZIP2_STREAM = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_XZ = b"\xfd7zXZ\0"
_MAX_XZ_MEMORY = 512 << 20
_ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"
_READ = 1 << 16
_BLOCK = 1 << 20
# zstandard cannot cap its output, but this much input unpacks to 32 MB at most.
_ZSTD_FEED = 1 << 10
_MAX_DICTIONARY = 16 << 20
_BOMB_BYTES = 256 << 20
_BOMB_RATIO = 200


class Damage(Exception):
    """The bytes are not what their format promises."""


class CutOff(Damage):
    """The file ends too early."""


class Bomb(Damage):
    """One record unpacks to far more than any real one."""


@contextmanager
def faults_as_damage() -> Iterator[None]:
    """`zipfile` and `tarfile` raise many kinds of error for a damaged file."""
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError) as error:
        raise Damage(str(error) or "it ends too early") from None
    except UnicodeDecodeError:
        raise Damage("a name in it is not the UTF-8 that it claims to be") from None
    except OSError as error:
        if error.errno not in (None, errno.EINVAL):  # A full or failing disk is not the file's fault.
            raise
        raise Damage(str(error)) from None


class Unpacked:
    """The content of `stored`, which may be gzip, zstd, bzip2 or xz.

    A member is a run of bytes that unpacks on its own. Web archives have one for each record.
    """

    def __init__(self, stored: IO[bytes]) -> None:
        self._stored = stored
        self._input = stored.read(_READ)
        self._offset = 0  # of `_input` in the stored file
        self._block, self._block_size = BytesIO(), 0
        self._unpacked = 0  # up to the end of `_block`
        self._member: Any = None
        self._member_start = (0, 0)  # stored, unpacked
        self._record_start = (0, 0)
        self._magic = b""
        if self._input.startswith(_GZIP):
            self._magic = _GZIP
        elif BZIP2_STREAM.match(self._input):
            self._magic = _BZIP2
        elif self._input.startswith(_XZ):
            self._magic = _XZ
        elif self._input.startswith(_ZSTD) or self._input[1:4] == _ZSTD_SKIPPABLE:
            self._magic = _ZSTD
            self._zstd = zstandard.ZstdDecompressor(self._read_dictionary())

    @property
    def is_packed(self) -> bool:
        return bool(self._magic)

    @property
    def is_slow(self) -> bool:
        """Whether unpacking costs about as much as all other work on a text."""
        return self._magic in (_BZIP2, _XZ)

    def seek(self, offset: int) -> None:
        """Moves to a member's first stored byte, or in a plain file to any byte."""
        self._block, self._block_size, self._member = BytesIO(), 0, None
        self._offset, self._input = self._stored.seek(offset), b""
        if not self._magic:
            self._unpacked = offset

    def start_record(self) -> tuple[int, bool] | None:
        """Skips blank lines. Gives the next record's offset and whether one can seek there, or None at the end.

        The offset counts stored bytes if one can, and unpacked bytes if the record lies inside a member.
        """
        self._record_start = (self._offset, self._unpacked)
        if not self._skip_blank(leave_member=True):
            return None
        position = self.tell()
        if self._magic and position == self._member_start[1]:
            return self._member_start[0], True
        return position, not self._magic

    def end_record(self) -> None:
        """Reads to the end of the member if only blank lines are left, which verifies its checksum."""
        self._skip_blank(leave_member=False)

    def end_member(self) -> None:
        """Reads to the end of the member, which verifies its checksum."""
        while self._member and self._fill(leave_member=False):
            pass

    def at_line_end(self) -> bool:
        """Whether a line break or the member's end comes next, as it does after a record of the right length."""
        return self._peek(leave_member=False)[:1] in b"\r\n"

    def skip_to_line(self, start: bytes) -> bool:
        """Moves to the next line that starts so. False if there is none."""
        while ahead := self._peek(leave_member=True):
            if ahead.startswith(start):
                return True
            self._record_start = (self._offset, self._unpacked)
            self.readline(_BLOCK)
        return False

    @property
    def member_offset(self) -> int:
        return self._member_start[0]

    def tell(self) -> int:
        return self._unpacked - self._block_size + self._block.tell()

    def read(self, size: int, /) -> bytes:
        pieces = [self._block.read(size)]
        while (size := size - len(pieces[-1])) and self._fill():
            pieces.append(self._block.read(size))
        return b"".join(pieces)

    def readline(self, size: int) -> bytes:
        line = self._block.readline(size)
        if line.endswith(b"\n"):
            return line
        pieces = [line]
        while not pieces[-1].endswith(b"\n") and (size := size - len(pieces[-1])) and self._fill():
            pieces.append(self._block.readline(size))
        return b"".join(pieces)

    def next_block(self) -> bytes:
        """Some more bytes, all of one member, or none at the end. The caller must bound what it keeps of them."""
        self._record_start = (self._offset, self._unpacked)
        return self._block.read() or (self._block.read() if self._fill() else b"")

    def resume_after(self, offset: int, plain_magic: bytes) -> int | None:
        """Moves to the first member past `offset`, or in a plain file to `plain_magic`. None if there is none."""
        magic = self._magic or plain_magic
        self._block, self._block_size, self._member = BytesIO(), 0, None
        self._offset, window = self._stored.seek(offset + 1), b""
        while (found := window.find(magic)) < 0:
            self._offset += len(window) - len(kept := window[-len(magic) :])
            if not (more := self._stored.read(_READ)):
                self._offset, self._input = self._offset + len(kept), b""
                return None
            window = kept + more
        self._offset, self._input = self._offset + found, window[found:]
        if not self._magic:
            self._unpacked = self._offset
        return self._offset

    def _peek(self, leave_member: bool) -> bytes:
        if self._block.tell() == self._block_size and not self._fill(leave_member):
            return b""
        start = self._block.tell()
        ahead = self._block.read(16)
        self._block.seek(start)
        return ahead

    def _skip_blank(self, leave_member: bool) -> bool:
        while True:
            start = self._block.tell()
            ahead = self._block.read(4096)
            if rest := ahead.lstrip(b"\r\n"):
                self._block.seek(start + len(ahead) - len(rest))
                return True
            if not ahead and not self._fill(leave_member):
                return False

    def _fill(self, leave_member: bool = True) -> bool:
        block = b""
        while not block:
            if self._member is None:
                if not leave_member or not self._has_input():
                    return False
                if self._magic:
                    self._open_member()
            block = self._unpack() if self._magic else self._take(_READ)
        self._block, self._block_size = BytesIO(block), len(block)
        self._unpacked += len(block)
        stored, unpacked = self._offset - self._record_start[0], self._unpacked - self._record_start[1]
        if unpacked > max(_BOMB_BYTES, _BOMB_RATIO * stored):
            raise Bomb(f"{stored:,} bytes unpack to over {unpacked:,}, as in a decompression bomb")
        return True

    def _open_member(self) -> None:
        self._member_start = (self._offset, self._unpacked)
        if self._magic == _ZSTD:
            self._member = self._zstd.decompressobj()
        elif self._magic == _BZIP2:
            self._member = bz2.BZ2Decompressor()
        elif self._magic == _XZ:
            self._member = lzma.LZMADecompressor(memlimit=_MAX_XZ_MEMORY)
        else:
            if len(self._input) < 1024:  # ISA-L must see a member's header in one piece.
                self._input += self._stored.read(_READ)
            self._member = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)

    def _unpack(self) -> bytes:
        member, is_zstd = self._member, self._magic == _ZSTD
        hungry = is_zstd or member.needs_input
        if hungry and not self._has_input():
            raise CutOff("it ends inside compressed data")
        try:
            if is_zstd:
                block = member.decompress(self._take(_ZSTD_FEED))
            else:
                block = member.decompress(self._take(_READ) if hungry else b"", _BLOCK)
        except (igzip_lib.IsalError, zstandard.ZstdError, lzma.LZMAError, OSError) as error:  # type: ignore[misc]
            raise Damage(f"its compressed data is damaged ({error})") from error
        if member.eof:
            self._input = member.unused_data + self._input
            self._offset -= len(member.unused_data)
            self._member = None
        return block

    def _has_input(self) -> bool:
        self._input = self._input or self._stored.read(_READ)
        return bool(self._input)

    def _take(self, size: int) -> bytes:
        taken, self._input = self._input[:size], self._input[size:]
        self._offset += len(taken)
        return taken

    def _read_dictionary(self) -> zstandard.ZstdCompressionDict | None:
        """A zstd WARC may open with a skippable frame that holds the dictionary of all its other frames."""
        size = int.from_bytes(self._input[4:8], "little")
        if not self._input.startswith(_ZSTD_DICTIONARY) or size > _MAX_DICTIONARY:
            return None
        self._input += self._stored.read(size)
        dictionary = self._take(8 + size)[8:]
        try:
            if dictionary.startswith(_ZSTD):
                dictionary = zstandard.ZstdDecompressor().stream_reader(BytesIO(dictionary)).read(_MAX_DICTIONARY)
        except zstandard.ZstdError as error:
            raise Damage(f"its zstd dictionary is damaged ({error})") from error
        return zstandard.ZstdCompressionDict(dictionary)
