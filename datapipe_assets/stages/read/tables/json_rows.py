"""JSON Lines, a JSON array of objects, or objects that each take several lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from pydantic_core import from_json

from datapipe_assets.stages.read.charsets import UTF8
from datapipe_assets.stages.read.part import NO_END, Piece
from datapipe_assets.stages.read.tables.lines import TOO_LONG, TextFile
from datapipe_assets.stages.read.tables.row import MAX_ROW_BYTES, Row, bad_row, row_of
from datapipe_assets.stages.read.unpack import CutOff, Damage, Unpacked

_NOT_LINES = re.compile(rb'\s*(?:\[\s*[{"\]]|\{[ \t\r]*\n\s*")')
_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)")
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def is_plain_lines(stored: IO[bytes]) -> bool:
    if Unpacked(stored).is_packed:
        return False
    stored.seek(0)
    return not _NOT_LINES.match(TextFile(stored).head)


def json_rows(stored: IO[bytes], piece: Piece) -> Iterator[Row]:
    file = TextFile(stored)
    if _NOT_LINES.match(file.head) and not _second_line_is_a_row(file.head):
        for number, (value, source) in enumerate(_values(file), 1):
            if not piece.is_dealt(number - 1):
                continue
            if "\\ud" in source or "\\uD" in source:  # It may hold half of a surrogate pair.
                yield _parsed(number, source.encode())
            else:
                yield _row(number, {"text": value} if isinstance(value, str) else value)
        return
    for number, line in file.lines(piece.span or (0, NO_END)):
        if piece.span or piece.is_dealt(number - 1):
            if line is None:
                yield bad_row(number, f"it is {TOO_LONG}")
            elif not line.isspace():
                yield _parsed(number, line.removeprefix(codecs.BOM_UTF8))


def _second_line_is_a_row(head: bytes) -> bool:
    """Then the first is a bad row of JSON Lines, and no array that fills the file."""
    first, _, rest = head.lstrip().partition(b"\n")
    return first.rstrip().endswith(b"]") and rest.lstrip().startswith(b"{")


def _parsed(number: int, source: bytes) -> Row:
    try:
        return _row(number, from_json(source, cache_strings="keys"))
    except ValueError as error:
        # JavaScript cuts strings inside a surrogate pair, and writes the half that is left.
        mended = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], source)
        if mended != source:
            return _parsed(number, mended)
        return bad_row(number, f"it is not one line of JSON ({str(error).split(' at line ')[0]})")


def _row(number: int, value: Any) -> Row:
    return row_of(number, value) if isinstance(value, dict) else bad_row(number, "it is not a JSON object")


def _values(file: TextFile) -> Iterator[tuple[Any, str]]:
    """The values at the top, or in an array at the top, each with its source. Only one is held at a time."""
    texts = _decoded(file)
    decode, text, at, count, in_array = json.JSONDecoder().raw_decode, "", 0, 0, False
    while True:
        at = _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, end = decode(text, at)
        except RecursionError:
            raise Damage(f"its value number {count + 1} is nested too deeply") from None
        except ValueError as error:
            fault = f"its value number {count + 1} is not valid JSON ({getattr(error, 'msg', 'a number is too long')})"
        else:
            if end < len(text) or not isinstance(value, int | float):  # A number may go on in the next block.
                yield value, text[at:end]
                at, count = end, count + 1
                continue
            fault = "it ends inside its array"
        text, at = text[at:], 0
        if len(text) > MAX_ROW_BYTES:
            raise Damage(f"{fault}, or is {TOO_LONG}; save the file as JSON Lines")
        more = _at_least(texts, len(text))  # Doubling keeps the time linear in a value's length.
        if not more and (text or in_array):
            raise Damage(fault) if text else CutOff("it ends inside its array")
        if not more:
            return
        text += more


def _decoded(file: TextFile) -> Iterator[str]:
    if file.charset == UTF8:
        yield from codecs.iterdecode(file.blocks, UTF8, "replace")
        return
    for number, line in file.lines():
        if line is None:
            raise Damage(f"line {number} is {TOO_LONG}; save the file as UTF-8")
        yield line.decode()


def _at_least(texts: Iterator[str], length: int) -> str:
    taken = []
    for text in texts:
        taken.append(text)
        if (length := length - len(text)) < 0:
            break
    return "".join(taken)
