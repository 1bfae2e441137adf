"""Cuts a text into segments of about a line, and hashes their n-grams. Training and detection both read through it."""

import numpy as np
from numba import njit

from datapipe_assets.text.utf8 import decode

IGNORED, SPACE, FOREIGN_LETTER = 0, ord(" "), ord("?")
"""In a model's `letters`: what a word may hold unseen, such as a soft hyphen; what ends a word; a letter of a script
that the model has not learnt."""

NGRAMS_PER_BYTE = 4
"""A bound, for sizing buffers."""
SHORTEST_SEGMENT, _LONGEST_SEGMENT = 24, 160
"""In letters. A short line is joined to the next, and a long one is cut."""

_FIRST_CJK, _CJK_SIZE = 0x2E80, 3
"""A Chinese, Japanese or Korean character says about as much as three letters, and counts as three."""
_NEWLINE = ord("\n")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@njit(cache=True, inline="always")
def _bucket(key: np.uint64, buckets: np.uint64) -> np.uint64:
    return ((key * _MULTIPLIER) >> np.uint64(32)) * buckets >> np.uint64(32)


@njit(cache=True)
def read_segment(
    text: np.ndarray, at: int, letters: np.ndarray, bucket_count: int, ngrams: np.ndarray
) -> tuple[int, int, int]:
    """Fills `ngrams` with the buckets of the segment that starts at byte `at`.

    Gives the byte where it ends, its number of n-grams, and its size in letters. The n-grams are words and runs of
    two and four letters, or of one and two CJK characters. Whatever lies between words is read as one space.
    """
    buckets = np.uint64(bucket_count)
    last_four, word = np.uint64(SPACE), np.uint64(0)
    count = size = 0
    while at <= len(text):
        point, width = decode(text, at) if at < len(text) else (_NEWLINE, 1)
        at += width
        letter = np.uint64(letters[point] if point < len(letters) else SPACE)
        if letter == IGNORED:
            continue
        if letter != SPACE or last_four & np.uint64(0xFFFF) != SPACE:
            last_four = last_four << np.uint64(16) | letter
            ngrams[count] = _bucket(last_four & np.uint64(0xFFFF_FFFF), buckets)
            ngrams[count + 1] = _bucket(letter if letter >= _FIRST_CJK else last_four, buckets)
            count += 2
        if letter == SPACE:
            if word:
                ngrams[count] = _bucket(word, buckets)
                count, word = count + 1, np.uint64(0)
            if size >= (SHORTEST_SEGMENT if point == _NEWLINE else _LONGEST_SEGMENT):
                break
        elif letter >= _FIRST_CJK:
            size += _CJK_SIZE
        else:
            word = (word + letter) * _MULTIPLIER
            size += 1
    return at, count, size
