"""The register of what a home holds: each crawl's parts, and the shard of each part."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from functools import cached_property, lru_cache
from typing import Literal

from pydantic import BaseModel, ValidationError

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.part import Part
from partitions.assignment import assign_shards
from resources.input_files import shown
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

    def parts_of(self, shard: int, exclude: Sequence[str]) -> list[Part]:
        parts = self._by_shard.get(shard, [])
        if not exclude:
            return parts
        gone = {name for part in parts for name in self._excluded_from(part, exclude)}
        rest = ((part, tuple(name for name in part.members if name not in gone)) for part in parts)
        return [part.model_copy(update={"members": members}) for part, members in rest if part.file not in gone]

    def location_of(self, file: str) -> str:
        """Where the input lies that a record's `file` names."""
        for part in self.parts:
            if f"{file}/".startswith(f"{part.file}/"):
                return shown(part.location) + file.removeprefix(part.file)
            if file in part.members:
                return shown(f"{part.location}/{file}")
        return file

    def excluded(self, exclude: Sequence[str]) -> list[str]:
        """The files that the recipe leaves out."""
        return sorted({name for part in self.parts for name in self._excluded_from(part, exclude)} if exclude else ())

    def _excluded_from(self, part: Part, exclude: Sequence[str]) -> Iterable[str]:
        """A pattern names the end of a file's location, or of its path under the crawl's name."""
        for name in part.members or [part.file]:
            location = part.location if name == part.file else f"{part.location}/{name}"
            paths = (f"/{location}".lower(), f"/{self.name}/{name}".lower())
            patterns = [pattern.strip().lower().removeprefix("./").lstrip("/") for pattern in exclude]
            if any(path.endswith(f"/{each}") or fnmatch(path, f"*/{each}") for path in paths for each in patterns):
                yield name

    @cached_property
    def _by_shard(self) -> dict[int, list[Part]]:
        by_shard: dict[int, list[Part]] = {}
        for part in self.parts:
            by_shard.setdefault(self.shard_of[part.name], []).append(part)
        return by_shard


def crawl_names(store: ObjectStore) -> list[str]:
    return sorted(crawl_stamps(store))


def crawl_stamps(store: ObjectStore) -> dict[str, Stamp]:
    return {path.removeprefix("crawls/").removesuffix(".json"): stamp for path, stamp in store.list("crawls").items()}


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
