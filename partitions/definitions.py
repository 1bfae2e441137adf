"""Grains and partitions in Dagster's terms."""

from functools import cache

import dagster as dg

from datapipe_assets.partitions.partition import Grain, Layout, Partition

CRAWL_DIMENSION = "crawl"
CRAWLS = dg.DynamicPartitionsDefinition(name=CRAWL_DIMENSION)


@cache
def definition(grain: Grain, layout: Layout) -> dg.PartitionsDefinition | None:
    dimensions: dict[str, dg.PartitionsDefinition] = {
        "crawl": CRAWLS,
        "shard": dg.StaticPartitionsDefinition([_label(number) for number in range(layout.shards)]),
        "bucket": dg.StaticPartitionsDefinition([_label(number) for number in range(layout.buckets)]),
    }
    if len(grain.value) > 1:
        return dg.MultiPartitionsDefinition({name: dimensions[name] for name in grain.value})
    return dimensions[grain.value[0]] if grain.value else None


def mapping(upstream: Grain, downstream: Grain) -> dg.PartitionMapping | None:
    """The rule of `Layout.partitions`: the same key in a shared dimension, and every key in the others."""
    shared = set(upstream.value) & set(downstream.value)
    if upstream == downstream or not upstream.value:
        return None
    if not shared:
        return dg.AllPartitionMapping()
    if len(upstream.value) == len(downstream.value):
        identity = dg.IdentityPartitionMapping()
        return dg.MultiPartitionMapping({name: dg.DimensionPartitionMapping(name, identity) for name in shared})
    return dg.MultiToSingleDimensionPartitionMapping(shared.pop())


def to_key(grain: Grain, partition: Partition) -> str | None:
    labels = {name: _label(getattr(partition, name)) for name in grain.value}
    return dg.MultiPartitionKey(labels) if len(labels) > 1 else next(iter(labels.values()), None)


def from_key(grain: Grain, key: str | None) -> Partition:
    labels = dict(zip(grain.value, key.split("|") if key else (), strict=True))
    shard, bucket = (int(labels[name]) if name in labels else None for name in ("shard", "bucket"))
    return Partition(labels.get("crawl"), shard, bucket)


def _label(value: str | int) -> str:
    return f"{value:03d}" if isinstance(value, int) else value
