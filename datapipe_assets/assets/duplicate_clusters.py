from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.duplicate_pairs import duplicate_pairs
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.support.cluster_checks import CLUSTER_GATES, audit, describe_clusters
from datapipe_assets.assets.support.cluster_tables import CLUSTER_COLUMNS, CLUSTER_SIZES, member_table, signature_tables
from datapipe_assets.commit.exchange import addressed, write_by_shard
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.tally import Tally, add_up
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.addresses import row_of, within
from datapipe_assets.stages.dedup.clusters import SIGNATURE_COLUMNS, find_clusters
from datapipe_assets.stages.dedup.pairs import connect
from datapipe_assets.stages.dedup.recurring import PASSAGE, levels_of, to_remove
from datapipe_assets.stages.dedup.semantic import semantic_pairs


@stage(
    group="deduplicate",
    grain=Grain.CRAWL,
    version=1,
    inputs=[extracted, rule_filtered, signatures, duplicate_pairs],
    settings=lambda recipe: recipe.dedup.model_dump(
        include={"enabled", "exact", "minhash", "simhash", "semantic", "templates"}
    ),
    gates=CLUSTER_GATES,
    histograms=[CLUSTER_SIZES],
    columns=CLUSTER_COLUMNS,
)
def duplicate_clusters(work: Work) -> Tally:
    """Verified clusters, in which each duplicate resembles its own survivor, and the recurring passages to remove."""
    settings, buckets = work.recipe.dedup, work.outputs(duplicate_pairs)
    chunks = addressed(work.chunks(), [work.crawl.name])
    count = sum(chunk.documents for chunk in chunks.values())
    embeddings = partial(signature_tables, chunks, ["embedding"])
    width = next((len(table["embedding"][0]) for _, table in embeddings()), 0)
    paraphrases = [semantic_pairs(embeddings, count, width, settings.semantic.threshold, work.scratch)] if width else []

    def pairs() -> Iterator[pl.DataFrame]:
        yield from paraphrases
        yield from (work.read(bucket.files["pairs"]) for bucket in buckets)

    components = connect(pairs)
    tables = signature_tables(chunks, SIGNATURE_COLUMNS + ["embedding"] * bool(width), components.documents)
    members = find_clusters(tables, components, settings, work.scratch, width)
    write_by_shard(work, "members", chunks, partial(member_table, members, np.array(members["document"])))

    duplicates = members["document"][members["method"] != 0]
    for level in levels_of(settings, work.kind):
        files = (file for bucket in buckets for name, file in bucket.files.items() if name.startswith(level))
        passages = to_remove(
            (np.frombuffer(work.read_bytes(file), PASSAGE) for file in files), duplicates, level, settings
        )
        write_by_shard(work, level, chunks, partial(_passage_table, passages))
    return add_up([describe_clusters(work, members), audit(work, members, chunks), {"documents": {"in": count}}])


def _passage_table(passages: pl.DataFrame, address: int) -> pl.DataFrame:
    own = passages[within(passages["document"].to_numpy(), address)]
    return own.select("number", row=pl.Series(row_of(own["document"].to_numpy())))
