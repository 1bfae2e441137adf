"""Takes out the white space that says nothing."""

import numpy as np

from datapipe_assets.text.kernels import (
    BLOCK,
    NEWLINE,
    SPACE,
    has,
    helper,
    is_any,
    kernel,
    peek,
    places_between,
    places_of,
    point_at,
    put,
    small_helper,
)
from datapipe_assets.text.markup.inline import read_span
from datapipe_assets.text.markup.line import BLANK, CODE, FORMULA, HAS_GAP, TABLE_ROW, text_of
from datapipe_assets.text.structure import read_structure
from datapipe_assets.text.utf8 import Utf8


def tidy_spaces(text: str) -> str:
    """Without runs of spaces or of blank lines, except in code, formulas, tables and indented lines."""
    data = np.frombuffer(text.encode(), np.uint8)
    if not _may_be_untidy(data):
        return text
    lines = read_structure(Utf8(data, np.array([0, len(data)]))).lines
    out = np.empty(len(data) + 1, np.uint8)
    return str(out[: _write_tidily(data, lines, out)].data, "utf-8")


@kernel
def _may_be_untidy(data: np.ndarray) -> bool:
    places = 0
    for at in range(0, len(data), BLOCK):
        spaces, breaks = places_of(data, at, " \t"), places_of(data, at, "\n")
        next_spaces, next_breaks = places_of(data, at + 1, " \t"), places_of(data, at + 1, "\n")
        places |= spaces & (next_spaces | next_breaks) | breaks & next_spaces
        places |= breaks & next_breaks & places_of(data, at + 2, "\n") | _places_of_wide_spaces(data, at)
    return places != 0 or 0 <= min(peek(data, 0), peek(data, len(data) - 1)) <= SPACE


@small_helper
def _places_of_wide_spaces(data: np.ndarray, at: int) -> int:
    """U+3000."""
    leads = places_between(data, at, 0xE3, 0xE3)
    return leads & places_between(data, at + 1, 0x80, 0x80) & places_between(data, at + 2, 0x80, 0x80)


@kernel
def _write_tidily(data: np.ndarray, lines: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for number in range(len(lines)):
        line = lines[number]
        if line.kind == CODE:
            end = lines[number + 1].start - 1 if number + 1 < len(lines) else len(data)
            size = put(out, size, data[line.start : end])
        elif line.kind != BLANK:
            is_indented = has(data, line.start, "  ") or has(data, line.start, "\t")
            if is_indented or line.kind in (FORMULA, TABLE_ROW):
                size = put(out, size, data[line.start : line.start + line.length])
            else:
                size = _put_single_spaced(out, size, text_of(data, line), line.marks & HAS_GAP != 0)
        elif size < 2 or has(out, size - 2, "\n\n"):
            continue
        out[size], size = NEWLINE, size + 1
    while size and out[size - 1] <= SPACE:
        size -= 1
    return size


@helper
def _put_single_spaced(out: np.ndarray, size: int, text: np.ndarray, has_gap: bool) -> int:
    wide_spaces = 0
    for block in range(0, len(text), BLOCK):
        wide_spaces |= _places_of_wide_spaces(text, block)
    if not has_gap and not wide_spaces:
        return put(out, size, text)
    at = copied = 0
    while at < len(text):
        end, spaces = at, 0
        point, after = point_at(text, end)
        while is_any(point, " \t\u3000"):
            end, spaces = after, spaces + 1
            point, after = point_at(text, end)
        if spaces > 1:
            size = put(out, size, text[copied:at]) + 1
            out[size - 1], copied = SPACE, end
        at = read_span(text, end)[1] if is_any(point, "`$\\") else after
    return put(out, size, text[copied:])
