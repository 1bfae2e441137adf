"""How records travel between shards and buckets: a sender stores a block for each receiver, which reads its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, starmap

import numpy as np

from datapipe_assets.commit.manifest import Blocks, Manifest
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.work import Work

_BLOCKS_AT_ONCE = 8


def send(work: Work, name: str, blocks: Sequence[bytes | memoryview]) -> None:
    """Stores one file of the exchange, with a block for each shard or bucket."""
    starts = [0, *accumulate(map(len, blocks))]
    if starts[-1]:
        file = work.store(b"".join(blocks))
        work.written.exchanges.setdefault(name, []).append(Blocks(**dict(file), starts=starts))


def send_records(work: Work, name: str, records: np.ndarray, receivers: np.ndarray, count: int) -> None:
    """Each record goes to the shard or bucket of that number. Their order is kept."""
    content = records.take(np.argsort(receivers.astype(np.uint16), kind="stable")).view(np.uint8).data
    sizes = np.bincount(receivers.astype(np.intp), minlength=count) * records.itemsize
    send(work, name, [content[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)])


def receive(work: Work, senders: Stage | Iterable[Manifest], name: str) -> Iterator[bytes]:
    """This shard's or bucket's blocks, and nothing else."""
    ranges = _ranges(work, senders, name)
    if not work.files.store.is_remote:
        return starmap(work.files.read_range, ranges)
    return read_ahead(lambda each: work.files.read_range(*each), ranges, _BLOCKS_AT_ONCE)


def receive_records(
    work: Work, senders: Stage | Iterable[Manifest], name: str, dtype: np.dtype
) -> Iterator[np.ndarray]:
    return (np.frombuffer(block, dtype) for block in receive(work, senders, name))


def bytes_to_receive(work: Work, senders: Stage | Iterable[Manifest], name: str) -> int:
    return sum(end - start for _, start, end in _ranges(work, senders, name))


def _ranges(work: Work, senders: Stage | Iterable[Manifest], name: str) -> Iterator[tuple[Blocks, int, int]]:
    own = work.partition.shard or work.partition.bucket or 0
    for manifest in work.each_manifest(senders) if isinstance(senders, Stage) else senders:
        for file in manifest.exchanges.get(name, ()):
            if file.starts[own] < file.starts[own + 1]:
                yield file, file.starts[own], file.starts[own + 1]
