"""Stored dataset versions, and the way from a document to its tokens and back."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from datapipe_assets.assets.grouped import grouped
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.manifest import folder_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.records import Place
from datapipe_assets.loader.index import (
    CHUNKS_FILE,
    DESCRIPTION_FILE,
    SPLITS,
    parse_description,
    parse_index,
    pieces_of,
)
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.stages.pack.layout import Section, ShardLayout


@dataclass(frozen=True)
class Placement:
    """One copy of a document in a shard, or one piece of a copy that best fit has cut."""

    crawl: str
    chunk: str
    row: int
    id: str
    copy: int
    prefix: str
    sequence: int
    start: int
    """Its first token's offset in the shard's `.bin`, in tokens."""
    length: int
    """In tokens, with the end token."""


@dataclass(frozen=True)
class Version:
    store: ObjectStore
    folder: str
    """In the store: `datasets/NAME/VERSION`."""
    description: dict[str, Any]

    @classmethod
    def at(cls, store: ObjectStore, folder: str) -> "Version":
        return cls(store, folder, parse_description(store.get(f"{folder}/{DESCRIPTION_FILE}"), folder))

    @property
    def name(self) -> str:
        return self.folder.removeprefix("datasets/")

    @property
    def address(self) -> str:
        return self.store.address(self.folder)

    def pieces(self, shard: dict[str, Any]) -> pl.DataFrame:
        """A row for each `Placement` in one of the description's shards, in order of `document`."""
        prefix, length = shard["prefix"], shard["sequence_length"]
        if length:
            pieces = self._array(f"{prefix}.pieces.npy")
        else:
            pieces = pieces_of(parse_index(np.frombuffer(self.store.get(f"{self.folder}/{prefix}.idx"), np.uint8))[1])
        documents = self._array(f"{prefix}.docs.npy")[pieces["document"]]
        columns = {name: np.ascontiguousarray(documents[name]) for name in ("id", "chunk", "row", "copy")}
        places = {name: pieces[name].astype(np.int64) for name in ("document", "start", "length")}
        sequences = places["start"] // length if length else places["document"]
        return pl.DataFrame({**columns, **places, "sequence": sequences, "prefix": prefix}).cast({"id": pl.String})

    def all_sequences(self) -> Iterator[pl.DataFrame]:
        """For each shard, the `id`, `length` and `split` of each copy of a document."""
        for shard in self.description["shards"]:
            copies = self.pieces(shard).group_by("document", maintain_order=True).agg(pl.first("id"), pl.sum("length"))
            yield copies.select("id", pl.col("length").cast(pl.Int32), split=pl.lit(shard["split"]))

    def placements(self, place: Place, shard_tokens: int | None) -> list[Placement]:
        """Where the copies of a document of the current dataset lie. Empty if it does not hold it."""
        (chunk, row), shards, names = place, self.description["shards"], self._array(CHUNKS_FILE)
        if (
            mixture not in chunk.tables
            or (copies := chunk.table(mixture, ["row", "copies", "phases"]).filter(row=row)).is_empty()
        ):
            return []
        drawn = chunk.files.read(
            chunk.tables.get(grouped, chunk.tables[mixture]), dict.fromkeys(["row", "split", "draw"])
        )
        tokens = Counter[tuple[str, str | None, int | None]]()
        for shard in shards:
            tokens[shard["split"], shard["phase"], shard["sequence_length"]] += shard["tokens"]
        layout, found = ShardLayout([Section(*key, count) for key, count in tokens.items()], shard_tokens), []
        (number,) = np.flatnonzero((names["crawl"] == chunk.crawl) & (names["chunk"] == chunk.name))
        placed = layout.place(copies.join(drawn, "row"))
        prefixes = {layout.prefix(copy["shard"].item(), self.description["version"]) for copy in placed}
        for shard in (shard for shard in shards if shard["prefix"] in prefixes):
            found += [_placement(names, each) for each in self.pieces(shard).filter(chunk=number, row=row).to_dicts()]
        return sorted(found, key=lambda placement: placement.copy)

    def placement_at(self, shard: str, token: int) -> Placement:
        """The document that holds a token. `shard` is a prefix, a file's path, or a split read through all shards."""
        name = PurePosixPath(shard).name.split(".")[0]
        named = [
            each
            for each in self.description["shards"]
            if name in (each["prefix"], each["prefix"].rpartition("-")[0], each["split"])
        ]
        if not named:
            raise DatapipeError(f"The dataset has no shard {shard}. Name a .bin of {self.address}, or {SPLITS[0]}.")
        offset = token
        for each in named:
            if 0 <= offset < (size := each["tokens"] + each["padding"]):
                holder = self.pieces(each).filter(
                    pl.col("start") <= offset, pl.col("start") + pl.col("length") > offset
                )
                if holder.is_empty():
                    raise DatapipeError(f"Token {token:,} of {shard} is padding, which belongs to no document.")
                return _placement(self._array(CHUNKS_FILE), holder.row(0, named=True))
            offset -= size
        raise DatapipeError(f"{shard} has {token - offset:,} tokens, counted from 0, so there is no token {token:,}.")

    def _array(self, name: str) -> np.ndarray:
        return np.load(io.BytesIO(self.store.get(f"{self.folder}/{name}")))


def current_version(plan: Plan) -> Version:
    """Raises NotReady unless the dataset of this plan's recipe and crawls is packed."""
    (manifest,) = plan.require(packed_dataset)
    return Version.at(plan.store, packed_dataset.summary(**manifest.summary).folder)


def stored_versions(plan: Plan) -> list[Version]:
    """The one that was built first comes first."""
    built: dict[str, str] = {}
    for path in plan.store.list(folder_of("manifests", packed_dataset.name, Partition())):
        manifest = json.loads(plan.store.get(path))  # Every format has these two keys.
        if file := manifest["files"].get(DESCRIPTION_FILE):
            built[file["path"]] = max(built.get(file["path"], ""), manifest["finished"])
    found = (path for path in plan.store.list("datasets") if path.endswith(f"/{DESCRIPTION_FILE}"))
    return [
        Version.at(plan.store, path.rpartition("/")[0]) for path in sorted(found, key=lambda path: built.get(path, ""))
    ]


def latest_version(plan: Plan) -> Version | None:
    """The current one, or else the one that was built last."""
    if plan.members and plan.is_committed(packed_dataset, Partition()):
        return current_version(plan)
    return next(reversed(stored_versions(plan)), None)


def named_version(versions: list[Version], name: str) -> Version:
    """By its folder, `NAME/VERSION`, or the start of `VERSION`."""
    *parents, start = name.rstrip("/").split("/")
    found = [
        each
        for each in versions
        if start and each.description["version"].startswith(start) and parents[-1:] in ([], [each.description["name"]])
    ]
    if len(found) != 1:
        known = ", ".join(each.name for each in versions) or "none"
        raise DatapipeError(f"{name} names no single dataset version. There are: {known}.")
    return found[0]


def _placement(names: np.ndarray, piece: dict) -> Placement:
    crawl, chunk = names[piece["chunk"]].tolist()
    fields = {name: value for name, value in piece.items() if name != "document"}
    return Placement(**{**fields, "crawl": crawl, "chunk": chunk})
