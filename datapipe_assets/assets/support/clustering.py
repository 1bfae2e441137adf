"""The steps of clustering that are the same within a crawl and across crawls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from datapipe_assets.assets.signatures import signatures
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.exchange import bytes_to_receive, receive_records, send_records
from datapipe_assets.commit.gates import invariant
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, Stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup import spill
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT, SHARD_SHIFT, in_crawl, shard_of, within
from datapipe_assets.stages.dedup.clusters import (
    CANDIDATE,
    MEMBER,
    METHODS,
    as_records,
    clusters_at_fault,
    find_clusters,
    sketch_type,
    survivors_of,
)
from datapipe_assets.stages.dedup.pairs import LABELLED, PAIR

SKETCH_NEEDS = [f"signatures.{name}" for name in ("exact", "minhash", "simhash", "words", "embedding")]
ADDRESS = Column(pl.UInt64, "A document's address: its crawl, its shard and its number there.")
PAIR_COLUMNS = {"first": ADDRESS, "second": Column(pl.UInt64, "The address of one that shares a key with it.")}
LABEL_COLUMNS = {"document": ADDRESS, "label": Column(pl.UInt64, "Equal for documents that pairs connect.")}
MEMBER_COLUMNS = {
    "document": ADDRESS,
    "survivor_id": Column(pl.String, "The id of the cluster's survivor."),
    "size": Column(pl.UInt32, "The copies in the cluster, the survivor included."),
    "method": Column(pl.String, "`survivor`, or how it matched: exact, minhash, simhash or semantic."),
}
CLUSTER_SIZES = Histogram("cluster_size", 2, 10_000, log=True)
LARGEST_SHOWN = 10


class Pairs(Summary):
    pairs: int = 0


class Candidates(Summary):
    candidates: int = 0
    """The documents that share a key with another."""


class Cluster(Summary):
    survivor: str
    size: int


class Clusters(Summary):
    clusters: int = 0
    duplicates: dict[str, int] = {}
    """By how they matched."""
    without_one_survivor: int = 0
    largest: list[Cluster] = []
    histograms: dict[str, dict[int, int]] = {}

    def with_largest_only(self) -> Self:
        largest = sorted(self.largest, key=lambda each: (-each.size, each.survivor))[:LARGEST_SHOWN]
        return self.model_copy(update={"largest": largest})


ONE_SURVIVOR = invariant(
    "one_survivor",
    "Each cluster has exactly one survivor.",
    lambda summary: summary.without_one_survivor,
    "clusters have no survivor, or several. This is a fault in datapipe: please report it.",
)


def kind_rank(kind: Kind) -> int:
    """A curated source wins over the web's copy, and the web over synthetic text."""
    return {"web": 1, "synthetic": 2}.get(kind, 0)


def first_addresses(chunks: Iterable[Chunk]) -> dict[Chunk, int]:
    """Of each of a crawl's chunks, the address of its first signed document."""
    signed: dict[int, int] = {}
    firsts = {}
    for chunk in chunks:
        firsts[chunk] = (chunk.shard << SHARD_SHIFT) + signed.get(chunk.shard, 0)
        signed[chunk.shard] = signed.get(chunk.shard, 0) + chunk.tables[signatures].kept
    return firsts


def with_addresses(work: Work, chunk: Chunk, first: int) -> pl.DataFrame:
    """The documents that the stage needs, each with its address as `document`."""
    rows = work.documents(chunk)
    signed = rows if rows.height == chunk.tables[signatures].kept else chunk.table(signatures, ["row"])
    return rows.with_columns(document=np.searchsorted(signed["row"], rows["row"]).astype(np.uint64) + np.uint64(first))


class ShardRecords:
    """What a shard was sent about its documents, to be looked up by chunk."""

    def __init__(self, work: Work, senders: Stage, name: str, dtype: np.dtype) -> None:
        records = np.concatenate([np.empty(0, dtype), *receive_records(work, senders, name, dtype)])
        self._records = records.take(np.argsort(records["document"], kind="stable"))
        self._documents = np.ascontiguousarray(self._records["document"])

    def of(self, chunk: Chunk, first: int) -> np.ndarray:
        return self._records[within(self._documents, first, chunk.tables[signatures].kept)]

    def key(self, chunk: Chunk, first: int) -> bytes:
        """The same bytes wherever in its shard the chunk lies."""
        own = self.of(chunk, first).copy()
        own["document"] -= np.uint64(first)
        return own.tobytes()


def member_table(members: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "document": members["document"],
            "survivor": pl.Series(members["survivor_id"].tolist(), dtype=pl.Binary).cast(pl.String),
            "survivor_exact": members["survivor_exact"],
            "size": members["size"],
            "method": pl.Series(METHODS).gather(members["method"]),
        }
    )


def write_pairs(work: Work, pairs: np.ndarray) -> Pairs:
    if len(pairs):
        work.write("pairs", pairs.tobytes())
    return Pairs(pairs=len(pairs))


def read_pairs(work: Work, buckets: Stage) -> Iterator[np.ndarray]:
    files = (manifest.files["pairs"] for manifest in work.manifests(buckets) if "pairs" in manifest.files)
    return (np.frombuffer(work.files.read_bytes(file), PAIR) for file in files)


def send_to_shards(work: Work, name: str, batches: Iterable[np.ndarray]) -> int:
    """Returns how many records there were."""
    count = 0
    for batch in spill.gathered(batches):
        send_records(work, name, batch, shard_of(batch["document"]), work.layout.shards)
        count += len(batch)
    return count


def send_labels(work: Work, labelled: Iterable[tuple[str, int, np.ndarray]]) -> Candidates:
    by_crawl = groupby(labelled, lambda each: each[0])
    return Candidates(candidates=sum(send_to_shards(work, crawl, (each[2] for each in own)) for crawl, own in by_crawl))


def send_candidates(work: Work, components: Stage, size: pl.Expr, embedding_width: int = 0) -> Candidates:
    """Sends each of a shard's labelled documents to the bucket of its label."""
    labels, dtypes = (
        ShardRecords(work, components, work.crawl.name, LABELLED),
        (CANDIDATE, sketch_type(embedding_width)),
    )
    pending: list[pl.DataFrame] = []
    count = 0

    def flush() -> None:
        table = pl.concat(pending)
        texts = table.filter(pl.col("exact").is_first_distinct())
        for name, rows, dtype in zip(("candidates", "sketches"), (table, texts), dtypes, strict=True):
            records = as_records(rows, dtype)
            send_records(
                work, name, records, spill.bucket_of(records["label"], work.layout.buckets), work.layout.buckets
            )
        pending.clear()

    for chunk, first in first_addresses(work.chunks()).items():
        if chunk.alive and len(own := labels.of(chunk, first)):
            rows = with_addresses(work, chunk, first).join(pl.DataFrame(own), "document", maintain_order="left")
            batch, _, number = chunk.name.partition("-")
            order = pl.lit(int(batch[:11], 16) << 20 | int(number), pl.UInt64)
            pending.append(rows.with_columns(size=size, rank=kind_rank(work.crawl.kind), chunk=order))
            count += rows.height
            if sum(map(len, pending)) * dtypes[1].itemsize >= spill.BATCH_BYTES:
                flush()
    if pending:
        flush()
    return Candidates(candidates=count)


def verify_bucket(
    work: Work,
    senders: Stage,
    crawls: Sequence[str],
    settings: Dedup,
    embedding_width: int = 0,
    find: Callable[[np.ndarray, np.ndarray, Dedup], np.ndarray] = find_clusters,
) -> Iterator[np.ndarray]:
    """The members of this bucket's clusters, a batch of whole clusters at a time."""
    size, sketches = (
        sum(bytes_to_receive(work, senders, name) for name in ("candidates", "sketches")),
        sketch_type(embedding_width),
    )
    candidates = (
        in_crawl(records, crawls.index(manifest.partition.crawl or ""))
        for manifest in work.each_manifest(senders)
        for records in receive_records(work, [manifest], "candidates", CANDIDATE)
    )
    batches = zip(
        spill.regroup(candidates, CANDIDATE, "label", size, work.scratch),
        spill.regroup(receive_records(work, senders, "sketches", sketches), sketches, "label", size, work.scratch),
        strict=True,
    )
    return (find(own, their_sketches, settings) for own, their_sketches in batches if len(own))


def send_members(work: Work, crawls: Sequence[str], members: np.ndarray) -> None:
    """Without the crawl's number or the survivor's address, which would change when another crawl is added."""
    numbers = members["document"] >> CRAWL_SHIFT
    for number in np.unique(numbers):
        own = in_crawl(members[numbers == number], 0)
        own["survivor"] = 0
        send_to_shards(work, crawls[number], [own])


def received_members(work: Work, buckets: Stage) -> ShardRecords:
    return ShardRecords(work, buckets, work.crawl.name, MEMBER)


def describe_clusters(members: np.ndarray) -> Clusters:
    survivors = survivors_of(members)
    largest = survivors[np.lexsort((survivors["survivor_id"], -survivors["size"].astype(np.int64)))[:LARGEST_SHOWN]]
    methods = np.bincount(members["method"], minlength=len(METHODS)).tolist()
    return Clusters(
        clusters=len(survivors),
        duplicates={method: count for method, count in zip(METHODS[1:], methods[1:], strict=True) if count},
        without_one_survivor=clusters_at_fault(members),
        largest=[Cluster(survivor=each["survivor_id"].decode(), size=int(each["size"])) for each in largest],
        histograms={CLUSTER_SIZES.column: CLUSTER_SIZES.count(pl.Series(survivors["size"]))},
    )
