"""A global shuffle beyond memory: copies of documents travel in blocks to their bucket, which sorts them on disk."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from datapipe_assets.text.batches import bounded_batches

BATCH_BYTES, _MOST_BATCH_BYTES, _BLOCK_BYTES = 16_000_000, 500_000_000, 500_000
_BULKY = ("tokens", "text", "url", "metadata")


def by_reference(documents: pl.DataFrame) -> pl.DataFrame:
    """With each bulky value as a Python object and its `NAME_size`, so that moving a row copies no book."""
    names = [name for name in _BULKY if name in documents]
    light = documents.drop(names)
    for name in names:
        values = [each or b"" for each in documents[name].cast(pl.Binary)]
        sizes = pl.Series(f"{name}_size", map(len, values), pl.Int64)
        light = light.hstack([pl.Series(name, values, pl.Object), sizes])
    return light


def batches(frames: Iterable[pl.DataFrame], buckets: int = 1) -> Iterator[pl.DataFrame]:
    """Joins small frames into ones of about `batch_bytes`."""
    return map(pl.concat, bounded_batches(frames, _size_of, sys.maxsize, batch_bytes(buckets)))


def batch_bytes(buckets: int) -> int:
    """More for many buckets, whose blocks would otherwise be too small to fetch."""
    return min(max(BATCH_BYTES, (buckets - 1) * _BLOCK_BYTES), _MOST_BATCH_BYTES)


def _size_of(frame: pl.DataFrame) -> float:
    return frame.estimated_size() + sum(int(frame[f"{name}_size"].sum()) for name in _BULKY if name in frame)


def blocks_of(batch: pl.DataFrame, buckets: int) -> list[bytes]:
    """For each bucket, the part of the batch that it will pack."""
    by_bucket = batch.sort("shard", maintain_order=True).with_columns(bucket=pl.col("shard") % buckets)
    parts = by_bucket.partition_by("bucket", as_dict=True, include_key=False)
    return [_block(parts[(bucket,)]) if (bucket,) in parts else b"" for bucket in range(buckets)]


def _block(documents: pl.DataFrame) -> bytes:
    """The length of a table, that table with only the size of each bulky value, and those values end to end."""
    table = _serialise(documents.drop(_BULKY, strict=False))
    bulky = (documents[name].to_list() for name in _BULKY if name in documents)
    return b"".join(chain([len(table).to_bytes(8, "little"), table], *bulky))


class GatheredShard:
    """A shard's documents on disk. Each bulky column lies apart, in order of arrival, and is never in memory whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def documents(self) -> pl.DataFrame:
        """In their shuffled order. A bulky column is there as `NAME_start` and `NAME_size`."""
        tables = sorted(self._folder.glob("*.parquet"))
        sizes = pl.col("^.*_size$")
        starts = (sizes.cum_sum() - sizes).name.replace("_size", "_start")
        return (
            pl.concat(pl.read_parquet(each.read_bytes()) for each in tables)
            .with_columns(starts)
            .sort("key", "chunk", "row")
        )

    def read(self, name: str, documents: pl.DataFrame) -> Iterator[bytes]:
        with (self._folder / name).open("rb") as spill:
            for size, start in documents.select(f"{name}_size", f"{name}_start").iter_rows():
                yield os.pread(spill.fileno(), size, start)


def gather_shards(blocks: Iterable[bytes], folder: Path) -> Iterator[tuple[int, GatheredShard]]:
    """Sorts one bucket's blocks into shards on disk. Each is removed when the next is asked for."""
    numbers = set()
    for count, batch in enumerate(batches(map(partial(_spill, folder), blocks))):
        for (number,), table in batch.partition_by("shard", as_dict=True).items():
            numbers.add(number)
            (folder / f"{number}/{count:09d}.parquet").write_bytes(_serialise(table))
    for number in sorted(numbers):
        yield number, GatheredShard(folder / str(number))
        shutil.rmtree(folder / str(number))


def _spill(folder: Path, block: bytes) -> pl.DataFrame:
    """Appends a block's bulky values to their shards' files, and gives its table."""
    start = 8 + int.from_bytes(block[:8], "little")
    table = pl.read_parquet(block[8:start])
    totals = table.group_by("shard", maintain_order=True).agg(pl.col("^.*_size$").sum())
    for name in (name for name in _BULKY if f"{name}_size" in table):
        for number, size in zip(totals["shard"], totals[f"{name}_size"], strict=True):
            (folder / str(number)).mkdir(exist_ok=True)
            with (folder / f"{number}/{name}").open("ab") as spill:
                start += spill.write(memoryview(block)[start : start + size])
    return table


def _serialise(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    return buffer.getvalue()
