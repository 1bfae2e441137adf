"""What each code point is to a word."""

import unicodedata
from functools import cache

import numpy as np

TABLE_SIZE = 0x32400
"""No letter lies above this code point."""

STANDS_ALONE = 1 << 24
"""Marks a character of a script that is written without spaces. Its word ends where `unspaced.py` says."""

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # Han iteration marks and numerals, kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, TABLE_SIZE - 1),
)


@cache
def word_characters() -> np.ndarray:
    """By code point: 0 outside words, else the lower-case form's code point, plus STANDS_ALONE where that holds."""
    points = np.arange(TABLE_SIZE, dtype=np.uint32)
    characters = points[:0x10000].view("U1")
    in_word = np.zeros(TABLE_SIZE, np.bool_)
    in_word[:0x10000] = np.strings.isalnum(characters)
    in_word[0x1D400:0x1D800] = True  # mathematical letters, which also serve as fancy type
    in_word[0x20000:] = True
    # Accents and the vowel signs of Indic scripts are part of their word.
    with_marks = [*range(0x300, 0x1E00), *range(0xA800, 0xAC00)]
    in_word[[point for point in with_marks if unicodedata.category(chr(point))[0] == "M"]] = True

    capitals = np.flatnonzero(np.strings.isupper(characters))
    points[capitals] = [ord(chr(point).lower()[0]) for point in capitals.tolist()]
    points[0xFF01:0xFF5F] = points[0x21:0x7F]  # full-width letters and digits
    for first, last in _UNSPACED_SCRIPTS:
        points[first : last + 1] |= STANDS_ALONE
    return points * in_word
