import polars as pl

from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.duplicate_clusters import duplicate_clusters
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.exchange import read_for_chunk
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.recurring import levels_of
from datapipe_assets.stages.dedup.trim import with_removals

_FATES = {
    "exact": "exact_duplicate",
    "minhash": "near_duplicate",
    "simhash": "simhash_duplicate",
    "semantic": "semantic_duplicate",
}
_FROM_LINES = {"rule_filtered": ["removed_lines"], "signatures": ["line_hashes", "sentence_hashes"]}
_FROM_CLUSTERS = {"duplicate_clusters": ["survivor", "split_key", "cluster_size"]}


@stage(
    group="deduplicate",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted, language_tagged, rule_filtered, signatures, duplicate_clusters, crawl_drift],
    settings=lambda recipe: (
        recipe.dedup.mode == "soft",
        recipe.dedup.model_dump(include={"enabled", "repeated_lines", "min_characters_left"}),
    ),
    columns={
        "duplicate_of": Column(pl.String, "The id of the survivor that it resembles.", _FROM_CLUSTERS),
        "cluster_size": Column(pl.UInt32, "The copies in its cluster, itself included.", _FROM_CLUSTERS),
        "split_key": Column(pl.UInt64, "Its survivor's exact hash, which picks the split.", _FROM_CLUSTERS),
        "removed_lines": Column(pl.List(pl.UInt32), "Repeated and template lines, and those of C4.", _FROM_LINES),
        "removed_spans": Column(pl.List(pl.UInt32), "Starts and ends, in bytes, of repeated sentences.", _FROM_LINES),
    },
)
def deduplicated(work: Work) -> Tally:
    """Each document's survivor, and the lines and sentences that come out of it."""
    settings, clusters = work.recipe.dedup, work.output(duplicate_clusters)

    fates = {} if settings.mode == "soft" else _FATES
    fate = pl.coalesce(
        pl.col("method").replace_strict(fates, default=None, return_dtype=pl.String),
        pl.when(pl.col("characters_left") < settings.min_characters_left).then(pl.lit("too_short_after_dedup")),
        pl.lit(KEPT),
    )

    def decide(chunk: Chunk) -> pl.DataFrame:
        hashes = ["exact", "line_hashes", "line_words"]
        rows = chunk.rows({signatures: hashes, extracted: ["text"], rule_filtered: ["removed_lines"]})
        passages = {level: read_for_chunk(work, clusters, level, chunk) for level in levels_of(settings, work.kind)}
        rows = with_removals(rows, passages, work.kind, settings.enabled and settings.repeated_lines)
        rows = rows.join(read_for_chunk(work, clusters, "members", chunk), "row", "left", maintain_order="left")
        return rows.with_columns(
            pl.col("cluster_size").fill_null(1),
            pl.col("split_key").fill_null(pl.col("exact")),
            duplicate_of=pl.when(pl.col("method") != "survivor").then("survivor"),
            fate=fate,
        ).select(*work.stage.columns)

    return work.map_chunks(decide)
