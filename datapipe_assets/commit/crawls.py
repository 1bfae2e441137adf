"""The register of what a home holds. A crawl's entry is small, so that planning never opens its list of files."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel, PrivateAttr, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.assignment import assign_shards
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.resources.input_files import shown
from datapipe_assets.resources.object_store import ObjectStore, Stamp
from datapipe_assets.stages.read.part import Part

Stored = TypeVar("Stored", bound=BaseModel)


class Listing(BaseModel, frozen=True):
    format: Literal[1] = 1
    parts: tuple[Part, ...] = ()
    shard_of: dict[str, int] = {}


class Excluded(NamedTuple):
    shard: int
    file: str


class Crawl(BaseModel, frozen=True):
    format: Literal[1] = 1
    name: str
    location: str = ""
    kind: Kind = "web"
    fields: Fields = Fields()
    is_demo: bool = False
    """The demo's crawl, and a tokenizer trained on it, are set aside once the home holds anything else."""
    files: int = 0
    listing_path: str | None = None
    shard_marks: dict[int, str] = {}
    """For each shard that has files, a hash of their names and versions."""
    _store_url: str = PrivateAttr("")

    @property
    def listing(self) -> Listing:
        return _load_listing(self._store_url, self.listing_path)

    def parts_of(self, shard: int, exclude: tuple[str, ...]) -> list[Part]:
        listing, gone = self.listing, {each.file for each in self.excluded(exclude)}
        own = (part for part in listing.parts if listing.shard_of[part.name] == shard and part.file not in gone)
        return [part.model_copy(update={"members": tuple(n for n in part.members if n not in gone)}) for part in own]

    def excluded(self, exclude: tuple[str, ...]) -> Sequence[Excluded]:
        """The files that the recipe leaves out."""
        return _excluded(self._store_url, self.listing_path, self.name, exclude) if exclude else ()

    def location_of(self, file: str) -> str:
        """Where the input lies that a record's `file` names."""
        for part in self.listing.parts:
            if f"{file}/".startswith(f"{part.file}/"):
                return shown(part.location) + file.removeprefix(part.file)
            if file in part.members:
                return shown(f"{part.location}/{file}")
        return file


def crawl_names(store: ObjectStore) -> list[str]:
    return sorted(crawl_stamps(store))


def crawl_stamps(store: ObjectStore) -> dict[str, Stamp]:
    return {path.removeprefix("crawls/").removesuffix(".json"): stamp for path, stamp in store.list("crawls").items()}


def load_crawl(store: ObjectStore, name: str) -> Crawl | None:
    try:
        crawl = _parse(store, f"crawls/{name}.json", Crawl, name)
    except FileNotFoundError:
        return None
    crawl._store_url = store.url
    return crawl


def save_crawl(store: ObjectStore, crawl: Crawl, parts: Iterable[Part], shards: int) -> bool:
    """Stores the crawl with these parts, and says whether that changed anything."""
    ordered = tuple(sorted(parts, key=lambda part: part.name))
    shard_of = assign_shards({part.name: part.size for part in ordered}, shards, crawl.listing.shard_of)
    identities: dict[int, list[object]] = {}
    for part in ordered:
        identities.setdefault(shard_of[part.name], []).append(part.identity)
    content = Listing(parts=ordered, shard_of=dict(sorted(shard_of.items()))).model_dump_json()
    entry = {
        "files": sum(len(part.members) or part.piece == 0 for part in ordered),
        "listing_path": (path := f"listings/{crawl.name}/{digest(content)}.json"),
        "shard_marks": {shard: digest(own) for shard, own in identities.items()},
    }
    updated, earlier = crawl.model_copy(update=entry), load_crawl(store, crawl.name)
    if changed := earlier is None or earlier.model_dump() != updated.model_dump():
        store.put(path, content.encode())
        store.put(f"crawls/{crawl.name}.json", updated.model_dump_json().encode())
    return changed


@lru_cache(maxsize=2)
def _load_listing(url: str, path: str | None) -> Listing:
    if path is None:
        return Listing()
    try:
        return _parse(ObjectStore(url=url), path, Listing, path.split("/")[1])
    except FileNotFoundError:
        raise _damaged(ObjectStore(url=url), path, path.split("/")[1]) from None


@lru_cache(maxsize=1024)
def _excluded(url: str, path: str | None, crawl: str, exclude: tuple[str, ...]) -> Sequence[Excluded]:
    """A pattern names the end of a file's location, or of its path under the crawl's name."""
    names = [pattern.strip().removeprefix("./").strip("/") for pattern in exclude]
    ends = (form for name in names for form in (re.escape(name) + r"\Z", fnmatch.translate(name)))
    is_named, listing = re.compile(f"/(?:{'|'.join(ends)})", re.IGNORECASE).search, _load_listing(url, path)
    return [
        Excluded(listing.shard_of[part.name], file)
        for part in listing.parts
        for file in part.members or [part.file]
        if is_named(f"/{crawl}/{file}") or is_named(part.location if file == part.file else f"{part.location}/{file}")
    ]


def _parse(store: ObjectStore, path: str, kind: type[Stored], crawl: str) -> Stored:
    try:
        return kind.model_validate_json(store.get(path))
    except ValidationError:
        raise _damaged(store, path, crawl) from None


def _damaged(store: ObjectStore, path: str, crawl: str) -> DatapipeError:
    entry = store.address(f"crawls/{crawl}.json")
    return DatapipeError(f"{store.address(path)} is missing or damaged. Delete {entry}, and run on that input again.")
