"""Counts over a text's tokens: their kinds, and how much of the text lies in repeated n-grams."""

from functools import cache

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.rule_profile_model import profile_of
from datapipe_assets.stages.rules.tokens import MARK, find_tokens
from datapipe_assets.text.characters import word_characters
from datapipe_assets.text.hashing import mix
from datapipe_assets.text.kernels import as_int, helper, peek
from datapipe_assets.text.utf8 import Utf8, as_utf8
from datapipe_assets.text.words import Words, find_words, hash_ascii, scan_words

_WINDOW_BYTES = 1 << 20
"""A longer text is counted in pieces, so that memory does not grow with it."""
_LONGEST_TOP, _LONGEST = 4, 10
_KINDS = ("tokens", "words", "word_length", "alphabetic_tokens", "letters", "stop_words", "repeated_5grams")
_COUNTS = np.dtype([*((name, np.int64) for name in _KINDS), ("ngram_lengths", np.int64, _LONGEST + 1)])


def count_tokens(texts: Utf8, languages: pl.Series, is_segmented: np.ndarray) -> pl.DataFrame:
    present = languages.unique().sort()
    lists = [_stop_words(language) for language in present]
    stop_words = np.concatenate([np.empty(0, np.uint64), *lists])
    list_offsets = np.cumsum([0, *map(len, lists)])
    own = present.search_sorted(languages).to_numpy().astype(np.int64)
    counts = np.zeros(len(languages), _COUNTS)
    _count(*texts, word_characters(), is_segmented, stop_words, list_offsets[own], list_offsets[own + 1], counts)
    ngrams = {f"ngram_length_{n}": counts["ngram_lengths"][:, n] for n in range(2, _LONGEST + 1)}
    return pl.DataFrame({name: counts[name] for name in _KINDS} | ngrams)


@cache
def _stop_words(language: str) -> np.ndarray:
    return find_words(as_utf8(pl.Series([profile_of(language).stop_words]))).hashes


@njit(cache=True)
def _count(
    data: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    is_segmented: np.ndarray,
    stop_words: np.ndarray,
    first_stop_words: np.ndarray,
    last_stop_words: np.ndarray,
    counts: np.ndarray,
) -> None:
    # One text after another uses the same buffers, which so stay in the processor's cache.
    room = min(len(data), _WINDOW_BYTES) + 8
    word_hashes, starts, ends = np.empty(room, np.uint64), np.empty(room, np.uint32), np.empty(room, np.uint32)
    hashes, lengths, letters = np.empty(room, np.uint64), np.empty(room, np.int32), np.empty(room, np.int32)
    grams, numbers, slots = np.empty(room, np.uint64), np.empty((3, room), np.uint32), np.empty(8 * room, np.uint32)
    ascii_hashes = hash_ascii(table)
    for text in range(len(counts)):
        rest = data[offsets[text] : offsets[text + 1]]
        while len(rest):
            size = min(len(rest), _WINDOW_BYTES)
            while peek(rest, size) >> 6 == 2:
                size += 1
            piece, rest = rest[:size], rest[size:]
            found = scan_words(piece, 0, size, table, ascii_hashes, word_hashes, starts, ends, 0)
            words = Words(word_hashes[:found], starts, ends, offsets)
            found = find_tokens(piece, words, is_segmented[text], hashes, lengths, letters)
            own_stop_words = stop_words[first_stop_words[text] : last_stop_words[text]]
            _count_kinds(hashes[:found], lengths, letters, own_stop_words, counts[text])
            _count_repeats(hashes[:found], lengths, grams, numbers[0], numbers[1], numbers[2], slots, counts[text])


@helper
def _count_kinds(
    hashes: np.ndarray, lengths: np.ndarray, letters: np.ndarray, stop_words: np.ndarray, counts: np.void
) -> None:
    words = word_length = alphabetic = letter_count = stops = 0
    for token in range(len(hashes)):
        words += letters[token] != MARK
        word_length += lengths[token] * (letters[token] != MARK)
        alphabetic += letters[token] > 0
        letter_count += max(letters[token], 0)
    for stop_word in stop_words:
        occurs = False
        for token in range(len(hashes)):
            occurs |= hashes[token] == stop_word
        stops += occurs
    counts["tokens"] += len(hashes)
    counts["words"] += words
    counts["word_length"] += word_length
    counts["alphabetic_tokens"] += alphabetic
    counts["letters"] += letter_count
    counts["stop_words"] = max(counts["stop_words"], stops)


@helper
def _count_repeats(
    tokens: np.ndarray,
    lengths: np.ndarray,
    grams: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
    times: np.ndarray,
    slots: np.ndarray,
    counts: np.void,
) -> None:
    """Up to 4-grams, the characters in the commonest one; beyond, those in any that occurred before."""
    left = len(tokens)
    for each in range(left):
        places[each], grams[each] = each, tokens[each]
    # An n-gram can repeat only where the shorter one does, so each round leaves fewer places to look at.
    for n in range(2, _LONGEST + 1):
        if left and places[left - 1] + n > len(tokens):
            left -= 1
        if left < 2:
            break
        for each in range(left):
            grams[each] = grams[each] * np.uint64(0x9E3779B97F4A7C15) + tokens[places[each] + np.uint64(n - 1)]
        _first_occurrences(grams[:left], slots, firsts, times)
        if n <= _LONGEST_TOP:
            counts["ngram_lengths"][n] += _length_of_commonest(n, lengths, places, times[:left])
        else:
            counts["ngram_lengths"][n] += _length_of_repeats(n, lengths, places, firsts[:left], slots)
        repeated = 0
        for each in range(left):
            counts["repeated_5grams"] += n == 5 and firsts[each] != each
            places[np.uintp(repeated)], grams[np.uintp(repeated)] = places[each], grams[each]
            repeated += times[firsts[each]] > 1
        left = repeated


@helper
def _first_occurrences(values: np.ndarray, slots: np.ndarray, firsts: np.ndarray, times: np.ndarray) -> None:
    """For each value, where it first occurs; and at those places, how often it does."""
    size = 16
    while size < 4 * len(values):
        size *= 2
    slots[:size], times[: len(values)] = len(values), 0
    mask = np.uint64(size - 1)
    for each in range(len(values)):
        slot = mix(values[each]) & mask
        first = min(slots[slot], np.uint32(each))  # An empty slot holds a number above all places.
        while values[first] != values[each]:
            slot = (slot + np.uint64(1)) & mask
            first = min(slots[slot], np.uint32(each))
        slots[slot] = firsts[each] = first
        times[first] += 1


@helper
def _length_of_commonest(n: int, lengths: np.ndarray, places: np.ndarray, times: np.ndarray) -> int:
    top = most = 0
    for each in range(len(times)):
        if times[each] > most:
            top, most = as_int(places[each]), as_int(times[each])
    return most * (lengths[top : top + n].sum() + n - 1) if most > 1 else 0


@helper
def _length_of_repeats(n: int, lengths: np.ndarray, places: np.ndarray, firsts: np.ndarray, seen: np.ndarray) -> int:
    """No token counts twice."""
    seen[: len(firsts)] = 0
    length = free_from = 0
    for each in range(len(firsts)):
        place = as_int(places[each])
        if place >= free_from:
            if seen[firsts[each]]:
                length, free_from = length + lengths[place : place + n].sum(), place + n
            seen[firsts[each]] = 1
    return length
