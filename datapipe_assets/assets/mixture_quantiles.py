"""For groups with quantiles or a curve: shards tally their tokens by score, and one small stage adds the tallies up."""

from collections.abc import Iterator

import polars as pl

from datapipe_assets.assets.tokenized import tokens_checked
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.quantiles import level_keys, quantile_table, refuse_too_many_rankings
from datapipe_assets.stages.mix.tally import add_up

_KEY = Column(pl.UInt64, "A ranking, and a level of score in it.")


class Levels(Summary):
    levels: int = 0


@stage(
    group="dataset",
    grain=Grain.SHARD,
    waits_for=[tokens_checked],
    needs=lambda recipe: list(dict.fromkeys(["token_count", *recipe.mixture.columns])),
    columns={"key": _KEY, "tokens": Column(pl.Int64, "The shard's tokens there.")},
)
def mixture_scores(work: Work, mixture: Mixture) -> Levels:
    """The tokens at each level of score, for the groups that go by quantile."""
    groupings = [Grouping(phase) for phase in mixture.curriculum if any(group.is_ranked for group in phase.groups)]
    if not groupings:
        return Levels()

    def tallies() -> Iterator[pl.DataFrame]:
        for documents in (work.documents(chunk) for chunk in work.chunks() if chunk.alive):
            for grouping in groupings:
                for number, is_candidate in grouping.candidates(documents, work.crawl.name, work.crawl.kind).items():
                    if grouping.groups[number].is_ranked and is_candidate.any():
                        rows = documents.filter(is_candidate)
                        keys = level_keys(rows, grouping.groups[number], grouping.names[number])
                        yield pl.DataFrame({"key": keys, "tokens": rows["token_count"].cast(pl.Int64)})

    if (tally := add_up(tallies())) is None:
        return Levels()
    refuse_too_many_rankings(tally)
    work.write("tally", tally)
    return Levels(levels=tally.height)


@stage(
    group="dataset",
    grain=Grain.DATASET,
    inputs=[mixture_scores],
    columns={
        "key": _KEY,
        "below": Column(pl.Float64, "The share of the ranking's tokens that score lower."),
        "at": Column(pl.Float64, "The share that scores the same."),
    },
)
def mixture_quantiles(work: Work) -> Levels:
    """The quantile of each level of score."""
    files = (manifest.files["tally"] for manifest in work.manifests(mixture_scores) if manifest.files)
    if (tally := add_up(map(work.files.read, files))) is None:
        return Levels()
    refuse_too_many_rankings(tally)
    work.write("quantiles", quantile_table(tally))
    return Levels(levels=tally.height)
