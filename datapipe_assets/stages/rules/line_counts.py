"""Counts over a text's lines and paragraphs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.text.hashing import mix
from datapipe_assets.text.kernels import count_characters, eight_bytes, has, helper, kernel, point_before, small_helper
from datapipe_assets.text.markup.line import BLANK, CODE, FORMULA, LIST_ITEM, PROSE, QUOTE, TABLE_ROW, VERSE, body_of
from datapipe_assets.text.sentences import ends_a_sentence, is_closing_mark, sentence_end
from datapipe_assets.text.structure import Structure

_SHORT_LINE, _PARAGRAPH = 30, 120
_NAMES = (
    "lines blank_lines duplicate_lines duplicate_line_length bullet_lines ellipsis_lines paragraphs"
    " duplicate_paragraphs duplicate_paragraph_length sentences lines_left punctuated_lines"
    " sentence_lines short_lines length_left duplicate_length_left"
)
_COUNTS = np.dtype([(name, np.int64) for name in _NAMES.split()])


class LineCounts(NamedTuple):
    counts: pl.DataFrame
    is_refrain: np.ndarray
    """For each line, whether it is verse that occurred before."""


def count_lines(structure: Structure, is_hidden: np.ndarray, is_cut: np.ndarray) -> LineCounts:
    """Hidden lines count for nothing. Cut lines count for Gopher's rules, which come before C4's line filter.

    Code, formulas, tables and verse count as lines, but never as repeats. The counts from `lines_left` on are of
    running text alone, since headings and items are short and unpunctuated by design. Punctuated lines end
    in a stop, as FineWeb asks; sentence lines may end in a quotation mark, or be a paragraph that breaks off.
    """
    counts, is_refrain = np.zeros(len(structure.offsets) - 1, _COUNTS), np.zeros(len(is_hidden), np.bool_)
    seen = np.empty(8 * np.diff(structure.offsets).max(initial=1), np.uint64)
    _count(structure.texts.data, structure.lines, structure.offsets, is_hidden, is_cut, seen, counts, is_refrain)
    return LineCounts(pl.DataFrame(counts), is_refrain)


@kernel
def _count(
    data: np.ndarray,
    lines: np.ndarray,
    offsets: np.ndarray,
    is_hidden: np.ndarray,
    is_cut: np.ndarray,
    room: np.ndarray,
    all_counts: np.ndarray,
    is_refrain: np.ndarray,
) -> None:
    for text in range(len(all_counts)):
        counts, size = all_counts[text], 4
        while size < 4 * (offsets[text + 1] - offsets[text]):
            size *= 2
        seen = room[:size]
        seen[:] = 0
        paragraph, paragraph_length = np.uint64(0), 0
        for number in range(offsets[text], offsets[text + 1]):
            kind = lines[number].kind
            if is_hidden[number]:
                continue
            if kind == BLANK:
                counts.blank_lines += 1
                _count_paragraph(counts, seen, paragraph, paragraph_length)
                paragraph, paragraph_length = np.uint64(0), 0
                continue
            counts.lines += 1
            words = body_of(data, lines[number])
            if kind in (CODE, FORMULA, TABLE_ROW) or not len(words):
                continue
            key, length = _hash_bytes(words), count_characters(words)
            is_repeat = _was_seen(seen, key)
            if kind == VERSE:
                is_refrain[number] = is_repeat
                counts.sentences += 1
                continue
            paragraph, paragraph_length = mix(paragraph + key), paragraph_length + length + 1
            counts.duplicate_lines += is_repeat
            counts.duplicate_line_length += is_repeat * length
            counts.bullet_lines += kind == LIST_ITEM or has(words, 0, "-") or has(words, 0, "•")
            counts.ellipsis_lines += len(words) >= 3 and _ends_in_ellipsis(words)
            if is_cut[number]:
                continue
            sentences = _count_sentences(words)
            counts.sentences += sentences
            if kind in (PROSE, QUOTE):
                counts.lines_left += 1
                is_punctuated = ends_a_sentence(words)
                counts.punctuated_lines += is_punctuated and not is_closing_mark(point_before(words, len(words)))
                counts.sentence_lines += is_punctuated or (length >= _PARAGRAPH and sentences > 1)
                counts.short_lines += length <= _SHORT_LINE
                counts.length_left += length
                counts.duplicate_length_left += is_repeat * length
        _count_paragraph(counts, seen, paragraph, paragraph_length)


@small_helper
def _count_paragraph(counts: np.void, seen: np.ndarray, key: np.uint64, length: int) -> None:
    if length:
        is_repeat = _was_seen(seen, key)
        counts["paragraphs"] += 1
        counts["duplicate_paragraphs"] += is_repeat
        counts["duplicate_paragraph_length"] += is_repeat * (length - 1)


@small_helper
def _ends_in_ellipsis(words: np.ndarray) -> bool:
    return has(words, len(words) - 3, "...") or has(words, len(words) - 3, "…")


@helper
def _count_sentences(words: np.ndarray) -> int:
    at = count = 0
    while at < len(words):
        at, count = sentence_end(words, at), count + 1
    return count


@small_helper
def _hash_bytes(words: np.ndarray) -> np.uint64:
    value = np.uint64(len(words))
    for at in range(0, len(words) - 8, 8):
        value = (value ^ value >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + eight_bytes(words, at)
    return mix(mix(value) + eight_bytes(words, max(len(words) - 8, 0)))


@small_helper
def _was_seen(seen: np.ndarray, key: np.uint64) -> bool:
    """Adds the key to a hash set whose size is a power of two."""
    key, mask = key | np.uint64(1), np.uint64(len(seen) - 1)
    slot = key >> np.uint64(32) & mask
    while seen[slot] and seen[slot] != key:
        slot = (slot + np.uint64(1)) & mask
    was_seen, seen[slot] = seen[slot] == key, key
    return was_seen
