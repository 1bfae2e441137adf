"""From a crawl's pairs to its verified clusters. Only addresses pass through the stage that sees the whole crawl."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from datapipe_assets.assets.duplicate_keys import duplicate_keys
from datapipe_assets.assets.duplicate_pairs import duplicate_pairs
from datapipe_assets.assets.support import clustering
from datapipe_assets.assets.support.clustering import Candidates, Clusters
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import Dedup, Semantic
from datapipe_assets.stages.dedup.clusters import MEMBER, METHODS
from datapipe_assets.stages.dedup.pairs import as_pairs, connect
from datapipe_assets.stages.dedup.semantic import semantic_pairs
from datapipe_assets.stages.dedup.spill import gathered

AUDITED_PAIRS = 60


class Components(Candidates):
    embedding_width: int = 0


@stage(
    group="deduplicate",
    grain=Grain.CRAWL,
    section="dedup",
    inputs=[duplicate_keys, duplicate_pairs],
    needs=lambda recipe: ["signatures.embedding"] if recipe.dedup.encoder_files else [],
    columns=clustering.LABEL_COLUMNS,
)
def duplicate_components(work: Work, semantic: Semantic) -> Components:
    """A label for each set of documents that candidate pairs connect."""
    crawl, sizes = work.crawl.name, work.summary(duplicate_keys).by_shard
    firsts = {chunk: first for chunk, first in clustering.first_addresses(work.chunks()).items() if chunk.alive}

    def embeddings() -> Iterator[pl.DataFrame]:
        return (clustering.with_addresses(work, chunk, first) for chunk, first in firsts.items())

    pairs, width = clustering.read_pairs(work, duplicate_pairs), next((len(t["embedding"][0]) for t in embeddings()), 0)
    if width:
        paraphrases = semantic_pairs(embeddings, sum(sizes.values()), width, semantic.threshold, work.scratch)
        pairs = chain(pairs, [as_pairs(paraphrases)])
    labelled = connect(pairs, [crawl], {(crawl, shard): size for shard, size in sizes.items()})
    return Components(candidates=clustering.send_labels(work, labelled).candidates, embedding_width=width)


@stage(
    group="deduplicate",
    grain=Grain.SHARD,
    inputs=[duplicate_components],
    needs=clustering.SKETCH_NEEDS,
    columns=clustering.LABEL_COLUMNS,
)
def duplicate_candidates(work: Work) -> Candidates:
    """The signatures of the labelled documents, sent to the bucket of their label."""
    width = work.summary(duplicate_components).embedding_width
    return clustering.send_candidates(work, duplicate_components, pl.lit(1), width)


@stage(
    group="deduplicate",
    grain=Grain.BUCKET,
    inputs=[duplicate_components, duplicate_candidates],
    gates=[clustering.ONE_SURVIVOR],
    histograms=[clustering.CLUSTER_SIZES],
    columns=clustering.MEMBER_COLUMNS,
)
def duplicate_clusters(work: Work, dedup: Dedup) -> Clusters:
    """Verified clusters, in which each duplicate resembles its own survivor."""
    crawls, width = [work.crawl.name], work.summary(duplicate_components).embedding_width
    summaries, audited = [], np.empty(0, MEMBER)
    for number, members in enumerate(
        gathered(clustering.verify_bucket(work, duplicate_candidates, crawls, dedup, width))
    ):
        clustering.send_members(work, crawls, members)
        work.write(f"duplicates/{number}", members["document"][members["method"] != 0].tobytes())
        summaries.append(clustering.describe_clusters(members))
        audited = first_by_content(np.concatenate([audited, members[members["method"] == METHODS.index("minhash")]]))
    if len(audited):
        work.write("audited", audited.tobytes())
    return Clusters.total(summaries).with_largest_only()


def first_by_content(matches: np.ndarray) -> np.ndarray:
    """A sample that follows the survivors' hashes, so that it does not depend on the shards."""
    return matches[np.argsort(matches["survivor_exact"], kind="stable")[:AUDITED_PAIRS]]
