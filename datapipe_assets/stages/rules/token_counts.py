"""Counts over a text's tokens: their kinds, and how much of the text lies in repeated n-grams."""

from functools import cache

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.stages.rules.tokens import Tokens
from datapipe_assets.text.hashing import mix
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words

_STOP_WORDS = {"en": "the be to of and that have with", "zh": "的年在月是和日了於為有被人中为他與後也而由"}
_LONGEST_TOP, _LONGEST = 4, 10
_KINDS = ("tokens", "words", "word_length", "alphabetic_tokens", "letters", "stop_words")
_REPEATS = ("repeated_5grams", *(f"ngram_length_{n}" for n in range(2, _LONGEST + 1)))


def count_tokens(tokens: Tokens, languages: pl.Series) -> pl.DataFrame:
    lists = languages.replace_strict(list(_STOP_WORDS), range(len(_STOP_WORDS)), default=-1, return_dtype=pl.Int64)
    stop_words = _stop_words()
    kinds = _count_kinds(*tokens, lists.fill_null(-1).to_numpy(writable=True), *stop_words)
    repeats = _count_repeats(tokens.hashes, tokens.lengths, tokens.offsets)
    return pl.DataFrame(np.hstack([kinds, repeats]), [*_KINDS, *_REPEATS], orient="row")


@cache
def _stop_words() -> tuple[np.ndarray, np.ndarray]:
    words = find_words(as_utf8(pl.Series(list(_STOP_WORDS.values()))))
    return words.hashes, words.offsets


@njit(cache=True)
def _count_kinds(
    hashes: np.ndarray,
    _starts: np.ndarray,
    lengths: np.ndarray,
    letters: np.ndarray,
    offsets: np.ndarray,
    lists: np.ndarray,
    stop_words: np.ndarray,
    list_offsets: np.ndarray,
) -> np.ndarray:
    counts = np.zeros((len(lists), len(_KINDS)), np.int64)
    for text in range(len(lists)):
        first, last = offsets[text], offsets[text + 1]
        words = word_length = alphabetic = letter_count = stops = 0
        for token in range(np.uint64(first), np.uint64(last)):
            words += letters[token] >= 0
            word_length += lengths[token] * (letters[token] >= 0)
            alphabetic += letters[token] > 0
            letter_count += max(letters[token], 0)
        if lists[text] >= 0:
            for stop_word in stop_words[list_offsets[lists[text]] : list_offsets[lists[text] + 1]]:
                for value in hashes[first:last]:
                    if value == stop_word:
                        stops += 1
                        break
        for column, value in enumerate((last - first, words, word_length, alphabetic, letter_count, stops)):
            counts[text, column] = value
    return counts


@njit(cache=True)
def _count_repeats(hashes: np.ndarray, lengths: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Up to 4-grams, the characters in the commonest one; beyond, those in any that occurred before."""
    counts = np.zeros((len(offsets) - 1, len(_REPEATS)), np.int64)
    for text in range(len(counts)):
        tokens, sizes = hashes[offsets[text] : offsets[text + 1]], lengths[offsets[text] : offsets[text + 1]]
        # An n-gram can repeat only where the shorter one does, so each round leaves fewer places to look at.
        places, grams, left = np.arange(len(tokens)), tokens.copy(), len(tokens)
        for n in range(2, _LONGEST + 1):
            if left and places[left - 1] + n > len(tokens):
                left -= 1
            for each in range(left):
                grams[each] = mix(grams[each]) + tokens[places[each] + n - 1]
            firsts, times = _first_occurrences(grams[:left])
            if left and n <= _LONGEST_TOP:
                top = times.argmax()
                length = sizes[places[top] : places[top] + n].sum() + n - 1
                counts[text, n - 1] = times[top] * length * (times[top] > 1)
            seen, free_from, repeated = np.zeros(left, np.bool_), 0, 0
            for each in range(left):
                first, place = firsts[each], places[each]
                if n == 5:
                    counts[text, 0] += first != each
                if n > _LONGEST_TOP and place >= free_from:
                    if seen[first]:
                        counts[text, n - 1] += sizes[place : place + n].sum()
                        free_from = place + n
                    seen[first] = True
                places[repeated], grams[repeated] = place, grams[each]
                repeated += times[first] > 1
            left = repeated
    return counts


@njit(cache=True)
def _first_occurrences(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each value, where it first occurs; and at those places, how often it does."""
    size = 16
    while size < 4 * len(values):
        size *= 2
    table, mask = np.zeros(size, np.uint32), np.uint64(size - 1)
    firsts, times = np.empty(len(values), np.uint32), np.zeros(len(values), np.int32)
    for each in range(len(values)):
        slot = (values[each] >> np.uint64(20)) & mask
        while table[slot] and values[table[slot] - np.uint32(1)] != values[each]:
            slot = (slot + np.uint64(1)) & mask
        if not table[slot]:
            table[slot] = each + 1
        firsts[each] = table[slot] - 1
        times[firsts[each]] += 1
    return firsts, times
