import polars as pl
from xxhash import xxh3_128_hexdigest

from datapipe_assets.assets.cross_crawl_clusters import cross_crawl_checked, cross_crawl_clusters
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.support.clustering import first_addresses, member_table, received_members, with_addresses
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.weights import weight_of


@stage(
    group="across_crawls",
    grain=Grain.SHARD,
    section="dedup",
    inputs=[signatures, cross_crawl_clusters],
    waits_for=[cross_crawl_checked],
    needs=["cluster_size", "duplicate_of", "deduplicated.split_key"],
    columns={
        "duplicate_of": Column(pl.String, "The id of the survivor that it resembles, in any crawl."),
        "cluster": Column(pl.String, "The survivor of its cluster across crawls, kept or not.", internal=True),
        "weight": Column(pl.Float64, "How often, on average, `dedup.mode` wants it packed.", internal=True),
        "split_key": Column(pl.UInt64, "Its survivor's exact hash, which picks the split.", internal=True),
    },
)
def cross_crawl_deduplicated(work: Work, enabled: bool, scope: str, mode: str) -> Counts:
    """The finished corpus: what is left once copies in other crawls and sources are out."""
    members = received_members(work, cross_crawl_clusters)
    firsts = {chunk.name: first for chunk, first in first_addresses(work.chunks()).items()}
    spans_crawls = enabled and scope == "all"
    is_copy = (pl.col("method") != "survivor") & spans_crawls
    size = pl.coalesce("size", "cluster_size") if spans_crawls else pl.col("cluster_size")
    survivor = pl.when(pl.col("survivor") != "").then("survivor")
    duplicate_of = pl.coalesce(pl.when(is_copy).then(survivor), "duplicate_of")

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, Counts]:
        rows = with_addresses(work, chunk, firsts[chunk.name])
        rows = rows.join(member_table(members.of(chunk, firsts[chunk.name])), "document", "left", maintain_order="left")
        table = rows.select(
            "row",
            "id",
            fate=pl.when(is_copy & (mode != "soft")).then(pl.lit("cross_crawl_duplicate")).otherwise(pl.lit(KEPT)),
            duplicate_of=duplicate_of,
            cluster=survivor,
            weight=weight_of(size, duplicate_of.is_not_null(), mode),
            split_key=pl.coalesce("survivor_exact", "split_key"),
        )
        return table, Counts()

    return work.map_chunks(decide, lambda chunk: xxh3_128_hexdigest(members.key(chunk, firsts[chunk.name])))
