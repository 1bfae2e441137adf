"""The register of what a home holds. A crawl's entry is small, so that planning never opens its list of files."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel, PrivateAttr, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError, NotReady
from datapipe_assets.partitions.assignment import assign_shards, batch_small_files
from datapipe_assets.partitions.partition import Layout
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.resources.input_files import shown
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.stages.read.part import Part

Stored = TypeVar("Stored", bound=BaseModel)


class Listing(BaseModel, frozen=True):
    format: Literal[1] = 1
    parts: tuple[Part, ...] = ()
    shard_of: dict[str, int] = {}
    batch_of: dict[str, str] = {}
    """For each small file of a crawl that has many, the name under which it is read together with others."""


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
    home: str = ""
    """Where the home lay when this was written. Inputs inside it move with it."""
    files: int = 0
    listing_path: str | None = None
    shard_marks: dict[int, str] = {}
    """For each shard that has files, a hash of their names and versions."""
    _store: ObjectStore = PrivateAttr()
    _moved_to: str = PrivateAttr("")

    @property
    def listing(self) -> Listing:
        return (
            _load_listing(self._store, self.listing_path, self.home, self._moved_to) if self.listing_path else Listing()
        )

    def batches_of(self, shard: int, excluded: Iterable[str]) -> dict[str, list[Part]]:
        """A shard's parts without the excluded files, by the name under which they are read together."""
        listing, left_out, batches = self.listing, set(excluded), dict[str, list[Part]]()
        for part in listing.parts:
            if listing.shard_of[part.name] == shard and part.file not in left_out:
                members = tuple(name for name in part.members if name not in left_out)
                batches.setdefault(listing.batch_of.get(part.name, part.name), []).append(
                    part.model_copy(update={"members": members})
                )
        return batches

    def excluded(self, exclude: tuple[str, ...]) -> Sequence[Excluded]:
        """The files that the recipe leaves out."""
        return _excluded(self._store, self.listing_path, self.name, exclude) if exclude else ()

    def location_of(self, file: str) -> str:
        """Where the input lies that a record's `file` names."""
        for part in self.listing.parts:
            if f"{file}/".startswith(f"{part.file}/"):
                return shown(part.location) + file.removeprefix(part.file)
            if file in part.members:
                return shown(f"{part.location}/{file}")
        return file


class Register:
    """The crawls of a home, each read once."""

    def __init__(self, store: ObjectStore, layout: Layout, home: Path) -> None:
        self.store, self.layout, self._home = store, layout, str(home)
        self._crawls: dict[str, Crawl | None] = {}
        self._listings: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> Crawl:
        if (crawl := self.get(name)) is None:
            raise NotReady(f"No crawl is called {name}. Put its files in the landing folder, or use `datapipe run`.")
        return crawl

    @property
    def all_names(self) -> list[str]:
        return [path.removeprefix("crawls/").removesuffix(".json") for path in self.paths_in("crawls")]

    @cached_property
    def names(self) -> list[str]:
        """Without the demo's crawl, once there is another."""
        names = sorted(self.all_names)
        return [name for name in names if not self[name].is_demo] or names

    def paths_in(self, folder: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = sorted(self.store.list(folder))
        return self._listings[folder]

    def get(self, name: str) -> Crawl | None:
        if name not in self._crawls:
            try:
                crawl = _parse(self.store, f"crawls/{name}.json", Crawl, name)
                crawl = crawl.model_copy(update={"location": _moved(crawl.location, crawl.home, self._home)})
                crawl._store, crawl._moved_to = self.store, self._home
                self._crawls[name] = crawl
            except FileNotFoundError:
                self._crawls[name] = None
        return self._crawls[name]

    def save(self, crawl: Crawl, parts: Iterable[Part]) -> bool:
        """Stores the crawl with these parts, or removes it if there are none. Says whether that changed anything."""
        listing = _assigned(parts, crawl.listing, self.layout.shards)
        identities: dict[int, list[object]] = {}
        for part in listing.parts:
            identities.setdefault(listing.shard_of[part.name], []).append(part.identity)
        content = listing.model_dump_json()
        entry = {
            "home": self._home,
            "files": sum(len(part.members) or part.piece == 0 for part in listing.parts),
            "listing_path": (path := f"listings/{crawl.name}/{digest(content)}.json"),
            "shard_marks": {shard: digest(own) for shard, own in identities.items()},
        }
        updated, earlier = crawl.model_copy(update=entry), self.get(crawl.name)
        if earlier and earlier.model_dump() == updated.model_dump():
            return False
        if listing.parts:
            self.store.put(path, content.encode())
            self.store.put(f"crawls/{crawl.name}.json", updated.model_dump_json().encode())
        else:
            self.store.delete(f"crawls/{crawl.name}.json")
        del self._crawls[crawl.name]
        self._listings.clear()
        self.__dict__.pop("names", None)
        return True


def _assigned(parts: Iterable[Part], earlier: Listing, shards: int) -> Listing:
    ordered = tuple(sorted(parts, key=lambda part: part.name))
    whole_files = (part for part in ordered if part.pieces == 1 and not part.members and part.version != "published")
    batch_of = batch_small_files({part.name: part.size for part in whole_files})
    sizes: dict[str, int] = {}
    for part in ordered:
        batch = batch_of.get(part.name, part.name)
        sizes[batch] = sizes.get(batch, 0) + part.size
    settled = {earlier.batch_of.get(name, name): shard for name, shard in earlier.shard_of.items()}
    assigned = assign_shards(sizes, shards, settled)
    shard_of = {part.name: assigned[batch_of.get(part.name, part.name)] for part in ordered}
    return Listing(parts=ordered, shard_of=shard_of, batch_of=batch_of)


def _moved(location: str, old_home: str, home: str) -> str:
    return home + location.removeprefix(old_home) if old_home and location.startswith(f"{old_home}/") else location


@lru_cache(maxsize=2)
def _load_listing(store: ObjectStore, path: str, old_home: str = "", home: str = "") -> Listing:
    try:
        listing = _parse(store, path, Listing, path.split("/")[1])
    except FileNotFoundError:
        raise _damaged(store, path, path.split("/")[1]) from None
    if old_home in ("", home):
        return listing
    parts = (part.model_copy(update={"location": _moved(part.location, old_home, home)}) for part in listing.parts)
    return listing.model_copy(update={"parts": tuple(parts)})


@lru_cache(maxsize=1024)
def _excluded(store: ObjectStore, path: str, crawl: str, exclude: tuple[str, ...]) -> Sequence[Excluded]:
    """A pattern names the end of a file's location, or of its path under the crawl's name."""
    names = [pattern.strip().removeprefix("./").strip("/") for pattern in exclude]
    ends = (form for name in names for form in (re.escape(name) + r"\Z", fnmatch.translate(name)))
    is_named, listing = re.compile(f"/(?:{'|'.join(ends)})", re.IGNORECASE).search, _load_listing(store, path)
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
