import heapq
from collections.abc import Mapping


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
