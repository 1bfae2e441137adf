import polars as pl

from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.duplicate_clusters import duplicate_clusters
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.support.cluster_tables import CLUSTER_COLUMNS
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.exchange import read_for_chunk
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import KEPT, Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.stages.dedup.recurring import levels_of
from datapipe_assets.stages.dedup.trim import repeated_lines, sentence_spans, trimmed
from partitions.partition import Grain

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
        **{
            name: Column(each.dtype, each.description, _FROM_CLUSTERS)
            for name, each in CLUSTER_COLUMNS.items()
            if name in ("cluster_size", "split_key")
        },
        "removed_lines": Column(pl.List(pl.UInt32), "Repeated and template lines, and those of C4.", _FROM_LINES),
        "removed_spans": Column(pl.List(pl.UInt32), "Starts and ends, in bytes, of repeated sentences.", _FROM_LINES),
    },
)
def deduplicated(work: Work) -> Tally:
    """Each document's survivor, and the lines and sentences that come out of it."""
    settings, clusters = work.recipe.dedup, work.output(duplicate_clusters)

    def decide(chunk: Chunk) -> pl.DataFrame:
        hashes = ["exact", "line_hashes", "line_words"]
        rows = chunk.rows({signatures: hashes, extracted: ["text"], rule_filtered: ["removed_lines"]})
        passages = {level: read_for_chunk(work, clusters, level, chunk) for level in levels_of(settings, work.kind)}
        runs = passages.pop("sentence_runs", None)
        lines = [table.select("row", "number") for table in passages.values()]
        lines.append(repeated_lines(rows if settings.enabled and settings.repeated_lines else rows.clear(), work.kind))
        rows = _joined(rows, pl.concat(lines).group_by("row").agg(more_lines="number"))
        rows = _joined(rows, read_for_chunk(work, clusters, "members", chunk))
        no_spans = pl.lit([], pl.List(pl.UInt32))
        rows = (
            _joined(rows, sentence_spans(rows, runs))
            if runs is not None and runs.height
            else rows.with_columns(removed_spans=no_spans)
        )
        rows = rows.with_columns(
            pl.col("removed_lines").list.set_union(pl.col("more_lines").fill_null([])).list.sort(),
            pl.col("removed_spans").fill_null([]),
            pl.col("cluster_size").fill_null(1),
            pl.col("split_key").fill_null(pl.col("exact")),
            duplicate_of=pl.when(pl.col("method") != "survivor").then("survivor"),
        )
        was_trimmed = pl.col("more_lines").is_not_null() | (pl.col("removed_spans").list.len() > 0)
        cut = rows.filter(was_trimmed)
        too_short = cut["row"].filter(trimmed(cut).str.len_chars() < settings.min_characters_left)
        fate = pl.coalesce(
            pl.col("method").replace_strict(
                {} if settings.mode == "soft" else _FATES, default=None, return_dtype=pl.String
            ),
            pl.when(pl.col("row").is_in(too_short.to_list())).then(pl.lit("too_short_after_dedup")),
            pl.lit(KEPT),
        )
        return rows.with_columns(fate=fate).select(*deduplicated.columns)

    return work.map_chunks(decide)


def _joined(rows: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    return rows.join(more, "row", "left", maintain_order="left")
