"""Reads and writes UTF-8, and sorts characters into the kinds that the model counts."""

import numpy as np

from datapipe_assets.text.kernels import as_int, peek, small_helper

LETTER, CAPITAL, DIGIT, UNSPACED, STOP, COMMA, SYMBOL, ELLIPSIS, BLANK, ZERO_WIDTH, KIND_COUNT = range(11)
NO_BREAK_SPACE, ESCAPE = 0xA0, 0x1B
_INVALID = 0xFFFD


def _kinds() -> np.ndarray:
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    kinds = np.where(np.strings.isalpha(characters), LETTER, SYMBOL).astype(np.uint8)
    kinds[np.strings.isupper(characters)] = CAPITAL
    kinds[np.strings.isdigit(characters)] = DIGIT
    kinds[:0x20] = ZERO_WIDTH
    kinds[np.strings.isspace(characters)] = BLANK
    kinds[0x85] = SYMBOL  # More often a part of mojibake than a line break, so it is left to the cleaning.
    kinds[ESCAPE] = SYMBOL  # The cleaning removes a terminal's colour codes whole.
    kinds[0x0900:0x0E00] = LETTER  # Indic vowel signs are not alphabetic, but they end no word.
    kinds[0x3040:0xA000] = kinds[0x0E00:0x0F00] = UNSPACED
    kinds[[*map(ord, ".!?。！？।؟")]] = STOP
    kinds[[*map(ord, ",;，；、،")]] = COMMA
    kinds[[*map(ord, "…⋯]")]] = ELLIPSIS
    kinds[[0x200B, 0x2060, 0xFEFF, _INVALID]] = ZERO_WIDTH
    return kinds


KINDS = _kinds()


@small_helper
def kind_of(point: int) -> int:
    return as_int(KINDS[np.uintp(point)]) if point < 0x10000 else SYMBOL


@small_helper
def read_character(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point at `at`, and where the next one starts. A byte that starts none reads as U+FFFD."""
    point = peek(data, at)
    if point < 0x80:
        return point, at + 1
    if not 0xC2 <= point <= 0xF4:
        return _INVALID, at + 1
    width = 2 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x7F >> width
    for offset in range(1, width):
        byte = peek(data, at + offset)
        if byte & 0xC0 != 0x80:
            return _INVALID, at + 1
        point = point << 6 | byte & 0x3F
    return point, at + width


@small_helper
def put_character(out: np.ndarray, size: int, point: int) -> int:
    if point < 0x80:
        out[np.uintp(size)] = point
        return size + 1
    more = 1 + (point >= 0x800) + (point >= 0x10000)
    out[np.uintp(size)] = (0xFF80 >> more) & 0xFF | point >> 6 * more
    for offset in range(1, more + 1):
        out[np.uintp(size + offset)] = 0x80 | point >> 6 * (more - offset) & 0x3F
    return size + more + 1
