"""The register of what a home holds: each crawl's parts, and the shard of each part."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Literal

from pydantic import BaseModel, ValidationError

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.part import Part
from partitions.assignment import assign_shards
from resources.object_store import ObjectStore, Stamp


class Crawl(BaseModel, frozen=True):
    format: Literal[1] = 1
    name: str
    location: str = ""
    kind: Kind = "web"
    fields: Fields = Fields()
    parts: tuple[Part, ...] = ()
    shard_of: dict[str, int] = {}
    is_demo: bool = False
    """The demo's crawl, and a tokenizer trained on it, are set aside once the home holds anything else."""

    def with_parts(self, parts: Iterable[Part], shards: int) -> "Crawl":
        ordered = tuple(sorted(parts, key=lambda part: part.name))
        shard_of = assign_shards({part.name: part.size for part in ordered}, shards, self.shard_of)
        return Crawl(**{**dict(self), "parts": ordered, "shard_of": shard_of})

    def parts_of(self, shard: int) -> list[Part]:
        return self._by_shard.get(shard, [])

    @cached_property
    def _by_shard(self) -> dict[int, list[Part]]:
        by_shard: dict[int, list[Part]] = {}
        for part in self.parts:
            by_shard.setdefault(self.shard_of[part.name], []).append(part)
        return by_shard


def crawl_names(store: ObjectStore) -> list[str]:
    return sorted(path.removeprefix("crawls/").removesuffix(".json") for path in store.list("crawls"))


def load_crawl(store: ObjectStore, name: str) -> Crawl | None:
    path = f"crawls/{name}.json"
    stamp = store.stamp(path)
    return None if stamp is None else _parse(store.url, path, stamp)


def save_crawl(store: ObjectStore, crawl: Crawl) -> None:
    store.put(f"crawls/{crawl.name}.json", crawl.model_dump_json().encode())


@lru_cache(maxsize=4)
def _parse(url: str, path: str, _stamp: Stamp) -> Crawl:
    store = ObjectStore(url=url)
    try:
        return Crawl.model_validate_json(store.get(path))
    except ValidationError:
        raise DatapipeError(f"{store.address(path)} is damaged. Delete it, and run on that input again.") from None
