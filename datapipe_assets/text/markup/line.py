"""What is known of one line."""

from enum import IntEnum

import numpy as np

from datapipe_assets.text.kernels import inlined, small_helper


class LineKind(IntEnum):
    BLANK = 0
    """A blank line inside code or a formula has that kind instead."""
    PROSE = 1
    HEADING = 2
    LIST_ITEM = 3
    TABLE_ROW = 4
    CODE = 5
    FORMULA = 6
    """Or a line of LaTeX commands."""
    VERSE = 7
    QUOTE = 8


BLANK, PROSE, HEADING, LIST_ITEM, TABLE_ROW, CODE, FORMULA, VERSE, QUOTE = map(int, LineKind)

LINE = np.dtype(
    [
        ("start", np.int64),  # bytes into Utf8.data
        ("length", np.int32),  # in bytes, without the spaces at its end
        ("indent", np.int32),  # bytes of white space at its start
        ("body", np.int32),  # bytes before its words: white space, then the markers of quotes, lists and headings
        ("kind", np.uint8),
        ("marks", np.uint8),
    ],
    align=True,
)

# The marks say which bytes a line holds, so that each pass can skip the lines that have nothing for it.
HAS_MARKUP, HAS_SYMBOL, HAS_BAR, HAS_GAP = 1, 2, 4, 8


@inlined
def text_of(data: np.ndarray, line: np.void) -> np.ndarray:
    """The line without the white space around it."""
    return data[line["start"] + line["indent"] : line["start"] + line["length"]]


@inlined
def body_of(data: np.ndarray, line: np.void) -> np.ndarray:
    return data[line["start"] + line["body"] : line["start"] + line["length"]]


@small_helper
def kind_at(lines: np.ndarray, number: int) -> int:
    """Blank beyond the text's ends."""
    return lines[number].kind if 0 <= number < len(lines) else BLANK


@small_helper
def set_kind(lines: np.ndarray, first: int, end: int, kind: int) -> None:
    for number in range(first, end):
        lines[number].kind = kind
