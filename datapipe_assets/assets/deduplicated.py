import numpy as np
import polars as pl
from xxhash import xxh3_128_hexdigest

from datapipe_assets.assets.clusters_checked import MARGIN, PROBES, clusters_checked
from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.duplicate_clusters import duplicate_clusters
from datapipe_assets.assets.recurring_passages import recurring_passages
from datapipe_assets.assets.support.clustering import (
    ShardRecords,
    first_addresses,
    member_table,
    received_members,
    with_addresses,
)
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.stage import EDIT_COLUMNS, Column, stage
from datapipe_assets.commit.summary import Counts
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup.audit import count_matches
from datapipe_assets.stages.dedup.recurring import REMOVED, levels_of
from datapipe_assets.stages.dedup.trim import with_removals

_FATES = {
    "exact": "exact_duplicate",
    "minhash": "near_duplicate",
    "simhash": "simhash_duplicate",
    "semantic": "semantic_duplicate",
}


class DedupCounts(Counts):
    probe_matches: dict[int, int] = {}
    """For each of a sample of survivors, the survivors that resemble it, itself included."""


def _duplicates_left(counts: DedupCounts) -> dict[str, Ratio]:
    matches = counts.probe_matches.values()
    return {"the share of sampled survivors that still have a duplicate": (sum(n > 1 for n in matches), len(matches))}


_DUPLICATES_LEFT = rate_gate(
    "duplicates_left",
    "A search of the whole crawl finds no duplicate of a sample of survivors.",
    bound="max_duplicates_left",
    rates=_duplicates_left,
    advice="More or smaller `dedup.minhash.bands` find more candidates.",
    min_count=PROBES,
)


@stage(
    group="deduplicate",
    grain=Grain.SHARD,
    inputs=[duplicate_clusters, clusters_checked, recurring_passages],
    waits_for=[crawl_drift],
    needs=["text", *(f"signatures.{name}" for name in ("exact", "minhash", "line_hashes", "line_words"))],
    crawl_gates=[_DUPLICATES_LEFT],
    columns={
        "duplicate_of": Column(pl.String, "The id of the survivor that it resembles."),
        "cluster_size": Column(pl.UInt32, "The copies in its cluster, itself included."),
        "split_key": Column(pl.UInt64, "Its survivor's exact hash, which picks the split.", internal=True),
        **EDIT_COLUMNS,
        "removed_spans": Column(pl.List(pl.UInt32), "Starts and ends, in bytes, of repeated sentences.", internal=True),
    },
)
def deduplicated(work: Work, dedup: Dedup) -> DedupCounts:
    """Each document's survivor, and the lines and sentences that come out of it."""
    kind, firsts = work.crawl.kind, {chunk.name: first for chunk, first in first_addresses(work.chunks()).items()}
    members = received_members(work, duplicate_clusters)
    passages = {level: ShardRecords(work, recurring_passages, level, REMOVED) for level in levels_of(dedup, kind)}
    probe_file = work.file(clusters_checked, "probes")
    probes = np.frombuffer(work.files.read_bytes(probe_file), np.uint32).reshape(-1, PERMUTATIONS)
    fate = pl.coalesce(
        pl.col("method").replace_strict({} if dedup.mode == "soft" else _FATES, default=None, return_dtype=pl.String),
        pl.when(pl.col("characters_left") < dedup.min_characters_left).then(pl.lit("too_short_after_dedup")),
        pl.lit(KEPT),
    )

    def key(chunk: Chunk) -> object:
        received = (records.key(chunk, firsts[chunk.name]) for records in [members, *passages.values()])
        return probe_file.sha256, list(map(xxh3_128_hexdigest, received))

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, DedupCounts]:
        rows = with_addresses(work, chunk, first := firsts[chunk.name])
        found = {level: records.of(chunk, first) for level, records in passages.items()}
        removed = {
            level: pl.DataFrame({"row": rows["row"].gather(own["document"] - first), "number": own["number"]})
            for level, own in found.items()
        }
        rows = with_removals(rows, removed, kind, dedup.enabled and dedup.repeated_lines)
        rows = rows.join(member_table(members.of(chunk, first)), "document", "left", maintain_order="left")
        rows = rows.with_columns(
            cluster_size=pl.col("size").fill_null(1),
            split_key=pl.coalesce("survivor_exact", "exact"),
            duplicate_of=pl.when(pl.col("method") != "survivor").then("survivor"),
            fate=fate,
        )
        survivors = rows["minhash"].filter(rows["duplicate_of"].is_null()).to_numpy()
        matches = count_matches(probes, survivors, min(dedup.minhash.threshold + MARGIN / 3, 1))
        sentences = int(rows["removed_spans"].list.len().sum()) // 2
        edits = {"repeated_sentence": sentences} if sentences else {}
        return rows.select(*work.stage.all_columns), DedupCounts(
            probe_matches=dict(enumerate(matches.tolist())), edits=edits
        )

    return work.map_chunks(decide, key)
