"""The current dataset: its folder, its documents, and the way from a document to its tokens and back."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.tokenized import tokenized
from datapipe_assets.commit.chunks import Chunk, chunk_file_name, chunks_of
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.loader.index import CHUNKS_FILE, DESCRIPTION_FILE, SPLITS, parse_index
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.stages.pack.megatron import shard_prefix
from datapipe_assets.stages.pack.shuffle import ShardLayout

_LEADING = ("id", "url", "text", "language", "source")
_EXPORTED = {
    mixture: ["group", "split", "copies"],
    extracted: ["url", "date", "source_id", "license"],
    scrubbed: ["text"],
    tokenized: ["language", "token_count"],
    quality_scored: ["quality"],
}


@dataclass(frozen=True)
class Placement:
    """One copy of a document in a shard."""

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


def dataset_folder(plan: Plan) -> str:
    """Raises NotReady, as do the others here, unless the dataset of this plan's recipe and crawls is packed."""
    return plan.store.address(_commit(plan, packed_dataset).files[DESCRIPTION_FILE].path.rpartition("/")[0])


def dataset_chunks(plan: Plan) -> list[Chunk]:
    """The chunks that give the dataset a document, with the tables that `dataset_documents` reads."""
    _commit(plan, packed_dataset)
    chunks = chunks_of(plan, {stage: plan.require(stage, Partition()) for stage in _EXPORTED})
    return [chunk for chunk in chunks if chunk.documents]


def dataset_documents(plan: Plan) -> Iterator[pl.DataFrame]:
    """Each document once, a chunk at a time."""
    for chunk in dataset_chunks(plan):
        rows = chunk.rows(_EXPORTED).with_columns(source=pl.lit(chunk.crawl))
        yield rows.select(*_LEADING, pl.exclude("row", *_LEADING))


def placements(plan: Plan, crawl: str, chunk: str, row: int) -> list[Placement]:
    """Where a document's copies lie. Empty if the dataset does not hold it."""
    notes, file = _commit(plan, shuffled).notes, _commit(plan, mixture).files.get(chunk_file_name(crawl, chunk))
    if file is None:
        return []
    layout, names = ShardLayout(notes["shards"]), _chunk_names(plan)
    (number,) = np.flatnonzero((names["crawl"] == crawl) & (names["chunk"] == chunk))
    found = []
    for shard in {copy["shard"].item() for copy in layout.place(plan.files.read(file).filter(row=row))}:
        sequences = _sequences(plan, shard_prefix(*layout.name(shard), notes["version"]))
        found += [_placement(names, each) for each in sequences.filter(chunk=number, row=row).to_dicts()]
    return sorted(found, key=lambda placement: placement.copy)


def placement_at(plan: Plan, shard: str, token: int) -> Placement:
    """The document that holds a token. `shard` is a prefix or a file's path, or a split, read through all shards."""
    packed = [manifest.tally.get("shard_tokens", {}) for manifest in plan.require(packed_shards, Partition())]
    sizes = {prefix: int(tokens) for tally in packed for prefix, tokens in tally.items()}
    name = PurePosixPath(shard).name.split(".")[0]
    named = sorted(each for each in sizes if name in (each, each.rpartition("-")[0], each.partition("-")[0]))
    if not named:
        raise DatapipeError(f"The dataset has no shard {shard}. Name a .bin of {dataset_folder(plan)}, or {SPLITS[0]}.")
    offset = token
    for prefix in named:
        if 0 <= offset < sizes[prefix]:
            holder = _sequences(plan, prefix).filter(pl.col("start") <= offset).row(-1, named=True)
            return _placement(_chunk_names(plan), holder)
        offset -= sizes[prefix]
    raise DatapipeError(f"{shard} has {token - offset:,} tokens, counted from 0, so there is no token {token:,}.")


def _commit(plan: Plan, stage: Stage) -> Manifest:
    (manifest,) = plan.require(stage, Partition())
    return manifest


def _chunk_names(plan: Plan) -> np.ndarray:
    return np.load(io.BytesIO(plan.files.read_bytes(_commit(plan, packed_dataset).files[CHUNKS_FILE])))


def _sequences(plan: Plan, prefix: str) -> pl.DataFrame:
    files = next(each.files for each in plan.require(packed_shards, Partition()) if f"{prefix}.idx" in each.files)
    dtype, lengths, byte_starts = parse_index(np.frombuffer(plan.files.read_bytes(files[f"{prefix}.idx"]), np.uint8))
    documents = np.load(io.BytesIO(plan.files.read_bytes(files[f"{prefix}.docs.npy"])))
    columns = {name: np.ascontiguousarray(documents[name]) for name in ("chunk", "row", "copy")}
    places = {"prefix": prefix, "start": byte_starts // dtype.itemsize, "length": lengths}
    return pl.DataFrame({"id": documents["id"].astype(str), **columns, **places}).with_row_index("sequence")


def _placement(names: np.ndarray, sequence: dict) -> Placement:
    crawl, chunk = names[sequence["chunk"]].tolist()
    return Placement(**{**sequence, "crawl": crawl, "chunk": chunk})
