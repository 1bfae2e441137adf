"""How keyed records travel from shards to buckets, and results from a whole crawl back to its shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.work import Work
from datapipe_assets.stages.dedup.addresses import chunk_address
from datapipe_assets.stages.dedup.spill import by_bucket


def write_by_bucket(work: Work, name: str, batches: Iterable[np.ndarray]) -> None:
    """Stores records in files that are ordered by bucket, and notes where each bucket's range starts."""
    starts = {}
    for number, (records, firsts) in enumerate(by_bucket(batches, work.layout.buckets)):
        work.write(f"{name}/{number}", records.tobytes())
        starts[f"{name}/{number}"] = (firsts * records.itemsize).tolist()
    work.note(f"_{name}", starts)


def bucket_bytes(work: Work, manifests: Sequence[Manifest], name: str) -> int:
    return sum(end - start for manifest in manifests for _, start, end in _ranges(work, manifest, name))


def read_bucket(work: Work, manifests: Sequence[Manifest], name: str, dtype: np.dtype) -> Iterator[np.ndarray]:
    """This bucket's range of each file, and nothing else."""
    for manifest in manifests:
        for file, start, end in _ranges(work, manifest, name):
            yield np.frombuffer(work.read_range(manifest.files[file], start, end), dtype)


def addressed(chunks: Iterable[Chunk], crawls: Sequence[str]) -> dict[int, Chunk]:
    """The chunks in their order, by address. `crawls` gives each crawl its number."""
    counts: dict[tuple[str, int], int] = {}
    by_address = {}
    for chunk in chunks:
        place = chunk.crawl, chunk.shard or 0
        counts[place] = number = counts.get(place, -1) + 1
        by_address[chunk_address(place[1], number, crawls.index(chunk.crawl))] = chunk
    return by_address


def write_by_shard(work: Work, name: str, chunks: dict[int, Chunk], table_of: Callable[[int], pl.DataFrame]) -> None:
    """Stores a table for each shard, made of what `table_of` gives for the address of each of its chunks."""
    by_shard: dict[str, list[int]] = {}
    for address, chunk in chunks.items():
        by_shard.setdefault(_shard_file(name, chunk), []).append(address)
    for file, addresses in by_shard.items():
        table = pl.concat(table_of(each).with_columns(chunk=pl.lit(chunks[each].name)) for each in addresses)
        work.write(file, table)


def read_for_chunk(work: Work, manifest: Manifest, name: str, chunk: Chunk) -> pl.DataFrame:
    """A chunk's rows of what `write_by_shard` stored."""
    table = work.plan.files.read_again(manifest.files[_shard_file(name, chunk)])
    return table.filter(pl.col("chunk") == chunk.name).drop("chunk")


def _ranges(work: Work, manifest: Manifest, name: str) -> list[tuple[str, int, int]]:
    starts = manifest.notes.get(f"_{name}", {})
    return [(file, each[work.bucket], each[work.bucket + 1]) for file, each in starts.items()]


def _shard_file(name: str, chunk: Chunk) -> str:
    return f"{name}/{chunk.crawl}/{chunk.shard}"
