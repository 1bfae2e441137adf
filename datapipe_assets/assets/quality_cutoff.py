import polars as pl

from datapipe_assets.assets.filters import filters_checked
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.quality.decision import find_cutoffs


class Cutoffs(Summary):
    cutoffs: dict[str, float] = {}


@stage(
    group="filter",
    grain=Grain.CRAWL,
    section="quality",
    inputs=[filters_checked],
    columns={"cutoffs": Column(pl.Float64, "For each language, the least score of its top share.")},
)
def quality_cutoff(work: Work, top_share: float | None) -> Cutoffs:
    """With `quality.top_share`, the least score to keep in each language of the crawl. `scrubbed` applies it."""
    levels = work.summary(filters_checked).of(quality_scored).levels
    return Cutoffs(cutoffs=find_cutoffs(levels, top_share) if top_share else {})
