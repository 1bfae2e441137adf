"""Hashed features of each word, for linear models."""

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.utf8 import Utf8
from datapipe_assets.text.words import Words

FEATURES_PER_WORD = 4
BUCKETS = 1 << 20


def word_features(texts: Utf8, words: Words) -> np.ndarray:
    """A row for each word, of numbers below BUCKETS.

    They stand for the word, the pair that it ends, and its first 4 and 6 letters, which inflected forms share.
    A Han character has no letters, and has the triple that it ends and its pair with the last but one instead.
    """
    return _features(texts.data, words.hashes, words.starts, words.ends, words.offsets, np.uint64(BUCKETS - 1))


@njit(cache=True)
def _features(
    data: np.ndarray, hashes: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, mask: np.uint64
) -> np.ndarray:
    features = np.empty((len(hashes), FEATURES_PER_WORD), np.uint32)
    for text in range(len(offsets) - 1):
        last, last_but_one = np.uint64(1), np.uint64(2)
        for index in range(offsets[text], offsets[text + 1]):
            word, start = hashes[index], starts[index]
            pair = extend(last, word)
            if data[start] >= 0xE0:
                short, long = extend(mix(last_but_one), pair), extend(~last_but_one, word)
            else:
                # Always six bytes, masked afterwards, since a word's length cannot be predicted.
                letters = np.uint64(0)
                for place in range(6):
                    byte = data[np.uint64(min(start + place, len(data) - 1))]
                    letters |= np.uint64(byte | 0x20) << np.uint64(8 * place)
                letters &= np.uint64((1 << 8 * min(np.int64(ends[index]) - start, 6)) - 1)
                short, long = letters & np.uint64(0xFFFFFFFF), ~letters
            features[index, 0], features[index, 1] = mix(word) & mask, mix(pair) & mask
            features[index, 2], features[index, 3] = mix(short) & mask, mix(long) & mask
            last, last_but_one = word, last
    return features


@njit(cache=True)
def running_totals(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Item `i` is the weight of all words before word `i`. Whole numbers, so a text's sum is the same in any batch."""
    totals = np.zeros(len(features) + 1, np.int64)
    for word in range(len(features)):
        weight = 0
        for place in range(FEATURES_PER_WORD):
            weight += weights[features[word, place]]
        totals[word + 1] = totals[word] + weight
    return totals
