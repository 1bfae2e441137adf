"""Hashes of runs of consecutive words."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.words import Words


class Ngrams(NamedTuple):
    """The n-grams of text `i` are `hashes[offsets[i]:offsets[i + 1]]`; the k-th starts at the text's k-th word."""

    hashes: np.ndarray  # uint64
    offsets: np.ndarray  # int64


def hash_ngrams(words: Words, n: int) -> Ngrams:
    """A text of fewer than `n` words has none."""
    offsets = np.zeros_like(words.offsets)
    np.cumsum(np.maximum(np.diff(words.offsets) - n + 1, 0), out=offsets[1:])
    return Ngrams(_hash_windows(words.hashes, words.offsets, offsets, n), offsets)


@njit(cache=True)
def _hash_windows(words: np.ndarray, word_offsets: np.ndarray, offsets: np.ndarray, n: int) -> np.ndarray:
    hashes = np.zeros(offsets[-1], np.uint64)
    for text in range(len(offsets) - 1):
        grams = hashes[offsets[text] : offsets[text + 1]]
        for position in range(n):
            shifted = words[word_offsets[text] + position :]
            for gram in range(len(grams)):
                grams[gram] = extend(grams[gram], shifted[gram])
        for gram in range(len(grams)):
            grams[gram] = mix(grams[gram])
    return hashes
