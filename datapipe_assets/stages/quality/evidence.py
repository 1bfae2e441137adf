"""Counts the terms that a content model knows, and adds up their weights."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.stages.quality.terms import TermKinds

DAMPING = 30
"""Added to the squared length of a text's vector, so that a few words give only weak evidence."""
_OPENING_TERMS, _OPENING_COUNT = 24, 3
"""A title says more than other words do, so each of its terms counts several times."""
_FREQUENCIES = (1 + np.log(np.arange(256).clip(1))).astype(np.float32)
_FAMILIAR = 7
"""The rarity under which a term starts to count as familiar."""
_BUCKET_BITS, _BUCKET_TERMS = 18, 4


class TermCounts(NamedTuple):
    """Text `i` has the known terms `rows[offsets[i]:offsets[i + 1]]`, each of them once."""

    rows: np.ndarray
    frequencies: np.ndarray
    """1 and the logarithm of the count."""
    offsets: np.ndarray
    totals: np.ndarray
    """How many terms each text has, known or not."""


def count_terms(kinds: TermKinds, vocabulary: np.ndarray) -> list[TermCounts]:
    """For each kind of term, by their places in `vocabulary`, which is sorted."""
    padded, starts = np.pad(vocabulary, (0, _BUCKET_TERMS)), _bucket_starts(vocabulary)
    return [
        TermCounts(*_count(_look_up(hashes, padded, starts), offsets, len(vocabulary))) for hashes, offsets in kinds
    ]


def evidence_of(counts: list[TermCounts], weights: np.ndarray, steps: np.ndarray, rarities: np.ndarray) -> np.ndarray:
    """For each text, what the linear models make of its TF-IDF vectors: one of unit length for each kind of term."""
    evidence = np.zeros((len(counts[0].totals), weights.shape[1]), np.float32)
    for rows, frequencies, offsets, _ in counts:
        _add_evidence(rows, frequencies, offsets, weights, steps, rarities, evidence)
    return evidence


def usage_of(counts: list[TermCounts], rarities: np.ndarray) -> np.ndarray:
    """For each kind of term, how familiar a text's terms are, how many of the rare ones recur, and how often.

    An article returns to its subject, a list of headlines does not, and keyword stuffing does little else.
    """
    return np.hstack([_usage(*each, rarities) for each in counts])


@njit(cache=True)
def _bucket_starts(vocabulary: np.ndarray) -> np.ndarray:
    """For each value of a hash's top bits, how many terms lie below it."""
    starts = np.zeros((1 << _BUCKET_BITS) + 1, np.uint32)
    for term in vocabulary:
        starts[(term >> (32 - _BUCKET_BITS)) + 1] += 1
    for bucket in range(1 << _BUCKET_BITS):
        starts[bucket + 1] += starts[bucket]
    return starts


@njit(cache=True)
def _look_up(terms: np.ndarray, padded: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each term's row, or the row after the last. The few terms that overflow a bucket are never found."""
    rows, unknown = np.empty(len(terms), np.uint32), starts[-1]
    for index, term in enumerate(terms):
        row = np.uint64(starts[np.uint64(term >> (32 - _BUCKET_BITS))])
        start, is_found = row, padded[row] == term
        for place in range(1, _BUCKET_TERMS):  # Without a branch, since nothing predicts a hit.
            is_here = padded[start + np.uint64(place)] == term
            row, is_found = row + np.uint64(place * is_here), is_found | is_here
        rows[index] = min(np.uint32(row) | np.uint32(np.int64(is_found) - 1), unknown)
    return rows


@njit(cache=True)
def _count(found: np.ndarray, text_offsets: np.ndarray, unknown: int) -> tuple[np.ndarray, ...]:
    rows, frequencies = np.empty(len(found) + 1, np.uint32), np.empty(len(found), np.float32)
    offsets, counts = np.zeros_like(text_offsets), np.zeros(unknown + 1, np.uint8)
    counts[unknown], size = 1, np.uint64(0)  # as if seen before, so that it is never listed
    for text in range(len(offsets) - 1):
        for place, row in enumerate(found[text_offsets[text] : text_offsets[text + 1]]):
            rows[size] = row
            size += np.uint64(counts[row] == 0)
            counts[row] = min(counts[row] + (_OPENING_COUNT if place < _OPENING_TERMS else 1), 255)
        offsets[text + 1] = size
        for index in range(np.uint64(offsets[text]), size):
            frequencies[index], counts[rows[index]] = _FREQUENCIES[counts[rows[index]]], 0
    return rows[:size], frequencies[:size], offsets, text_offsets[1:] - text_offsets[:-1]


@njit(cache=True)
def _add_evidence(
    rows: np.ndarray,
    frequencies: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    rarities: np.ndarray,
    evidence: np.ndarray,
) -> None:
    sums = np.empty(weights.shape[1], np.float32)
    for text in range(len(evidence)):
        sums[:], squared_length = 0, np.float32(DAMPING)
        for index in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            row = rows[index]
            factor, value = frequencies[index] * steps[row], frequencies[index] * rarities[row]
            squared_length += value * value
            for column in range(len(sums)):
                sums[column] += factor * np.float32(weights[row, column])
        for column in range(len(sums)):
            evidence[text, column] += sums[column] / np.sqrt(squared_length)


@njit(cache=True)
def _usage(
    rows: np.ndarray, frequencies: np.ndarray, offsets: np.ndarray, totals: np.ndarray, rarities: np.ndarray
) -> np.ndarray:
    usage = np.empty((len(totals), 3), np.float32)
    for text in range(len(usage)):
        familiar = once = recurring = repeated = 0.0
        for index in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            rarity, frequency = rarities[rows[index]], frequencies[index]
            familiar += max(_FAMILIAR - rarity, 0)
            once += rarity * rarity
            recurring += rarity * rarity * (frequency > 1)
            repeated += rarity * rarity * frequency * frequency
        usage[text] = familiar / (totals[text] + 10), recurring / (once + DAMPING), repeated / (once + DAMPING)
    return usage
