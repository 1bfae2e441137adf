"""The ways in which a stage's work is divided, and which partitions of one stage another needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Grain(Enum):
    CRAWL = ("crawl",)
    SHARD = ("crawl", "shard")
    """Some of a crawl's input files."""
    BUCKET = ("bucket", "crawl")
    """One range of hashes, over all of a crawl's shards."""
    DATASET = ()
    DATASET_BUCKET = ("bucket",)

    @property
    def per_crawl(self) -> bool:
        return "crawl" in self.value


class Partition(NamedTuple):
    crawl: str | None = None
    shard: int | None = None
    bucket: int | None = None

    def __str__(self) -> str:
        numbers = (f"{name} {number}" for name in ("shard", "bucket") if (number := getattr(self, name)) is not None)
        return ", ".join([self.crawl or "the dataset", *numbers])


@dataclass(frozen=True)
class Layout:
    """The sizes of the static dimensions, which are frozen when a home is made."""

    shards: int
    buckets: int

    def partitions(self, grain: Grain, crawls: Iterable[str], within: Partition | None = None) -> list[Partition]:
        """All of a grain's partitions, or those that agree with `within` in each dimension that both have."""
        within = within or Partition()

        def values(dimension: str, every: Iterable) -> Iterable:
            if dimension not in grain.value:
                return [None]
            return every if (own := getattr(within, dimension)) is None else [own]

        return [
            Partition(crawl, shard, bucket)
            for crawl in values("crawl", crawls)
            for shard in values("shard", range(self.shards))
            for bucket in values("bucket", range(self.buckets))
        ]
