"""Copies a run of text into the open block, and counts and hashes what it holds.

A newline stands before each block in the buffer, so the byte before the next one to be written always exists.
"""

import numpy as np

from datapipe_assets.stages.extract.cursor import AMPERSAND, DIGIT_ZERO, RETURN, extend_hash
from datapipe_assets.stages.extract.layout import characters, layout
from datapipe_assets.stages.extract.layout.characters import BLANK, kind_of, put_character, read_character
from datapipe_assets.stages.extract.layout.entities import POINT_BITS, read_reference
from datapipe_assets.stages.extract.layout.styles import word_number
from datapipe_assets.stages.extract.scan import flags
from datapipe_assets.text.kernels import NEWLINE, SPACE, as_int, is_any, peek, small_helper

MAX_BLOCK_WORDS = 16
_UNSPACED_SIZE = 0.6

_PLAIN, _ONE_SPACE, _CAREFUL = range(3)
_CARE = np.full(256, _PLAIN, np.uint8)
"""By byte. Only these lead bytes start a space or a zero-width character."""
_CARE[[*range(SPACE), AMPERSAND, 0xC2, 0xE1, 0xE2, 0xE3, 0xEF]], _CARE[SPACE] = _CAREFUL, _ONE_SPACE


@small_helper
def copy_text(html: np.ndarray, at: int, end: int, mode: int, text: np.ndarray, size: int) -> int:
    """Resolves references, and collapses white space unless the flags in `mode` keep it. Returns the new size."""
    while at < end:
        after_space = as_int(text[np.uintp(size - 1)] <= SPACE)
        while at < end:
            byte = html[np.uintp(at)]
            care = as_int(_CARE[byte])
            if care + after_space >= _CAREFUL:
                break
            text[np.uintp(size)] = byte
            at, size, after_space = at + 1, size + 1, care
        if at >= end:
            break
        if peek(html, at) == AMPERSAND and not mode & flags.LITERAL:
            points, at = read_reference(html, at)
        else:
            points, at = read_character(html, at)
        if points == RETURN and peek(html, at) == NEWLINE:
            continue
        while points:
            point, points = points & (1 << POINT_BITS) - 1, points >> POINT_BITS
            kind = kind_of(point)
            if kind == BLANK:
                size = _put_space(text, size, NEWLINE if point == RETURN else point, mode)
            elif is_any(point, "\u200c\u200d") and text[size - 1] < 0x80:
                continue  # Site builders fill empty paragraphs with joiners.
            elif kind != characters.ZERO_WIDTH:
                size = put_character(text, size, point)
    return size


@small_helper
def _put_space(text: np.ndarray, size: int, point: int, mode: int) -> int:
    last = text[np.uintp(size - 1)]
    if point == characters.NO_BREAK_SPACE and last >= 0x80 and text[size - 2] | 1 == 0xC3:
        text[size], text[size + 1] = 0xC2, point  # After a Latin-1 character it may be mojibake, which is mended later.
        return size + 2
    if point == NEWLINE and mode & flags.KEEPS_LINES and not mode & flags.KEEPS_SPACES:
        size -= last == SPACE
        if text[size - 1] == NEWLINE and text[max(size - 2, 0)] == NEWLINE:
            return size
    elif mode & flags.KEEPS_SPACES or (mode & flags.CODE and point > SPACE):
        point = point if is_any(point, "\n\t") else SPACE
    elif is_any(last, " \n"):
        return size
    else:
        point = SPACE
    text[np.uintp(size)] = point
    return size + 1


_WORDS, _UNSPACED, _STOPS, _COMMAS, _SYMBOLS, _DIGITS, _CAPITALS = range(0, 63, 9)
_MAX_TALLY = 511


def _tallies() -> np.ndarray:
    """By the kinds of the last character and of this one, what to add to seven counters that share an integer."""
    table = np.zeros((characters.KIND_COUNT, 16), np.int64)
    between_words = table[characters.DIGIT + 1 :]
    between_words[:, : characters.DIGIT + 1] += 1 << _WORDS
    between_words[:, characters.DIGIT] += 1 << _DIGITS
    between_words[:, characters.CAPITAL] += 1 << _CAPITALS
    table[:, characters.UNSPACED], table[:, characters.STOP] = 1 << _UNSPACED, 1 << _STOPS
    table[:, characters.COMMA], table[:, characters.SYMBOL] = 1 << _COMMAS, 1 << _SYMBOLS
    return table


_TALLIES = _tallies()


@small_helper
def count_text(text: np.ndarray, at: int, end: int, counts: np.ndarray) -> float:
    """Adds to a block's counts. Returns the size in words."""
    text = text[:end]  # Its last character may be cut, and nothing has been written after it yet.
    previous, size = kind_of(min(as_int(text[at - 1]), 0xFF)), 0.0
    while at < end:
        tally, pause = 0, min(end, at + _MAX_TALLY)
        while at < pause:
            point, at = read_character(text, at)
            kind = kind_of(point)
            tally += _TALLIES[np.uintp(previous), np.uintp(kind)]
            previous = kind
        size += (tally >> _WORDS & _MAX_TALLY) + _UNSPACED_SIZE * (tally >> _UNSPACED & _MAX_TALLY)
        counts[layout.UNSPACED] += tally >> _UNSPACED & _MAX_TALLY
        counts[layout.STOPS] += tally >> _STOPS & _MAX_TALLY
        counts[layout.COMMAS] += tally >> _COMMAS & _MAX_TALLY
        counts[layout.SYMBOLS] += tally >> _SYMBOLS & _MAX_TALLY
        counts[layout.DIGITS] += tally >> _DIGITS & _MAX_TALLY
        counts[layout.CAPITALS] += tally >> _CAPITALS & _MAX_TALLY
    return size


@small_helper
def hash_words(text: np.ndarray, at: int, end: int, words: np.ndarray, count: int) -> int:
    """Adds the first words and signs of a text to the `count` words. All digits are alike."""
    text = text[:end]
    limit, word, last, previous = count + MAX_BLOCK_WORDS, 0, 0, BLANK
    while at < end:
        point, at = read_character(text, at)
        kind = kind_of(point)
        if kind < BLANK:
            if kind > characters.DIGIT or previous > characters.DIGIT:
                if count == limit:
                    break
                # With no spaces to go by, a character and the one before it make a word.
                word = last if kind == previous == characters.UNSPACED else 0
                count += 1
            word = extend_hash(word, DIGIT_ZERO if kind == characters.DIGIT else point)
            words[np.uintp(count - 1)] = word_number(word)
        last, previous = point, kind
    return count


@small_helper
def last_kind(text: np.ndarray, start: int, end: int) -> int:
    at = end - 1
    while at > start and (text[at] & 0xC0 == 0x80 or text[at] < SPACE):
        at -= 1
    kind = kind_of(read_character(text, at)[0])
    return characters.ELLIPSIS if kind == characters.STOP and text[at - 1] == text[at] else kind
