"""Dealing records out by a hash, so that each share can be worked on by itself."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from datapipe_assets.text.batches import bounded_batches

BATCH_BYTES = 48 << 20
"""About how much is sorted in memory at once."""


def deal(records: np.ndarray, shares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The records ordered by share and otherwise as they were, and where each share starts."""
    order = np.argsort(shares.astype(np.uint16), kind="stable")
    return records.take(order), np.append(0, np.cumsum(np.bincount(shares.astype(np.intp), minlength=count)))


def gathered(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Small arrays joined into ones of about BATCH_BYTES."""
    return map(np.concatenate, bounded_batches(arrays, lambda array: array.nbytes, sys.maxsize, BATCH_BYTES))


def by_bucket(batches: Iterable[np.ndarray], buckets: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Large batches ordered by the bucket of their `key`, each with where every bucket's range starts."""
    return (deal(batch, (batch["key"] >> 48) * buckets >> 16, buckets) for batch in gathered(batches))


def regroup(batches: Iterable[np.ndarray], field: str, total_bytes: int, scratch: Path) -> Iterator[np.ndarray]:
    """Batches in which records that are equal in `field` lie together, in their first order. Goes by way of the disk.

    Only bits 32 to 47 of a hash count, which leaves the others to choose a bucket or to tell records apart.
    """
    count = min(int(total_bytes) // BATCH_BYTES + 1, 0xFFFF)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        paths, dtype = [Path(folder, str(share)) for share in range(count)], np.dtype([])
        for batch in gathered(batches):
            shares = ((batch[field].astype(np.uint64) >> 32) & 0xFFFF) * count >> 16
            (batch, starts), dtype = deal(batch, shares, count), batch.dtype
            for share in np.flatnonzero(np.diff(starts)):
                with paths[share].open("ab") as file:
                    file.write(batch[starts[share] : starts[share + 1]].view(np.uint8).data)
        for path in filter(Path.exists, paths):
            yield np.asarray(np.memmap(path, dtype, "c"))
            path.unlink()


def runs_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    return starts, np.diff(starts, append=len(values))
