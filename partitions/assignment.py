import heapq
import math
import zlib
from collections.abc import Mapping

_SMALL_BYTES, _FEW_FILES = 512 << 10, 16
_BATCH_FILES, _BATCH_BYTES = 500, 4 << 20


def assign_shards(sizes: Mapping[str, int], shards: int, earlier: Mapping[str, int]) -> dict[str, int]:
    """Gives each new file to the lightest shard. Known files stay put, so that a late file redoes one shard only."""
    assigned = {name: shard for name, shard in earlier.items() if name in sizes}
    loads = [0] * shards
    for name, shard in assigned.items():
        loads[shard] += sizes[name]
    lightest = [(load, shard) for shard, load in enumerate(loads)]
    heapq.heapify(lightest)
    for name in sorted(sizes.keys() - assigned.keys(), key=lambda name: (-sizes[name], name)):
        load, assigned[name] = lightest[0]
        heapq.heapreplace(lightest, (load + sizes[name], assigned[name]))
    return assigned


def batch_small_files(sizes: Mapping[str, int]) -> dict[str, str]:
    """For a crawl of many small files, the batch of each. It follows from the names, and not from their arrival."""
    small = {name: size for name, size in sizes.items() if size < _SMALL_BYTES}
    if len(small) <= _FEW_FILES:
        return {}
    count = 2 ** math.ceil(math.log2(max(len(small) / _BATCH_FILES, sum(small.values()) / _BATCH_BYTES, 1)))
    return {name: f"small files {zlib.crc32(name.encode()) % count + 1} of {count}" for name in small}
