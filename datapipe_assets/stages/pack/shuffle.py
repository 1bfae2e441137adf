"""A global shuffle beyond memory. Every copy of a document gets a random key, and a shard is one range of keys."""

import io
import os
import shutil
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
_USUAL_TOKENS, _USUAL_MOST_SHARDS = 100_000_000, 256
"""Each prefix costs Megatron file descriptors, memory maps and time to build its blend."""


class ShardLayout:
    """Numbers the shards through all splits."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = {split: counts[split] for split in SPLITS}
        self._firsts = dict(zip(SPLITS, np.cumsum([0, *self.counts.values()]).tolist(), strict=False))

    @classmethod
    def for_tokens(cls, tokens: Mapping[str, float], shard_tokens: int | None) -> "ShardLayout":
        size, most = (shard_tokens, _MOST_SHARDS) if shard_tokens else (_USUAL_TOKENS, _USUAL_MOST_SHARDS)
        return cls({split: min(-(-int(tokens.get(split, 0)) // size), most) for split in SPLITS})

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


def blocks_of(batch: pl.DataFrame, buckets: int) -> list[bytes]:
    """For each bucket, the part of the batch that it will pack."""
    by_bucket = batch.with_columns(bucket=pl.col("shard") % buckets)
    blocks = by_bucket.partition_by("bucket", as_dict=True, include_key=False)
    return [_serialise(blocks[(bucket,)]) if (bucket,) in blocks else b"" for bucket in range(buckets)]


class GatheredShard:
    """A shard's documents on disk. Their tokens lie apart, in order of arrival, and never come into memory together."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder, self._pieces = folder, 0

    def add(self, piece: pl.DataFrame) -> None:
        with (self._folder / "tokens").open("ab") as spill:
            sizes = piece["tokens"].bin.size().cast(pl.Int64)
            starts = spill.tell() + sizes.cum_sum() - sizes
            spill.writelines(piece["tokens"])
        piece = piece.drop("tokens").with_columns(spill_start=starts, spill_size=sizes)
        (self._folder / str(self._pieces)).write_bytes(_serialise(piece))
        self._pieces += 1

    def documents(self) -> pl.DataFrame:
        """In their shuffled order, without `tokens`."""
        pieces = ((self._folder / str(number)).read_bytes() for number in range(self._pieces))
        return pl.concat(map(pl.read_parquet, pieces)).sort("key", "chunk", "row")

    def tokens(self, documents: pl.DataFrame) -> Iterator[bytes]:
        with (self._folder / "tokens").open("rb") as spill:
            for size, start in documents.select("spill_size", "spill_start").iter_rows():
                yield os.pread(spill.fileno(), size, start)


def gather_shards(blocks: Iterable[bytes], folder: Path) -> Iterator[tuple[int, GatheredShard]]:
    """Sorts one bucket's blocks into shards on disk. Each is removed when the next is asked for."""
    shards: dict[int, GatheredShard] = {}
    for batch in batches(map(pl.read_parquet, blocks)):
        for (number,), piece in batch.partition_by("shard", as_dict=True).items():
            if number not in shards:
                shards[number] = GatheredShard(folder / str(number))
            shards[number].add(piece)
    for number in sorted(shards):
        yield number, shards[number]
        shutil.rmtree(folder / str(number))


def _serialise(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    return buffer.getvalue()
