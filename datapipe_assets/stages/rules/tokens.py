"""Tokens as the published rules count them: words, with numbers and addresses in one piece, and punctuation marks."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import mix
from datapipe_assets.text.utf8 import Utf8
from datapipe_assets.text.words import find_words

_DOT, _COMMA, _COLON, _SLASH, _AT, _UNDERSCORE, _APOSTROPHE, _HYPHEN = b".,:/@_'-"


class Tokens(NamedTuple):
    """The tokens of text `i` are items `offsets[i]:offsets[i + 1]` of the other arrays."""

    hashes: np.ndarray  # uint64
    starts: np.ndarray  # uint32, bytes into Utf8.data
    lengths: np.ndarray  # int32, in characters
    letters: np.ndarray  # int32; -1 for a punctuation mark
    offsets: np.ndarray  # int64


def find_tokens(texts: Utf8, is_segmented: np.ndarray) -> Tokens:
    """In a segmented text spaces mark the words, so Han characters that touch are one."""
    return Tokens(*_tokens(*texts, *find_words(texts), is_segmented))


@njit(cache=True)
def _tokens(
    data: np.ndarray,
    text_offsets: np.ndarray,
    words: np.ndarray,
    word_starts: np.ndarray,
    word_ends: np.ndarray,
    word_offsets: np.ndarray,
    is_segmented: np.ndarray,
) -> tuple[np.ndarray, ...]:
    room = len(data) + 1
    hashes, starts = np.empty(room, np.uint64), np.empty(room, np.uint32)
    lengths, letters = np.empty(room, np.int32), np.empty(room, np.int32)
    offsets, count = np.zeros(len(text_offsets), np.int64), 0
    for text in range(len(text_offsets) - 1):
        at, in_address = text_offsets[text], False
        for word in range(word_offsets[text], word_offsets[text + 1] + 1):
            is_last = word == word_offsets[text + 1]
            start = text_offsets[text + 1] if is_last else np.int64(word_starts[word])
            gap, joins = start - at, False
            if gap == 1 and data[at] == 32:
                in_address = False
            else:
                if not is_last and word > word_offsets[text]:
                    in_address = in_address or (gap == 3 and data[at] == _COLON and data[at + 1] == _SLASH)
                    for position in range(at, start):
                        in_address = in_address and data[position] > 32
                    joins = in_address or (is_segmented[text] if gap == 0 else gap == 1 and _binds(data, at))
                    if (gap == 1 and data[at] == _APOSTROPHE) or (gap == 3 and data[at + 2] == 0x99 and data[at] > 127):
                        at = start  # "don't" is two words and no mark.
                while at < start and not joins:
                    byte, after = data[at], at + 1
                    while after < start and (
                        data[after] >> 6 == 2 or (data[after] == byte and byte in (_DOT, _HYPHEN))
                    ):
                        after += 1
                    if byte > 32:
                        hashes[count] = mix(np.uint64(byte) + (np.uint64(data[after - 1]) << np.uint64(32)))
                        starts[count], lengths[count], letters[count] = at, 1 if byte > 127 else after - at, -1
                        count += 1
                    at = after
            if is_last:
                break
            at, length, digits = np.int64(word_ends[word]), np.int64(0), np.int64(0)
            for inside in range(np.uint64(start), np.uint64(at)):
                length += data[inside] >> 6 != 2
                digits += np.uint8(data[inside] - 48) < 10
            if joins:
                hashes[count - 1] = mix(hashes[count - 1]) + words[word]
                lengths[count - 1] += gap + length
                letters[count - 1] += length - digits
            else:
                hashes[count], starts[count], lengths[count], letters[count] = (
                    words[word],
                    start,
                    length,
                    length - digits,
                )
                count += 1
        offsets[text + 1] = count
    return hashes[:count], starts[:count], lengths[:count], letters[:count], offsets


@njit(cache=True)
def _binds(data: np.ndarray, at: int) -> bool:
    """Whether the one mark between two words makes them a single token, as in 1,000.5 or example.com."""
    between_digits = 48 <= data[at - 1] <= 57 and 48 <= data[at + 1] <= 57
    return data[at] in (_DOT, _AT, _UNDERSCORE) or (between_digits and data[at] in (_COMMA, _COLON, _SLASH))
