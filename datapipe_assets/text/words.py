"""Script-aware words: a run of letters and digits, or a unit of a script without spaces, such as a Han character."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.characters import STANDS_ALONE, TABLE_SIZE, word_characters
from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.kernels import as_int, helper, is_any
from datapipe_assets.text.unspaced import FIRST_HAN, unit_end
from datapipe_assets.text.utf8 import Utf8, decode


class Words(NamedTuple):
    """The words of text `i` are items `offsets[i]:offsets[i + 1]` of the other arrays."""

    hashes: np.ndarray  # uint64, of the lower-cased word
    starts: np.ndarray  # uint32, bytes into Utf8.data
    ends: np.ndarray  # uint32
    offsets: np.ndarray  # int64


def find_words(texts: Utf8) -> Words:
    return Words(*_scan(texts.data, texts.offsets, word_characters()))


@njit(cache=True)
def _scan(data: np.ndarray, text_offsets: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
    # Untouched memory costs nothing, so there is room for the most words that the bytes could hold.
    room = len(data) // 2 + len(text_offsets)
    hashes, starts, ends = np.empty(room, np.uint64), np.empty(room, np.uint32), np.empty(room, np.uint32)
    offsets = np.zeros(len(text_offsets), np.int64)
    ascii_hashes, count = hash_ascii(table), 0
    for text in range(len(text_offsets) - 1):
        first, last = text_offsets[text], text_offsets[text + 1]
        offsets[text + 1] = count = scan_words(data, first, last, table, ascii_hashes, hashes, starts, ends, count)
    return hashes[:count], starts[:count], ends[:count], offsets


@njit(cache=True)
def hash_ascii(table: np.ndarray) -> np.ndarray:
    hashes = np.empty(128, np.uint64)
    for point in range(128):
        hashes[point] = mix(np.uint64(table[point]))
    return hashes


@helper
def scan_words(
    data: np.ndarray,
    first: int,
    last: int,
    table: np.ndarray,
    ascii_hashes: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    found: int,
) -> int:
    """Appends the words of `data[first:last]` to the `found` ones in the three arrays, and gives the new count."""
    # Unsigned positions spare numba's test for negative indices.
    zero, one = np.uint64(0), np.uint64(1)
    at, stop, count = np.uint64(first), np.uint64(last), np.uint64(found)
    start, word = at, zero
    while at < stop:
        if data[at] < 0x80:
            item, after = ascii_hashes[data[at]], at + one
        else:
            point, width = decode(data, np.int64(at))
            entry = table[point] if point < TABLE_SIZE else table[0]
            item, after = mix(np.uint64(entry)), at + np.uint64(width)
            if entry & STANDS_ALONE:
                hashes[count], starts[count], ends[count] = word, start, at
                count += np.uint64(word != zero)
                if point < FIRST_HAN:
                    end = np.uint64(unit_end(data[:last], np.int64(at)))
                    while after < end:
                        point, width = decode(data, np.int64(after))
                        item, after = extend(item, mix(np.uint64(table[point]))), after + np.uint64(width)
                hashes[count], starts[count], ends[count] = item, at, after
                count += one
                at, start, word = after, after, zero
                continue
            # Persian and Indic joiners, and Armenian's marks of stress and question, stand inside a word.
            if word != zero and is_any(point, "\u200c\u200d՛՜՞"):
                at = after
                continue
        # Where words end cannot be predicted, so the open word is always stored and only sometimes counted.
        hashes[count], starts[count], ends[count] = word, start, at
        in_word = zero - np.uint64(item != zero)
        count += np.uint64(word != zero) & ~in_word
        word = extend(word, item) & in_word
        start = (start & in_word) | (after & ~in_word)
        at = after
    hashes[count], starts[count], ends[count] = word, start, at
    count += np.uint64(word != zero)
    return as_int(count)
