"""Tokens as the published rules count them: words, with numbers and addresses in one piece, and punctuation marks."""

import numpy as np

from datapipe_assets.text.hashing import mix
from datapipe_assets.text.kernels import (
    BLOCK,
    SPACE,
    as_int,
    count_bits,
    find,
    first_bits,
    has,
    helper,
    is_any,
    is_digit,
    is_in,
    is_letter,
    peek,
    places_between,
    point_at,
    small_helper,
    vocabulary,
    word_at,
)
from datapipe_assets.text.words import Words

MARK = -1
"""In place of a punctuation mark's number of letters."""
_ABBREVIATIONS = vocabulary(
    "Mr Mrs Ms Dr Prof Jr St Mt Gov Sen Rep Rev Gen Inc Co Corp Ltd vs Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
)


@helper
def find_tokens(
    text: np.ndarray, words: Words, is_segmented: bool, hashes: np.ndarray, lengths: np.ndarray, letters: np.ndarray
) -> int:
    """Writes each token's hash, characters and letters, and gives the number of tokens.

    In a segmented text, spaces mark the Chinese words. Elsewhere Han characters go in pairs, as most words do, and
    the commonest words of one character stand alone. That counts nearly as jieba does, and far faster.
    """
    at = count = address_end = 0
    awaits_han = False
    for word in range(len(words.hashes)):
        start, end = as_int(words.starts[word]), as_int(words.ends[word])
        gap, joins = start - at, False
        pairs = end - start == 3 and 0xE4 <= text[start] <= 0xE9 and not _stands_alone(point_at(text, start)[0])
        if gap == 0:
            joins = word > 0 and (is_segmented or (awaits_han and pairs))
        elif gap > 1 or text[at] != SPACE:
            if word > 0 and gap == 3 and has(text, at, "://"):
                address_end = find(text, at, len(text), " \t\n")
            joins = word > 0 and (start < address_end or (gap == 1 and _binds(text, at)))
            if not joins and not (word > 0 and _is_silent(text[at:start])):
                at += word > 0 and has(text, at, ".") and _is_abbreviation(text, as_int(words.starts[word - 1]), at)
                count = _put_marks(text[at:start], count, hashes, lengths, letters)
        length, digits = _measure(text, start, end)
        place = np.uintp(count - joins)
        hashes[place] = mix(hashes[place]) + words.hashes[word] if joins else words.hashes[word]
        lengths[place] = (lengths[place] + gap) * joins + length
        letters[place] = letters[place] * joins + length - digits
        at, count, awaits_han = end, count + 1 - joins, pairs and not joins
    return _put_marks(text[at:], count, hashes, lengths, letters)


@small_helper
def _stands_alone(point: int) -> bool:
    return is_any(point, "的了是在和也就都而与與及或被我你他她这這有为為于於年月日")


@small_helper
def _binds(text: np.ndarray, at: int) -> bool:
    """Whether the one mark between two words makes them a single token, as in 1,000.5, B-52 or example.com."""
    between_digits = is_digit(peek(text, at - 1)) and is_digit(peek(text, at + 1))
    if has(text, at, "-"):
        return is_letter(peek(text, at - 1)) and is_digit(peek(text, at + 1))
    return is_any(peek(text, at), ".@_&") or (between_digits and is_any(peek(text, at), ",:/"))


@small_helper
def _is_abbreviation(text: np.ndarray, start: int, end: int) -> bool:
    """Its dot is part of it."""
    if end - start > 4 or not is_letter(peek(text, start)) or has(text, end, ".."):
        return False
    return end - start == 1 or is_in(word_at(text, start, False)[0], _ABBREVIATIONS)


@small_helper
def _is_silent(gap: np.ndarray) -> bool:
    """An apostrophe inside a word is no token, and Tibetan and Ethiopic put a sign where others put a space."""
    point, after = point_at(gap, 0)
    return after == len(gap) and is_any(point, "'’་፡")


@small_helper
def _measure(text: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """A word's characters and digits."""
    length, digits = end - start, 0
    for block in range(start, end, BLOCK):
        inside = first_bits(end - block)
        length -= count_bits(places_between(text, block, 0x80, 0xBF) & inside)
        digits += count_bits(places_between(text, block, 0x30, 0x39) & inside)
    return length, digits


@small_helper
def _put_marks(gap: np.ndarray, count: int, hashes: np.ndarray, lengths: np.ndarray, letters: np.ndarray) -> int:
    """Each character that is no space is a token, and so is a run of dots or hyphens."""
    at = 0
    while at < len(gap):
        point, after = point_at(gap, at)
        while is_any(point, ".-") and peek(gap, after) == point:
            after += 1
        if point > SPACE:
            hashes[count], letters[count] = mix(np.uint64(point << 32)), MARK
            lengths[count] = min(after - at, 3) if point < 0x80 else 1
            count += 1
        at = after
    return count
