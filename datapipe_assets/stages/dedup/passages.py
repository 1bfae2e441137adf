"""Hashes of a text's lines and sentence runs. Only plain prose has them, so nothing else is ever removed."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import hash_runs, mix
from datapipe_assets.text.kernels import as_int, is_any, kernel, point_before
from datapipe_assets.text.lines import Lines
from datapipe_assets.text.markup.inline import has_span
from datapipe_assets.text.markup.line import BLANK, CODE, FORMULA, HAS_MARKUP, HEADING, PROSE, body_of
from datapipe_assets.text.sentences import sentence_end
from datapipe_assets.text.structure import read_structure
from datapipe_assets.text.utf8 import Utf8
from datapipe_assets.text.words import Words

RUN_SENTENCES = 3
_RUN_WORDS = 12


class Sentences(NamedTuple):
    """The sentences of text `i` are items `offsets[i]:offsets[i + 1]`. None holds a line break."""

    starts: np.ndarray
    ends: np.ndarray
    lines: np.ndarray
    offsets: np.ndarray


def hash_lines(texts: Utf8, lines: Lines, words: Words, first_words: np.ndarray) -> np.ndarray:
    """0 for a line that must stay."""
    structure, is_removable = read_structure(texts), np.zeros(len(lines.starts), np.bool_)
    _find_removable(texts.data, structure.lines, structure.offsets, is_removable)
    hashes = hash_runs(words.hashes, first_words) * is_removable
    return np.where(hashes, hashes ^ (lines.ends - lines.starts).astype(np.uint64), 0)


def find_sentences(texts: Utf8, lines: Lines, is_wanted: np.ndarray) -> Sentences:
    starts, ends, line_numbers = _split_lines(texts.data, lines.starts, lines.ends, is_wanted)
    return Sentences(starts, ends, line_numbers, np.searchsorted(line_numbers, lines.offsets))


def hash_sentence_runs(sentences: Sentences, words: Words) -> np.ndarray:
    """For each sentence, the hash of the run that it starts, or 0."""
    bounds = np.searchsorted(words.starts, np.stack([sentences.starts, sentences.ends]).astype(np.uint32))
    return _hash_sentence_runs(words.hashes, bounds[0], bounds[1], sentences.offsets)


@kernel
def _find_removable(data: np.ndarray, lines: np.ndarray, offsets: np.ndarray, is_removable: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        next_kind = BLANK
        for number in range(offsets[text + 1] - 1, offsets[text] - 1, -1):
            line = lines[number]
            if line.kind == PROSE:
                words = body_of(data, line)
                # "For example:" recurs, and what follows it makes no sense without it.
                introduces = next_kind not in (BLANK, PROSE, HEADING) and is_any(point_before(words, len(words)), ":：")
                holds_more = line.marks & HAS_MARKUP != 0 and has_span(words)
                is_removable[number] = not (introduces or holds_more or next_kind in (CODE, FORMULA))
            if line.kind != BLANK:
                next_kind = as_int(line.kind)


@njit(cache=True)
def _split_lines(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, is_wanted: np.ndarray) -> tuple:
    found, count = np.empty((3, len(data) // 2 + len(starts)), np.int64), 0
    for number in np.flatnonzero(is_wanted):
        line, at = data[starts[number] : ends[number]], 0
        while at < len(line):
            end = sentence_end(line, at)
            found[0, count], found[1, count], found[2, count] = starts[number] + at, starts[number] + end, number
            at, count = end, count + 1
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
