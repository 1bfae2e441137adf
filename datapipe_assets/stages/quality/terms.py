"""The terms of a text: its words, its pairs of words, the punctuation between its words, and its layout."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.kernels import NEWLINE

_GAP_BYTES = 5
_LINE_START = np.uint64(1)
_FIRST_WORDS, _LAST_WORDS, _SHORT_LINE_BYTES = 15, 25, 60
_FIRST_LINES, _LAST_LINES = 40, 20
_OPENS, _CLOSES, _IN_SHORT_LINE, _ENDS_LINE, _LINE_SHAPE, _LINE_PAIR = range(1, 7)


class Terms(NamedTuple):
    """Text `i` has the terms `hashes[offsets[i]:offsets[i + 1]]`."""

    hashes: np.ndarray  # uint32
    offsets: np.ndarray


class TermKinds(NamedTuple):
    words: Terms
    """All numbers of one length are one word."""
    pairs: Terms
    shapes: Terms
    """The marks between two words, and whether each of the two starts with a capital, a digit or Han."""
    layout: Terms
    """Words in telling places, such as the end of a line, and the lengths and last marks of lines."""


def _first_byte_shapes() -> np.ndarray:
    shapes = np.full(256, ord("é"), np.uint64)
    for first, last in [("0", "9"), ("A", "Z"), ("a", "z")]:
        shapes[ord(first) : ord(last) + 1] = ord(first)
    shapes["㐀".encode()[0] : "鿿".encode()[0] + 1] = ord("字")
    return shapes


_SHAPES = _first_byte_shapes()


def find_terms(sample: Sample) -> TermKinds:
    words, lines = sample.words, sample.lines
    singles, pairs, shapes, starts_line = _word_terms(sample.utf8.data, *words)
    layout = _layout_terms(singles, starts_line, *words[1:], lines.lengths, lines.endings, lines.offsets)
    by_word = (Terms(hashes, words.offsets) for hashes in (singles, pairs, shapes))
    return TermKinds._make([*by_word, Terms(*layout)])


@njit(cache=True, inline="always")
def _term(first: int | np.uint64, second: int | np.uint64) -> np.uint32:
    return np.uint32(mix(extend(np.uint64(first), np.uint64(second))) >> np.uint64(32))


@njit(cache=True)
def _word_terms(
    data: np.ndarray, hashes: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    singles, pairs, shapes = np.empty((3, len(hashes)), np.uint32)
    starts_line = np.empty(len(hashes), np.bool_)
    for text in range(len(offsets) - 1):
        last_word = last_shape = _LINE_START
        last_end = np.uint64(len(data))
        for index in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            start, shape, gap = np.uint64(starts[index]), _SHAPES[data[starts[index]]], np.uint64(0)
            word = mix(np.uint64(ends[index] - start) if shape == ord("0") else hashes[index])
            for at in range(last_end, start):
                gap = gap << np.uint64(8) | np.uint64(data[at])
                last_word = _LINE_START if data[at] == NEWLINE else last_word
            singles[index], pairs[index] = word >> np.uint64(32), _term(last_word, word)
            shapes[index] = _term(mix(gap << np.uint64(64 - 8 * _GAP_BYTES)), last_shape << np.uint64(16) | shape)
            starts_line[index] = last_word == _LINE_START
            last_word, last_shape, last_end = word, shape, np.uint64(ends[index])
    return singles, pairs, shapes, starts_line


@njit(cache=True)
def _layout_terms(
    singles: np.ndarray,
    starts_line: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    word_offsets: np.ndarray,
    line_lengths: np.ndarray,
    line_endings: np.ndarray,
    line_offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    terms, size = np.empty(4 * len(singles) + 2 * len(line_lengths), np.uint32), 0
    offsets = np.zeros_like(word_offsets)
    for text in range(len(offsets) - 1):
        first, end = word_offsets[text], word_offsets[text + 1]
        for index in range(first, min(first + _FIRST_WORDS, end)):
            terms[size], size = _term(singles[index], _OPENS), size + 1
        for index in range(max(end - _LAST_WORDS, first), end):
            terms[size], size = _term(singles[index], _CLOSES), size + 1
        for last in range(first, end):
            if last + 1 == end or starts_line[last + 1]:
                terms[size], size = _term(singles[last], _ENDS_LINE), size + 1
                if ends[last] - starts[first] < _SHORT_LINE_BYTES:
                    for index in range(first, last + 1):
                        terms[size], size = _term(singles[index], _IN_SHORT_LINE), size + 1
                first = last + 1
        before = np.uint32(0)
        for line in range(line_offsets[text], line_offsets[text + 1]):
            if line < line_offsets[text] + _FIRST_LINES or line >= line_offsets[text + 1] - _LAST_LINES:
                shape = _term(line_endings[line] << 8 | int(np.log2(line_lengths[line])), _LINE_SHAPE)
                terms[size], terms[size + 1] = shape, _term(before, shape + _LINE_PAIR)
                size, before = size + 2, shape
        offsets[text + 1] = size
    return terms[:size], offsets
