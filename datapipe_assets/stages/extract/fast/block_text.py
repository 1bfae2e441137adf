"""Adds a run of text to the open block: collapses its white space, counts what it holds and hashes its first words."""

import numpy as np

from datapipe_assets.stages.extract.fast import characters, layout
from datapipe_assets.stages.extract.fast.attributes import PREFORMATTED, word_number
from datapipe_assets.stages.extract.fast.characters import put_character, read_character
from datapipe_assets.stages.extract.fast.cursor import DIGIT_ZERO, LT, NEWLINE, SPACE, TAB, extend_hash, helper, peek

MAX_BLOCK_WORDS = 16
PAIR_SLOTS = 1 << 13
_UNSPACED_SIZE = 0.6

PEN = np.dtype([(name, np.int64) for name in ("size", "start", "gap", "words", "first_word", "last", "kind")])
"""The state of writing: the text's size, the open block's start, the white space owed before the next character,
the number of words hashed in all and before this block, and the last character with its kind."""


@helper
def add_text(
    tree: np.ndarray, at: int, flags: int, pen: np.void, text: np.ndarray, words: np.ndarray, counts: np.ndarray
) -> tuple[int, float]:
    """Reads up to the next tag. Returns where that is, and how many words were added."""
    size, start, gap, last, last_kind = pen["size"], pen["start"], pen["gap"], pen["last"], pen["kind"]
    spaced = unspaced = stops = commas = digits = capitals = symbols = word = 0
    word_count, word_limit, previous = pen["words"], pen["first_word"] + MAX_BLOCK_WORDS, characters.BLANK
    while peek(tree, at) != LT and at < len(tree):
        point, kind, at = read_character(tree, at)
        if kind >= characters.BLANK:
            if point == characters.NO_BREAK_SPACE and 0x80 <= last < 0x100 and not gap and size > start:
                size = put_character(text, size, point)  # Perhaps a byte of mojibake, which the cleaning mends.
            elif kind == characters.BLANK and flags & PREFORMATTED:
                size = add_verbatim_space(text, start, size, point)
            elif kind == characters.BLANK:
                gap = gap or SPACE
            last, previous = point, characters.BLANK
            continue
        if gap and size > start:
            text[np.uintp(size)] = gap
            size += 1
        size = put_character(text, size, point)
        starts_word = kind <= characters.DIGIT < previous
        spaced += starts_word
        unspaced += kind == characters.UNSPACED
        stops += kind == characters.STOP
        commas += kind == characters.COMMA
        symbols += kind == characters.SYMBOL
        digits += starts_word & (kind == characters.DIGIT)
        capitals += starts_word & (kind == characters.CAPITAL)
        if word_count < word_limit:
            if starts_word or kind > characters.DIGIT or not word:
                # With no spaces to go by, a character and the one before it make a word.
                word = last if kind == previous == characters.UNSPACED else 0
                word_count += 1
            word = extend_hash(word, DIGIT_ZERO if kind == characters.DIGIT else point)
            words[np.uintp(word_count - 1)] = word_number(word)
        last_kind = characters.ELLIPSIS if kind == previous == characters.STOP else kind
        gap, last, previous = 0, point, kind
    pen["size"], pen["gap"], pen["words"], pen["last"], pen["kind"] = size, gap, word_count, last, last_kind
    counts[layout.STOPS] += stops
    counts[layout.COMMAS] += commas
    counts[layout.DIGITS] += digits
    counts[layout.CAPITALS] += capitals
    counts[layout.SYMBOLS] += symbols
    return at, spaced + _UNSPACED_SIZE * unspaced


@helper
def add_verbatim_space(text: np.ndarray, start: int, size: int, point: int) -> int:
    """Indentation stays. Spaces at a line's end and runs of blank lines do not."""
    if point == NEWLINE:
        while size > start and (text[size - 1] == SPACE or text[size - 1] == TAB):
            size -= 1
        if size == start or (size - start > 1 and text[size - 1] == text[size - 2] == NEWLINE):
            return size
    text[size] = point if point in (NEWLINE, TAB) else SPACE
    return size + 1


@helper
def pair_slot(words: np.ndarray, at: int) -> int:
    """Where a word and the next one are noted, to see whether a block repeats the page's title or description."""
    return (words[at] * 31 + words[at + 1]) & (PAIR_SLOTS - 1)
