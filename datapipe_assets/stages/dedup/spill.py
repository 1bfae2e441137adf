"""Dealing records out by a hash, so that each share can be worked on by itself."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from datapipe_assets.text.batches import bounded_batches

BATCH_BYTES = 32 << 20
"""About how much is sorted in memory at once."""


def bucket_of(hashes: np.ndarray, buckets: int) -> np.ndarray:
    """By bits 32 to 47. `regroup` takes those above, and those below tell records apart."""
    return ((hashes >> 32) & 0xFFFF) * buckets >> 16


def gathered(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Small arrays joined into ones of about BATCH_BYTES."""
    return map(np.concatenate, bounded_batches(arrays, lambda array: array.nbytes, sys.maxsize, BATCH_BYTES))


def regroup(
    batches: Iterable[np.ndarray], dtype: np.dtype, field: str, total_bytes: int, scratch: Path
) -> Iterator[np.ndarray]:
    """One batch for each range of the hash `field`, by rising range, with the records in their first order.

    The ranges depend on `total_bytes` alone. More than one batch goes by way of the disk.
    """
    count = min(int(total_bytes) // BATCH_BYTES + 1, 0xFFFF)
    if count == 1:
        yield np.concatenate([np.empty(0, dtype), *batches])
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        paths = [Path(folder, str(share)) for share in range(count)]
        for batch in gathered(batches):
            shares = ((batch[field] >> 48) * count >> 16).astype(np.uint16)
            batch = batch.take(np.argsort(shares, kind="stable"))
            starts = np.append(0, np.cumsum(np.bincount(shares, minlength=count)))
            for share in np.flatnonzero(np.diff(starts)):
                with paths[share].open("ab") as file:
                    file.write(batch[starts[share] : starts[share + 1]].view(np.uint8).data)
        for path in paths:
            yield np.fromfile(path, dtype) if path.exists() else np.empty(0, dtype)
            path.unlink(missing_ok=True)


def runs_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    return starts, np.diff(starts, append=len(values))


def among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values, "left")
