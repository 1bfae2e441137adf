"""Reads the characters of a serialised tree, and sorts them into the kinds that the model counts."""

import numpy as np

from datapipe_assets.stages.extract.fast.cursor import AMPERSAND, GT, LT, as_int, helper, peek

LETTER, CAPITAL, DIGIT, UNSPACED, STOP, COMMA, SYMBOL, ELLIPSIS, BLANK, ZERO_WIDTH = range(10)
NO_BREAK_SPACE = 0xA0
_N, _A, _L = b"nal"  # of &nbsp;, &amp; and &lt;


def _kinds() -> np.ndarray:
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    kinds = np.where(np.strings.isalpha(characters), LETTER, SYMBOL).astype(np.uint8)
    kinds[np.strings.isupper(characters)] = CAPITAL
    kinds[np.strings.isdigit(characters)] = DIGIT
    kinds[np.strings.isspace(characters)] = BLANK
    kinds[0x85] = SYMBOL  # More often a part of mojibake than a line break, so it is left to the cleaning.
    kinds[0x3040:0xA000] = kinds[0x0E00:0x0F00] = UNSPACED
    kinds[[*map(ord, ".!?。！？।؟")]] = STOP
    kinds[[*map(ord, ",;，；、،")]] = COMMA
    kinds[[*map(ord, "…⋯]")]] = ELLIPSIS
    kinds[[0x200B, 0x2060, 0xFEFF, 0xFFFD]] = ZERO_WIDTH
    return kinds


_KINDS = _kinds()


@helper
def read_character(tree: np.ndarray, at: int) -> tuple[int, int, int]:
    """The code point at `at`, its kind, and where the next one starts. The parser escapes only four characters."""
    point, width = peek(tree, at), 1
    if point == AMPERSAND:
        name = peek(tree, at + 1)
        if name == _N:
            point, width = NO_BREAK_SPACE, 6
        elif name == _A:
            width = 5
        else:
            point, width = LT if name == _L else GT, 4
    elif point >= 0xC0:
        width = 2 + (point >= 0xE0) + (point >= 0xF0)
        point &= 0x7F >> width
        for offset in range(1, width):
            point = point << 6 | peek(tree, at + offset) & 0x3F
    return point, as_int(_KINDS[np.uintp(point)]) if point < 0x10000 else SYMBOL, at + width


@helper
def put_character(out: np.ndarray, size: int, point: int) -> int:
    if point < 0x80:
        out[np.uintp(size)] = point
        return size + 1
    more = 1 + (point >= 0x800) + (point >= 0x10000)
    out[size] = (0xFF80 >> more) & 0xFF | point >> 6 * more
    for offset in range(1, more + 1):
        out[size + offset] = 0x80 | point >> 6 * (more - offset) & 0x3F
    return size + more + 1
