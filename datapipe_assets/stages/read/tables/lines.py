"""A text file as numbered lines of UTF-8, whatever its charset and line ends."""

import codecs
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import IO

import numpy as np

from datapipe_assets.stages.read.charsets import UTF8, charset_of
from datapipe_assets.stages.read.part import NO_END, Span
from datapipe_assets.stages.read.tables.row import MAX_ROW_BYTES
from datapipe_assets.stages.read.unpack import Damage, Unpacked

TOO_LONG = f"longer than {MAX_ROW_BYTES >> 20} MB"
_HEAD_BYTES = 256 << 10
_LINE_END = re.compile(rb"\r*\n|\r")


class TextFile:
    def __init__(self, stored: IO[bytes]) -> None:
        stream = Unpacked(stored)
        head = stream.read(_HEAD_BYTES)
        self.charset = charset_of(head)
        blocks: Iterator[bytes] = chain([head.removeprefix(codecs.BOM_UTF8)], iter(stream.next_block, b""))
        if self.charset in ("utf-16", "utf-32"):
            blocks = (text.encode() for text in codecs.iterdecode(blocks, self.charset, "replace"))
            self.charset = UTF8
        elif head[:100].count(0) > 10:
            raise Damage("it is no text, or is UTF-16 without a byte order mark; save it as UTF-8")
        self.head = next(blocks, b"")
        self.blocks: Iterator[bytes] = chain([self.head], blocks)
        first_end = _LINE_END.search(self.head)
        if first_end and first_end[0] == b"\r" and first_end.end() < len(self.head):
            self.head = self.head.replace(b"\r", b"\n")
            self.blocks = (block.replace(b"\r", b"\n") for block in self.blocks)

    def lines(self, span: Span = (0, NO_END)) -> Iterator[tuple[int, bytes | None]]:
        """Those that start in the span, each with its number. None stands for one over the limit."""
        start, end = span
        blocks, number, at = self.blocks, 1, 0
        if start:
            blocks, number = _from_byte(blocks, start - 1)
            at = start - 1
        for length, line in _split(blocks):
            if at >= end:
                return
            if at >= start:
                yield number, line if line is None or self.charset == UTF8 else self._as_utf8(line)
            number, at = number + 1, at + length

    def _as_utf8(self, line: bytes) -> bytes:
        try:
            line.decode()
        except UnicodeDecodeError:
            return line.decode(self.charset).encode()
        return line  # Files that were put together from others mix charsets.


def _from_byte(blocks: Iterator[bytes], offset: int) -> tuple[Iterator[bytes], int]:
    """The rest from this byte on, and the number of the line that it is in."""
    number = 1
    for block in blocks:
        number += int(np.count_nonzero(np.frombuffer(block, np.uint8)[:offset] == ord("\n")))
        if offset < len(block):
            return chain([block[offset:]], blocks), number
        offset -= len(block)
    return blocks, number


def _split(blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes | None]]:
    """Each line's length, and the line unless it is over the limit."""
    begun: list[bytes] = []
    length = 0
    for block in blocks:
        for line in BytesIO(block):
            if not length and line.endswith(b"\n"):
                yield len(line), line
                continue
            length += len(line)
            begun.append(line)
            if length > MAX_ROW_BYTES:
                begun.clear()
            if line.endswith(b"\n"):
                yield length, b"".join(begun) or None
                begun, length = [], 0
    if length:
        yield length, b"".join(begun) or None
