from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from datapipe_assets.assets.duplicate_clusters import duplicate_clusters, first_by_content
from datapipe_assets.assets.duplicate_keys import PROBE, duplicate_keys, smallest_ids
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.support.clustering import CLUSTER_SIZES, Clusters, first_addresses, with_addresses
from datapipe_assets.commit.gates import Gate, Ratio, rate_gate
from datapipe_assets.commit.stage import Column, Stage, stage
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import MinHash
from datapipe_assets.stages.dedup.addresses import NUMBER_MASK, shard_of, within
from datapipe_assets.stages.dedup.audit import true_jaccard
from datapipe_assets.stages.dedup.clusters import MEMBER
from datapipe_assets.stages.dedup.signatures import shingles_of

PROBES, MARGIN = 100, 0.15


class CrawlClusters(Clusters):
    by_shard: dict[int, int] = {}
    """The documents that were compared."""
    audited_pairs: int = 0
    false_merges: int = 0

    @property
    def documents(self) -> int:
        return sum(self.by_shard.values())

    def positions(self, addresses: np.ndarray) -> np.ndarray:
        """Each document's number in the whole crawl, which is its bit in the file `duplicates`."""
        sizes = [self.by_shard.get(shard, 0) for shard in range(max(self.by_shard, default=0))]
        return np.cumsum([0, *sizes])[shard_of(addresses)] + (addresses & NUMBER_MASK).astype(np.int64)


def _share_gate(
    name: str, what: str, bound: str, rate: Callable[[CrawlClusters], Ratio], advice: str, min_count: int | None = None
) -> Gate:
    return rate_gate(
        name,
        f"Bounds {what}.",
        bound=bound,
        rates=lambda clusters: {what: rate(clusters)},
        causes=lambda clusters: clusters.duplicates,
        advice=advice,
        min_count=min_count,
    )


_SEE_LARGEST = "See `largest` in the metadata: a crawler trap, or the same files twice, can cause this."
_GATES = [
    _share_gate(
        "duplicate_rate",
        "the share of duplicates",
        "max_duplicate_share",
        lambda clusters: (sum(clusters.duplicates.values()), clusters.documents),
        _SEE_LARGEST,
    ),
    _share_gate(
        "largest_cluster",
        "the largest cluster's share",
        "max_cluster_share",
        lambda clusters: (max((each.size for each in clusters.largest), default=0), clusters.documents),
        _SEE_LARGEST,
    ),
    _share_gate(
        "merged_pairs",
        "the share of sampled matches that are unlike each other",
        "max_false_merges",
        lambda clusters: (clusters.false_merges, clusters.audited_pairs),
        "Their true Jaccard similarity is far below `dedup.minhash.threshold`.",
        min_count=20,
    ),
]


@stage(
    group="deduplicate",
    grain=Grain.CRAWL,
    section="dedup",
    inputs=[signatures, duplicate_keys, duplicate_clusters],
    needs=["text"],
    gates=_GATES,
    histograms=[CLUSTER_SIZES],
    columns={"duplicates": Column(pl.Binary, "A bit for each document, set if it is a duplicate.")},
)
def clusters_checked(work: Work, enabled: bool, minhash: MinHash) -> CrawlClusters:
    """The crawl's duplicates in all, held against their bounds, with a sample of matches checked on their text."""
    clusters = CrawlClusters(**dict(work.summary(duplicate_clusters).with_largest_only()))
    clusters.by_shard = work.summary(duplicate_keys).by_shard
    is_duplicate = np.zeros(clusters.documents, np.bool_)
    for addresses in _stored(work, duplicate_clusters, "duplicates/", np.dtype(np.uint64)):
        is_duplicate[clusters.positions(addresses)] = True
    work.write("duplicates", np.packbits(is_duplicate, bitorder="little").tobytes())
    probes = np.empty(0, PROBE)
    if enabled and minhash.enabled:
        for more in _stored(work, duplicate_keys, "probes", PROBE):
            probes = smallest_ids(np.concatenate([probes, more]))
        matches = first_by_content(
            np.concatenate([np.empty(0, MEMBER), *_stored(work, duplicate_clusters, "audited", MEMBER)])
        )
        clusters.audited_pairs, clusters.false_merges = len(matches), _unlike(work, matches, minhash.threshold - MARGIN)
    work.write("probes", probes[~is_duplicate[clusters.positions(probes["document"])]]["minhash"][:PROBES].tobytes())
    return clusters


def _stored(work: Work, upstream: Stage, prefix: str, dtype: np.dtype) -> Iterator[np.ndarray]:
    files = (file for each in work.manifests(upstream) for name, file in each.files.items() if name.startswith(prefix))
    return (np.frombuffer(work.files.read_bytes(file), dtype) for file in files)


def _unlike(work: Work, matches: np.ndarray, least: float) -> int:
    documents = np.unique(np.concatenate([matches["document"], matches["survivor"]]))
    shards, texts = set(shard_of(documents).tolist()), dict[int, str]()
    for chunk, first in first_addresses(work.chunks(lambda partition: partition.shard in shards)).items():
        if own := documents[within(documents, first, chunk.tables[signatures].kept)].tolist():
            texts |= (
                with_addresses(work, chunk, first)
                .filter(pl.col("document").is_in(own))
                .select("document", "text")
                .rows()
            )
    pairs = (pl.Series([texts[int(match["document"])], texts[int(match["survivor"])]]) for match in matches)
    return sum(true_jaccard(shingles_of(pair, work.crawl.kind), 0, 1) < least for pair in pairs)
