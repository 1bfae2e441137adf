"""Hashes of a text's lines and sentence runs. Code, formulas and tables have none, so they are never removed."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import hash_runs, mix
from datapipe_assets.text.lines import Lines
from datapipe_assets.text.utf8 import Utf8, decode
from datapipe_assets.text.words import Words

RUN_SENTENCES = 3
_RUN_WORDS = 12
_NOT_PROSE = np.isin(np.arange(256), list(b"\\{}=\t"))
_ENDS, _WIDE_ENDS = tuple(b".!?"), tuple(map(ord, "。！？"))


class Sentences(NamedTuple):
    """The sentences of text `i` are items `offsets[i]:offsets[i + 1]`. None holds a line break."""

    starts: np.ndarray
    ends: np.ndarray
    lines: np.ndarray
    offsets: np.ndarray


def hash_lines(texts: Utf8, lines: Lines, words: Words, first_words: np.ndarray) -> np.ndarray:
    """0 for a line that must stay."""
    hashes = hash_runs(words.hashes, first_words) * _is_prose(texts.data, *lines, _NOT_PROSE)
    return np.where(hashes, hashes ^ (lines.ends - lines.starts).astype(np.uint64), 0)


def find_sentences(texts: Utf8, lines: Lines, is_wanted: np.ndarray) -> Sentences:
    starts, ends, line_numbers = _split_lines(texts.data, lines.starts, lines.ends, is_wanted)
    return Sentences(starts, ends, line_numbers, np.searchsorted(line_numbers, lines.offsets))


def hash_sentence_runs(sentences: Sentences, words: Words) -> np.ndarray:
    """For each sentence, the hash of the run that it starts, or 0."""
    bounds = np.searchsorted(words.starts, np.stack([sentences.starts, sentences.ends]).astype(np.uint32))
    return _hash_sentence_runs(words.hashes, bounds[0], bounds[1], sentences.offsets)


@njit(cache=True)
def _is_prose(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, not_prose: np.ndarray
) -> np.ndarray:
    is_prose = np.zeros(len(starts), np.uint64)
    for text in range(len(offsets) - 1):
        in_fence = False
        for number in range(offsets[text], offsets[text + 1]):
            line = data[starts[number] : ends[number]]
            if len(line) >= 3 and line[0] == line[1] == line[2] == ord("`"):
                in_fence = not in_fence
            elif len(line) and not in_fence and line[0] != ord(" ") and line[0] != ord("|") and line[-1] != ord(";"):
                marked = False
                for byte in line:
                    marked |= not_prose[byte]
                is_prose[number] = not marked
    return is_prose


@njit(cache=True)
def _split_lines(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, is_wanted: np.ndarray) -> tuple:
    found, count = np.empty((3, len(data) // 2 + len(starts)), np.int64), 0
    for line in np.flatnonzero(is_wanted):
        start = at = starts[line]
        while at < ends[line]:
            point, width = decode(data, at)
            at += width
            is_spaced = at < ends[line] and data[at] == ord(" ") and point in _ENDS
            if is_spaced or point in _WIDE_ENDS or at == ends[line]:
                at += is_spaced
                found[0, count], found[1, count], found[2, count] = start, at, line
                start, count = at, count + 1
    return found[0, :count], found[1, :count], found[2, :count]


@njit(cache=True)
def _hash_sentence_runs(words: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(firsts), np.uint64)
    for text in range(len(offsets) - 1):
        for first in range(offsets[text], offsets[text + 1] - RUN_SENTENCES + 1):
            value, length = np.uint64(0), 0
            for sentence in range(first, first + RUN_SENTENCES):
                length += lasts[sentence] - firsts[sentence]
                for word in words[firsts[sentence] : lasts[sentence]]:
                    value = mix(value + word)
            hashes[first] = value if length >= _RUN_WORDS else np.uint64(0)
    return hashes
