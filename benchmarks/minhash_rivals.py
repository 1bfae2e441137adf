"""From a table of texts to its survivors, with Daft or marin-dupekit. Runs in their own environment.

    python minhash_rivals.py daft|dupekit TEXTS.parquet

Each signs with 128 permutations, as datapipe does. Both leave the joining to the user, so scipy does it here, and
nothing is verified. It prints one JSON object.
"""

import json
import sys
import time

import daft
import dupekit
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_PERMUTATIONS, _BANDS = 128, 16


def daft_keys(path: str) -> np.ndarray:
    """On word 5-grams, as in its MinHash tutorial."""
    text = daft.col("text").normalize(remove_punct=True, lowercase=True, nfd_unicode=True, white_space=True)
    signed = daft.read_parquet(path).select(
        text.minhash(num_hashes=_PERMUTATIONS, ngram_size=5, hash_function="xxhash")
    )
    values = signed.to_arrow().column(0).combine_chunks().flatten().to_numpy().astype(np.uint64)
    multipliers = np.random.default_rng(0).integers(1 << 64, size=_PERMUTATIONS // _BANDS, dtype=np.uint64)
    return values.reshape(-1, _BANDS, len(multipliers)) @ multipliers


def dupekit_keys(path: str) -> np.ndarray:
    """On character 5-grams, which are all that it offers."""
    steps = [
        dupekit.Transformation.CleanText("text", "clean"),
        dupekit.Transformation.MinHash("clean", "signature", _PERMUTATIONS, 5, 42),
        dupekit.Transformation.MinHashLSH("signature", "keys", _BANDS),
    ]
    batches = pq.ParquetFile(path).iter_batches(columns=["text"])
    keys = [dupekit.transform(batch.cast(pa.schema({"text": pa.string()})), steps)["keys"] for batch in batches]
    return np.concatenate([each.flatten().to_numpy() for each in keys]).reshape(-1, _BANDS)


def count_clusters(keys: np.ndarray) -> int:
    firsts = []
    for band in keys.T:
        _, first, numbers = np.unique(band, return_index=True, return_inverse=True)
        firsts.append(first[numbers])
    links = np.tile(np.arange(len(keys)), _BANDS), np.concatenate(firsts)
    return int(connected_components(coo_array((np.ones(keys.size, bool), links), (len(keys), len(keys))), False)[0])


if __name__ == "__main__":
    tool, table = sys.argv[1:]
    started = time.process_time()
    survivors = count_clusters({"daft": daft_keys, "dupekit": dupekit_keys}[tool](table))
    print(json.dumps({"cpu": time.process_time() - started, "survivors": survivors}))
