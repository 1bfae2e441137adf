"""MinHash and SimHash of each text's word 5-grams."""

import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numba import njit

from datapipe_assets.recipe.dedup import PERMUTATIONS
from datapipe_assets.text.ngrams import Ngrams

SHINGLE_WORDS = 5
SCHEME = "affine32"


@cache
def permutations() -> np.ndarray:
    """The multipliers and increments that datasketch's MinHash uses."""
    # Importing datasketch takes half a second, so what it gives is kept beside the compiled kernels.
    kept = Path(_sketch.stats.cache_path, f"permutations-datasketch-{version('datasketch')}.npy")
    if not kept.exists():
        from datasketch import MinHash

        with tempfile.NamedTemporaryFile(dir=kept.parent, delete=False) as file:
            np.save(file, MinHash(PERMUTATIONS, scheme=SCHEME).permutations)
        Path(file.name).chmod(0o644)
        Path(file.name).replace(kept)
    return np.load(kept)


def sketch(shingles: Ngrams, exact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A text too short for a shingle has its exact hash as its only one, so that it resembles only its copies."""
    return _sketch(shingles.hashes, shingles.offsets, exact, *permutations())


@njit(cache=True)
def _sketch(
    shingles: np.ndarray, offsets: np.ndarray, exact: np.ndarray, multipliers: np.ndarray, increments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    minhashes, simhashes = np.empty((len(exact), PERMUTATIONS), np.uint32), np.zeros(len(exact), np.uint64)
    lowest, votes, bits = np.empty(PERMUTATIONS, np.uint32), np.empty(64, np.uint32), np.arange(32, dtype=np.uint32)
    for text in range(len(exact)):
        own = (
            shingles[offsets[text] : offsets[text + 1]] if offsets[text] < offsets[text + 1] else exact[text : text + 1]
        )
        lowest[:], votes[:] = 0xFFFFFFFF, 0
        for shingle in own:
            low, high = np.uint32(shingle), np.uint32(shingle >> np.uint64(32))
            for each in range(len(lowest)):
                lowest[each] = min(lowest[each], np.uint32(multipliers[each] * low + increments[each]))
            for bit in range(32):
                votes[bit] += np.uint32(low >> bits[bit]) & np.uint32(1)
                votes[bit + 32] += np.uint32(high >> bits[bit]) & np.uint32(1)
        for each in range(PERMUTATIONS):
            minhashes[text, each] = lowest[each]
        for bit in range(64):
            simhashes[text] |= np.uint64(2 * votes[bit] > len(own)) << np.uint64(bit)
    return minhashes, simhashes
