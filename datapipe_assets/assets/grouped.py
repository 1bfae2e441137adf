import numpy as np
import polars as pl

from datapipe_assets.assets.tokenized import tokens_checked
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import group_number, groups_of
from datapipe_assets.stages.mix.pool import IS_TRAINING, choose_splits, draws_of

MILLI = 1000
"""Weighted tokens are counted in whole thousandths, so that their sum does not depend on the shards."""

_OWN_NEEDS = ["cross_crawl_deduplicated.weight", "cross_crawl_deduplicated.split_key", "token_count"]


class GroupCounts(Counts):
    millitokens: dict[str, int] = {}
    """By group: training tokens times their weights."""
    synthetic_millitokens: dict[str, int] = {}


@stage(
    group="dataset",
    grain=Grain.SHARD,
    section="dataset",
    waits_for=[tokens_checked],
    needs=lambda recipe: [*_OWN_NEEDS, *recipe.mixture.columns],
    columns={
        "group": Column(pl.String, "Its group in the mixture."),
        "split": Column(pl.String, "train, valid or test; the same for a whole cluster of duplicates."),
        "draw": Column(
            pl.UInt64, "Its seeded random number, from which its places in the shuffle follow.", internal=True
        ),
        "weight": Column(pl.Float64, "As deduplication gave it.", internal=True),
        "token_count": Column(pl.UInt32, "As `tokenized` gave it, where it is quicker to read.", internal=True),
    },
)
def grouped(work: Work, mixture: Mixture, valid_share: float, test_share: float, seed: int) -> GroupCounts:
    """Each document's group, split and random number."""
    groups, crawl = groups_of(mixture), work.crawl
    names = pl.Series([group.name for group in groups])
    ungrouped = pl.when(pl.col("group").is_null()).then(pl.lit("not_in_mixture"))
    fate = ungrouped.when(pl.col("token_count") < 2).then(pl.lit("no_tokens")).otherwise(pl.lit(KEPT))
    weighted = (pl.col("weight") * pl.col("token_count") * MILLI).round().cast(pl.Int64)

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, GroupCounts]:
        rows, selectors = chunk.read(_OWN_NEEDS), chunk.read(mixture.columns)
        table = rows.with_columns(
            group=names.gather(selectors.with_columns(group=group_number(groups, crawl.name, crawl.kind))["group"]),
            split=choose_splits(rows["split_key"], valid_share, test_share),
            draw=draws_of(rows, seed, int(digest(crawl.name, chunk.name)[:15], 16)),
        ).with_columns(fate=fate)
        at_hand = dict(sorted(table.filter(IS_TRAINING, fate=KEPT).group_by("group").agg(weighted.sum()).rows()))
        counts = (
            GroupCounts(synthetic_millitokens=at_hand)
            if crawl.kind == "synthetic"
            else GroupCounts(millitokens=at_hand)
        )
        return table.select(*work.stage.all_columns), counts

    return work.map_chunks(decide)


def tokens_at_hand(counts: GroupCounts, mixture: Mixture) -> np.ndarray:
    """A row for each group, of its other and its synthetic tokens."""
    tables = counts.millitokens, counts.synthetic_millitokens
    return np.array([[table.get(group.name, 0) for table in tables] for group in groups_of(mixture)]) / MILLI
