"""A global shuffle beyond memory. Every copy of a document gets a random key, and a shard is one range of keys."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.stages.mix.draws import redraw, uniform
from datapipe_assets.text.batches import bounded_batches

BATCH_BYTES, _BLOCK_BYTES = 16_000_000, 500_000
_MOST_SHARDS = 32_000
"""Megatron blends fewer than 32,767 prefixes."""


class ShardLayout:
    """Numbers the shards through all splits."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = {split: counts[split] for split in SPLITS}
        self._firsts = dict(zip(SPLITS, np.cumsum([0, *self.counts.values()]).tolist(), strict=False))

    @classmethod
    def for_tokens(cls, tokens: Mapping[str, float], shard_tokens: int) -> "ShardLayout":
        return cls({split: min(-(-int(tokens.get(split, 0)) // shard_tokens), _MOST_SHARDS) for split in SPLITS})

    def name(self, shard: int) -> tuple[str, int]:
        """The shard's split, and its number within that."""
        split = next(split for split in reversed(SPLITS) if self._firsts[split] <= shard)
        return split, shard - self._firsts[split]

    def place(self, documents: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The first copies, the second copies and so on, each with its `copy`, `key` and `shard`."""
        copy = 0
        while (documents := documents.filter(pl.col("copies") > copy)).height:
            keys = redraw(documents["draw"].to_numpy(), copy)
            first, count = (documents["split"].replace_strict(each).to_numpy() for each in (self._firsts, self.counts))
            shards = first + (uniform(keys) * count).astype(np.int64)
            yield documents.with_columns(copy=pl.lit(copy, pl.UInt32), key=keys, shard=shards)
            copy += 1


def batches(frames: Iterable[pl.DataFrame], buckets: int = 1) -> Iterator[pl.DataFrame]:
    """Joins small frames into ones of about `BATCH_BYTES`, or more if a bucket's block would be too small to fetch."""
    size = max(BATCH_BYTES, (buckets - 1) * _BLOCK_BYTES)
    return map(pl.concat, bounded_batches(frames, pl.DataFrame.estimated_size, sys.maxsize, size))


def write_run(batch: pl.DataFrame, buckets: int, path: Path) -> list[tuple[int, int, int]]:
    """Writes a block for each bucket that will pack some of the batch. Returns each block's bucket, start and end."""
    blocks = []
    with path.open("wb") as run:
        by_bucket = batch.with_columns(bucket=pl.col("shard") % buckets)
        for (bucket,), block in sorted(by_bucket.partition_by("bucket", as_dict=True, include_key=False).items()):
            start = run.tell()
            run.write(_serialise(block))
            blocks.append((bucket, start, run.tell()))
    return blocks


def gather_shards(blocks: Iterable[bytes], folder: Path) -> Iterator[tuple[int, pl.DataFrame]]:
    """Sorts one bucket's blocks into shards on disk, then gives each shard's number and its documents in order."""
    pieces: dict[int, list[Path]] = {}
    for number, batch in enumerate(batches(map(pl.read_parquet, blocks))):
        for (shard,), piece in batch.partition_by("shard", as_dict=True).items():
            pieces.setdefault(shard, []).append(folder / f"{shard}-{number}.parquet")
            pieces[shard][-1].write_bytes(_serialise(piece))
    for shard, paths in sorted(pieces.items()):
        yield shard, pl.concat(pl.read_parquet(path.read_bytes()) for path in paths).sort("key", "chunk", "row")
        for path in paths:
            path.unlink()


def _serialise(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    return buffer.getvalue()
