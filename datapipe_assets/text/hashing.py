"""64-bit hashes that are the same on every machine and in every run."""

import numpy as np
from numba import njit


@njit(cache=True, inline="always")
def mix(value: np.uint64) -> np.uint64:
    """Spread every bit over the whole value (SplitMix64's finaliser). No two values give the same result."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@njit(cache=True, inline="always")
def extend(sequence: np.uint64, item: np.uint64) -> np.uint64:
    """The hash of a sequence after one more hashed item. The empty sequence's hash is 0."""
    return ((sequence << np.uint64(23)) | (sequence >> np.uint64(41))) + item


@njit(cache=True)
def hash_runs(items: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One hash for each run `items[offsets[i]:offsets[i + 1]]` of hashes, such as a text's or a line's words."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for run in range(len(hashes)):
        value = np.uint64(0)
        for item in items[offsets[run] : offsets[run + 1]]:
            value = mix(value + item)
        hashes[run] = value
    return hashes
