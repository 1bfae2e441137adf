"""From the pairs between crawls to verified clusters, as within a crawl."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from datapipe_assets.assets.clusters_checked import CrawlClusters, clusters_checked
from datapipe_assets.assets.cross_crawl_duplicates import cross_crawl_duplicates
from datapipe_assets.assets.scrubbed import safety_checked, scrubbed
from datapipe_assets.assets.support import clustering
from datapipe_assets.assets.support.checks import Totals
from datapipe_assets.assets.support.clustering import Candidates, Clusters
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import Dedup, MinHash
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT
from datapipe_assets.stages.dedup.bloom import bands_needed
from datapipe_assets.stages.dedup.clusters import MEMBER, METHODS, find_clusters
from datapipe_assets.stages.dedup.pairs import PAIR, connect
from datapipe_assets.stages.dedup.spill import gathered


class CrossCrawlClusters(Clusters):
    near_duplicates_by_crawl: dict[str, int] = {}
    documents_by_crawl: dict[str, int] = {}


@stage(
    group="across_crawls",
    grain=Grain.DATASET,
    section="dedup",
    inputs=[clusters_checked, cross_crawl_duplicates],
    by_crawl=True,
    columns=clustering.LABEL_COLUMNS,
)
def cross_crawl_components(work: Work, minhash: MinHash) -> Candidates:
    """A label for each set of documents that pairs between crawls connect."""
    crawls = {each.partition.crawl or "": CrawlClusters(**each.summary) for each in work.manifests(clusters_checked)}
    sizes = {(name, shard): size for name, crawl in crawls.items() for shard, size in crawl.by_shard.items()}
    pairs = clustering.read_pairs(work, cross_crawl_duplicates)
    if "hits" in work.manifests(cross_crawl_duplicates)[0].files:
        pairs = _known_to_bloom_filter(work, bands_needed(minhash.bands, minhash.band_size, minhash.threshold))
    return clustering.send_labels(work, connect(pairs, list(crawls), sizes))


@stage(
    group="across_crawls",
    grain=Grain.SHARD,
    section="dedup",
    inputs=[cross_crawl_components],
    needs=[*clustering.SKETCH_NEEDS, "cluster_size"],
    columns=clustering.LABEL_COLUMNS,
)
def cross_crawl_candidates(work: Work, mode: str) -> Candidates:
    """The signatures of the labelled documents, sent to the bucket of their label. Only kept ones may survive."""
    size = pl.lit(1) if mode == "soft" else pl.col("cluster_size")
    return clustering.send_candidates(work, cross_crawl_components, size)


@stage(
    group="across_crawls",
    grain=Grain.DATASET_BUCKET,
    inputs=[cross_crawl_candidates],
    by_crawl=True,
    gates=[clustering.ONE_SURVIVOR],
    histograms=[clustering.CLUSTER_SIZES],
    columns=clustering.MEMBER_COLUMNS,
)
def cross_crawl_clusters(work: Work, dedup: Dedup) -> CrossCrawlClusters:
    """Verified clusters over all the dataset's crawls, with the sizes of their own clusters summed."""
    crawls = [commits.crawl or "" for commits in work.inputs[cross_crawl_candidates.name]]
    is_bloom = dedup.enabled and dedup.index == "bloom"
    batches = clustering.verify_bucket(
        work, cross_crawl_candidates, crawls, dedup, find=_unverified if is_bloom else find_clusters
    )
    summaries: list[Clusters] = []
    for members in gathered(batches):
        clustering.send_members(work, crawls, members)
        summaries.append(
            Clusters(duplicates={"minhash": len(members)}) if is_bloom else clustering.describe_clusters(members)
        )
        if dedup.enabled and dedup.scope == "all" and dedup.mode != "soft":
            near = members["document"][members["method"] > METHODS.index("exact")] >> CRAWL_SHIFT
            lost = {
                crawls[number]: int(count) for number, count in zip(*np.unique(near, return_counts=True), strict=True)
            }
            summaries.append(CrossCrawlClusters(near_duplicates_by_crawl=lost))
    return CrossCrawlClusters.total(summaries).with_largest_only()


def _losses(clusters: CrossCrawlClusters) -> dict[str, Ratio]:
    lost, sizes = clusters.near_duplicates_by_crawl, clusters.documents_by_crawl
    return {f"the share lost by {crawl}": (lost.get(crawl, 0), size) for crawl, size in sizes.items()}


_SOURCE_LOSS = rate_gate(
    "source_loss",
    "No crawl is almost wholly a near copy of others.",
    bound="max_source_loss",
    rates=_losses,
    causes=lambda clusters: clusters.near_duplicates_by_crawl,
    advice='`dedup.scope = "crawl"` keeps copies that lie in different crawls.',
)


@stage(
    group="across_crawls",
    grain=Grain.DATASET,
    inputs=[safety_checked, cross_crawl_clusters],
    gates=[_SOURCE_LOSS],
    histograms=[clustering.CLUSTER_SIZES],
    columns={"near_duplicates_by_crawl": Column(pl.Int64, "What each crawl loses to the others.")},
)
def cross_crawl_checked(work: Work) -> CrossCrawlClusters:
    """The duplicates between crawls in all, and what each crawl loses by them, held against its bound."""
    clusters = work.summary(cross_crawl_clusters).with_largest_only()
    for manifest in work.manifests(safety_checked):
        clusters.documents_by_crawl[manifest.partition.crawl or ""] = Totals(**manifest.summary).of(scrubbed).kept
    return clusters


def _known_to_bloom_filter(work: Work, needed: int) -> Iterator[np.ndarray]:
    """The documents of which enough keys were known, each as a pair with itself."""
    hits = pl.concat(work.files.read(bucket.files["hits"]) for bucket in work.manifests(cross_crawl_duplicates))
    yield np.repeat(hits.group_by("document").sum().filter(pl.col("keys") >= needed)["document"].to_numpy(), 2).view(
        PAIR
    )


def _unverified(candidates: np.ndarray, _sketches: np.ndarray, _settings: Dedup) -> np.ndarray:
    """A Bloom filter does not know whose key it held, so these are members of clusters with no known survivor."""
    members = np.zeros(len(candidates), MEMBER)
    members["document"], members["method"], members["size"] = candidates["document"], METHODS.index("minhash"), 1
    return members
