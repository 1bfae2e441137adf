from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.mixture_quantiles import mixture_quantiles
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts, count_values
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.pool import IS_TRAINING, choose_splits, draws_of
from datapipe_assets.stages.mix.quantiles import quantiles_of
from datapipe_assets.stages.mix.shares import Stock

MILLI = 1000
"""Weighted tokens are counted in whole thousandths, so that their sum does not depend on the shards."""

_OWN_NEEDS = ["cross_crawl_deduplicated.weight", "cross_crawl_deduplicated.split_key", "token_count"]


class GroupCounts(Counts):
    millitokens: dict[str, int] = {}
    """Training tokens times their weights, by sort: 1 if synthetic or else 0, and then the band in each phase."""
    weights: dict[str, int] = {}
    """With phases, the documents of each weight."""

    def stock(self, phase_number: int = 0) -> Stock:
        """What a phase would have at hand if it were the first."""
        totals: dict[tuple[int, int], int] = {}
        for sort, count in self.millitokens.items():
            is_synthetic, *bands = map(int, sort.split())
            totals[bands[phase_number], is_synthetic] = totals.get((bands[phase_number], is_synthetic), 0) + count
        band, synthetic, counts = np.array([(*key, n) for key, n in sorted(totals.items())], np.int64).reshape(-1, 3).T
        return Stock(band, synthetic == 1, np.zeros(len(band)), counts / MILLI)


@stage(
    group="dataset",
    grain=Grain.SHARD,
    section="dataset",
    inputs=[mixture_quantiles],
    needs=lambda recipe: [*_OWN_NEEDS, *recipe.mixture.columns],
    columns={
        "group": Column(pl.String, "Its group in the mixture. With phases, the first that it fits, as PHASE/GROUP."),
        "split": Column(pl.String, "train, valid or test; the same for a whole cluster of duplicates."),
        "bands": Column(pl.List(pl.Int32), "In each phase, its group and place on the curve.", internal=True),
        "draw": Column(
            pl.UInt64, "Its seeded random number, from which its places in the shuffle follow.", internal=True
        ),
        "weight": Column(pl.Float64, "As deduplication gave it.", internal=True),
        "token_count": Column(pl.UInt32, "As `tokenized` gave it, where it is quicker to read.", internal=True),
    },
)
def grouped(work: Work, mixture: Mixture, valid_share: float, test_share: float, seed: int) -> GroupCounts:
    """Each document's group, split and random number."""
    groupings, crawl = [Grouping(phase) for phase in mixture.curriculum], work.crawl
    file = work.manifests(mixture_quantiles)[0].files.get("quantiles")
    quantile_table = work.files.read(file) if file else pl.DataFrame()
    ungrouped = pl.when(pl.col("group").is_null()).then(pl.lit("not_in_mixture"))
    fate = ungrouped.when(pl.col("token_count") < 2).then(pl.lit("no_tokens")).otherwise(pl.lit(KEPT))
    weighted = (pl.col("weight") * pl.col("token_count") * MILLI).round().cast(pl.Int64)

    def quantiles(grouping: Grouping, number: int, documents: pl.DataFrame) -> np.ndarray:
        return quantiles_of(documents, grouping.groups[number], grouping.names[number], quantile_table)

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, GroupCounts]:
        rows, selectors = chunk.read(_OWN_NEEDS), chunk.read(mixture.columns)
        bands = [each.bands(selectors, crawl.name, crawl.kind, partial(quantiles, each)) for each in groupings]
        table = rows.with_columns(
            group=pl.coalesce(each.names_of(own) for each, own in zip(groupings, bands, strict=True)),
            bands=pl.Series(np.column_stack(bands)).arr.to_list(),
            split=choose_splits(rows["split_key"], valid_share, test_share),
            draw=draws_of(rows, seed, int(digest(crawl.name, chunk.name)[:15], 16)),
        ).with_columns(fate=fate)
        at_hand = sorted(table.filter(IS_TRAINING, fate=KEPT).group_by("bands").agg(weighted.sum()).rows())
        counts = GroupCounts(
            millitokens={" ".join(map(str, [int(crawl.kind == "synthetic"), *own])): n for own, n in at_hand},
            weights=count_values(table["weight"]) if mixture.phases else {},
        )
        return table.select(*work.stage.all_columns), counts

    return work.map_chunks(decide, lambda chunk: file and file.sha256)
