from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.cross_crawl_duplicates import cross_crawl_duplicates, kind_rank
from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.support.cluster_checks import ONE_SURVIVOR, describe_clusters
from datapipe_assets.assets.support.cluster_tables import CLUSTER_COLUMNS, CLUSTER_SIZES, member_table, signature_tables
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.exchange import addressed, read_for_chunk, write_by_shard
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT
from datapipe_assets.stages.dedup.bloom import bands_needed, bloom_members
from datapipe_assets.stages.dedup.clusters import METHODS, SIGNATURE_COLUMNS, find_clusters
from datapipe_assets.stages.dedup.pairs import connect
from datapipe_assets.stages.dedup.weights import weight_of


def _losses(tally: Tally) -> dict[str, Ratio]:
    lost = tally.get("near_duplicates_by_crawl", {})
    return {
        f"the share lost by {crawl}": (n, count_of(tally, "documents_by_crawl", crawl)) for crawl, n in lost.items()
    }


_SOURCE_LOSS = rate_gate(
    "source_loss",
    "No crawl is almost wholly a near copy of others.",
    bound="max_source_loss",
    rates=_losses,
    causes="near_duplicates_by_crawl",
    advice='`dedup.scope = "crawl"` keeps copies that lie in different crawls.',
)


@stage(
    group="across_crawls",
    grain=Grain.DATASET,
    version=1,
    inputs=[signatures, deduplicated, scrubbed, cross_crawl_duplicates],
    settings=lambda recipe: recipe.dedup,
    gates=[ONE_SURVIVOR, _SOURCE_LOSS],
    histograms=[CLUSTER_SIZES],
    columns=CLUSTER_COLUMNS,
)
def cross_crawl_clusters(work: Work) -> Tally:
    """Verified clusters over all the dataset's crawls, with the sizes of their own clusters summed."""
    settings, crawls, buckets = work.recipe.dedup, work.plan.members, work.outputs(cross_crawl_duplicates)
    chunks = addressed(work.chunks(), crawls)
    if "hits" in buckets[0].files:
        needed = bands_needed(settings.minhash.bands, settings.minhash.band_size, settings.minhash.threshold)
        members = bloom_members((work.read(bucket.files["hits"]) for bucket in buckets), needed)
        tally: Tally = {"rows": {"members": len(members)}}
    else:
        components = connect(lambda: (work.read(bucket.files["pairs"]) for bucket in buckets))
        members = find_clusters(_alive(work, chunks, components.documents), components, settings, work.scratch)
        tally = describe_clusters(work, members)
    write_by_shard(work, "members", chunks, partial(member_table, members, np.array(members["document"])))

    are_dropped = settings.enabled and settings.scope == "all" and settings.mode != "soft"
    near = members["document"][(members["method"] > METHODS.index("exact")) & are_dropped] >> CRAWL_SHIFT
    lost = dict(zip(crawls, np.bincount(near.astype(np.intp), minlength=len(crawls)).tolist(), strict=True))
    sizes: list[Tally] = [{"documents_by_crawl": {chunk.crawl: chunk.documents}} for chunk in chunks.values()]
    return add_up([tally, {"near_duplicates_by_crawl": lost}, *sizes])


def cross_crawl_fates(work: Work, chunk: Chunk) -> pl.DataFrame:
    """`row`, `id`, `fate`, `duplicate_of`, `weight` and `split_key` of each document that `scrubbed` kept.

    The caller has `deduplicated`, `scrubbed` and `cross_crawl_clusters` among its inputs.
    """
    settings = work.recipe.dedup
    own = chunk.rows({scrubbed: [], deduplicated: ["cluster_size", "split_key", "duplicate_of"]})
    members = read_for_chunk(work, work.output(cross_crawl_clusters), "members", chunk)
    rows = own.join(members, "row", "left", suffix="_across", maintain_order="left")
    spans_crawls = settings.enabled and settings.scope == "all"
    is_copy = (pl.col("method") != "survivor") & spans_crawls
    is_dropped = is_copy & (settings.mode != "soft")
    size = pl.coalesce("cluster_size_across", "cluster_size") if spans_crawls else pl.col("cluster_size")
    return rows.select(
        "row",
        "id",
        fate=pl.when(is_dropped).then(pl.lit("cross_crawl_duplicate")).otherwise(pl.lit(KEPT)),
        duplicate_of=pl.when(is_copy & (pl.col("survivor") != "")).then("survivor").otherwise("duplicate_of"),
        weight=weight_of(size, settings.mode),
        split_key=pl.coalesce("split_key_across", "split_key"),
    )


def _alive(work: Work, chunks: dict[int, Chunk], candidates: np.ndarray) -> Iterator[tuple[int, pl.DataFrame]]:
    """Only what has passed every stage may survive for others."""
    size = pl.lit(1) if work.recipe.dedup.mode == "soft" else pl.col("cluster_size")
    for address, table in signature_tables(chunks, SIGNATURE_COLUMNS, candidates):
        chunk = chunks[address]
        alive = chunk.rows({scrubbed: [], deduplicated: ["cluster_size"]}).select("row", size=size)
        yield address, table.join(alive, "row", maintain_order="left").with_columns(rank=kind_rank(chunk.kind))
