"""Reads character references, such as `&eacute;` and `&#233;`, as a browser does."""

from html.entities import html5

import numpy as np

from datapipe_assets.stages.extract.cursor import AMPERSAND, DIGIT_ZERO, HASH_SIGN, SEMICOLON, look_up, name_table
from datapipe_assets.text.kernels import as_int, is_digit, is_letter, peek, small_helper

POINT_BITS = 21
_LONGEST_NAME = 32
_REPLACEMENT, _LAST_POINT, _X, _A = 0xFFFD, 0x10FFFF, ord("x"), ord("a")
_WINDOWS_1252 = np.array([ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)) for byte in range(0x80, 0xA0)])


@small_helper
def _extend_by_case(value: int, byte: int) -> int:
    return value * 16777619 + byte


_NAMES = name_table(
    {name: ord(text[0]) | ord(text[1:] or "\0") << POINT_BITS for name, text in html5.items()}, _extend_by_case
)


@small_helper
def read_reference(html: np.ndarray, at: int) -> tuple[int, int]:
    """What the `&` at `at` stands for, and where that ends. A second code point, if any, is above POINT_BITS."""
    points, end = AMPERSAND, at + 1
    if peek(html, end) != HASH_SIGN:
        value = 0
        for last in range(at + 1, at + 1 + _LONGEST_NAME):
            byte = peek(html, last)
            if not (is_letter(byte) or is_digit(byte) or byte == SEMICOLON):
                break
            value = _extend_by_case(value, byte)
            found = look_up(_NAMES, value)  # The longest wins, and old names need no semicolon.
            if found:
                points, end = found, last + 1
        return points, end

    base = 16 if peek(html, at + 2) | 32 == _X else 10
    first = end = at + 2 + (base == 16)
    point, byte = 0, peek(html, end)
    while is_digit(byte) or (base == 16 and 0 <= (byte | 32) - _A < 6):
        point = min(point * base + (byte - DIGIT_ZERO if is_digit(byte) else (byte | 32) - _A + 10), _LAST_POINT + 1)
        end += 1
        byte = peek(html, end)
    if end == first:
        return AMPERSAND, at + 1
    if 0x80 <= point < 0xA0:
        point = as_int(_WINDOWS_1252[point - 0x80])
    elif not point or point > _LAST_POINT or 0xD800 <= point < 0xE000:
        point = _REPLACEMENT
    return point, end + (byte == SEMICOLON)
