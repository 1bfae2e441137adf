"""An index of band keys in the manner of LSHBloom: ten bits a key, and no record of whose key it was."""

import numpy as np
from numba import njit

from datapipe_assets.text.hashing import mix

BITS_PER_KEY, _PROBES = 10, 7


class BloomFilter:
    def __init__(self, keys: int) -> None:
        self.bits = np.zeros(keys * BITS_PER_KEY // 8 + 64, np.uint8)

    def add(self, keys: np.ndarray) -> None:
        _visit(self.bits, np.array(keys), True)

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return _visit(self.bits, np.array(keys), False)


def bands_needed(bands: int, band_size: int, threshold: float) -> int:
    """A match cannot be verified, so it takes as many shared keys as a pair at the threshold has on average."""
    return max(round(bands * threshold**band_size), 2)


@njit(cache=True)
def _visit(bits: np.ndarray, keys: np.ndarray, adding: bool) -> np.ndarray:
    held = np.ones(len(keys), np.bool_)
    for each, key in enumerate(keys):
        for probe in range(_PROBES):
            place = mix(key + np.uint64(probe)) % np.uint64(8 * len(bits))
            byte, bit = place >> np.uint64(3), np.uint8(1 << np.int64(place & np.uint64(7)))
            held[each] &= bits[byte] & bit != 0
            bits[byte] |= np.uint8(bit * adding)
    return held
