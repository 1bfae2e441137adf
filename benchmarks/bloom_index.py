"""The size and the errors of `dedup.index = "bloom"`, on a million documents: python -m benchmarks.bloom_index"""

import numpy as np

from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup.bloom import BloomFilter, bands_needed
from datapipe_assets.stages.dedup.keys import KEY

_DOCUMENTS = 1_000_000


def main() -> None:
    random, minhash = np.random.default_rng(0), Dedup().minhash
    shape = (_DOCUMENTS, minhash.bands + 1)
    index = BloomFilter(shape[0] * shape[1])
    index.add(random.integers(0, 1 << 64, shape, np.uint64).ravel())
    hits = index.holds(random.integers(0, 1 << 64, shape, np.uint64).ravel()).reshape(shape)
    wrong = (hits.sum(1) >= bands_needed(minhash.bands, minhash.band_size, minhash.threshold)).sum()
    otherwise = KEY.itemsize * shape[1] + 4 * PERMUTATIONS
    print(f"Bloom index: {index.bits.nbytes / _DOCUMENTS:.1f} bytes a document, against {otherwise}.")
    print(f"False positives: {hits.mean():.2%} of keys, and {wrong} of {_DOCUMENTS:,} unrelated documents.")


if __name__ == "__main__":
    main()
