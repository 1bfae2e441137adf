"""Deduplicates generated signatures, 30% of them near copies: python -m benchmarks.dedup_scale 10000000

It calls what the assets call, with local files for the store. The last lines measure the Bloom index.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup.addresses import addresses_of, chunk_address
from datapipe_assets.stages.dedup.bloom import BloomFilter, bands_needed
from datapipe_assets.stages.dedup.clusters import find_clusters
from datapipe_assets.stages.dedup.keys import KEY, key_records
from datapipe_assets.stages.dedup.pairs import candidate_pairs, connect, distinct
from datapipe_assets.stages.dedup.spill import by_bucket, regroup

_CHUNK, _COPIES, _BUCKETS = 4_000, 1_200, 2


def signatures(chunks: int, all_alike: bool) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each chunk's last rows are copies, with a twentieth of the values changed, of rows in the chunk before it."""

    def originals(number: int) -> np.ndarray:
        return np.random.default_rng(number % chunks).integers(0, 1 << 32, (_CHUNK - _COPIES, PERMUTATIONS), np.uint32)

    for number in range(chunks):
        random = np.random.default_rng([number, 1])
        copies = originals(number - 1)[:_COPIES] + (random.random((_COPIES, PERMUTATIONS), np.float32) < 0.05)
        minhashes = np.tile(originals(0)[0], (_CHUNK, 1)) if all_alike else np.vstack([originals(number), copies])
        exact = random.integers(0, 1 << 64, _CHUNK, np.uint64)
        table = pl.DataFrame({"exact": exact, "minhash": minhashes, "simhash": exact}).with_row_index("row")
        yield chunk_address(0, number), table.with_columns(id=pl.col("exact").cast(pl.String), words=100)


def deduplicate(chunks: int, all_alike: bool, folder: Path) -> int:
    settings, runs = Dedup(), []
    keys = (
        key_records(table, addresses_of(at, table["row"].to_numpy()), settings)
        for at, table in signatures(chunks, all_alike)
    )
    for number, (records, starts) in enumerate(by_bucket(keys, _BUCKETS)):
        records.tofile(folder / f"keys-{number}")
        runs.append((folder / f"keys-{number}", starts))
    for bucket in range(_BUCKETS):
        ranges = [(path, starts[bucket + 1] - starts[bucket], starts[bucket] * KEY.itemsize) for path, starts in runs]
        batches = (np.fromfile(path, KEY, count, offset=offset) for path, count, offset in ranges)
        size = sum(count for _, count, _ in ranges) * KEY.itemsize
        pairs = distinct(map(candidate_pairs, regroup(batches, "key", size, folder)))
        pairs.sort("first", "second").write_parquet(folder / f"pairs-{bucket}")
    components = connect(lambda: (pl.read_parquet(folder / f"pairs-{bucket}") for bucket in range(_BUCKETS)))
    return int((find_clusters(signatures(chunks, all_alike), components, settings, folder)["method"] != 0).sum())


def measure_bloom_index(documents: int) -> None:
    random, minhash = np.random.default_rng(0), Dedup().minhash
    shape = (documents, minhash.bands + 1)
    index = BloomFilter(shape[0] * shape[1])
    index.add(random.integers(0, 1 << 64, shape, np.uint64).ravel())
    hits = index.holds(random.integers(0, 1 << 64, shape, np.uint64).ravel()).reshape(shape)
    wrong = (hits.sum(1) >= bands_needed(minhash.bands, minhash.band_size, minhash.threshold)).sum()
    otherwise = KEY.itemsize * shape[1] + 4 * PERMUTATIONS
    print(f"Bloom index: {index.bits.nbytes / documents:.1f} bytes a document, against {otherwise}.")
    print(f"False positives: {hits.mean():.2%} of keys, and {wrong} of {documents:,} unrelated documents.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int)
    parser.add_argument("--all-alike", action="store_true", help="make them all copies of one page")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        deduplicate(2, False, Path(folder))
        started = time.process_time()
        found = deduplicate(args.documents // _CHUNK, args.all_alike, Path(folder))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{found:,} duplicates in {args.documents:,}: {time.process_time() - started:.1f} CPU s, {peak:,.0f} MB.")
    measure_bloom_index(min(args.documents, 1_000_000))


if __name__ == "__main__":
    main()
