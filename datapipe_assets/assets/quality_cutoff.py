import polars as pl

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.quality.decision import find_cutoffs

_CUTOFFS = "cutoffs"


@stage(
    group="filter",
    grain=Grain.CRAWL,
    version=1,
    inputs=[language_tagged, quality_scored],
    settings=lambda recipe: (recipe.quality.top_share, recipe.quality.kinds),
    columns={
        "language": Column(pl.String, "A language of the crawl.", {"language_tagged": ["language"]}),
        "cutoff": Column(pl.Float64, "The least score of its top share.", {"quality_scored": ["quality"]}),
    },
)
def quality_cutoff(work: Work) -> Tally:
    """With `quality.top_share`, the least score to keep in each language of the crawl. `scrubbed` applies it."""
    settings, cutoffs = work.recipe.quality, {}
    if settings.top_share and work.kind in settings.kinds:
        wanted = {language_tagged: ["language"], quality_scored: ["quality"]}
        cutoffs = find_cutoffs((chunk.rows(wanted) for chunk in work.chunks() if chunk.documents), settings.top_share)
        work.note("cutoffs", cutoffs)
    schema = {"language": pl.String, "cutoff": pl.Float64}
    work.write(_CUTOFFS, pl.DataFrame(list(cutoffs.items()), schema, orient="row"))
    return {"rows": {"languages": len(cutoffs)}}


def read_cutoffs(work: Work) -> dict[str, float]:
    return dict(work.read(work.output(quality_cutoff).files[_CUTOFFS]).rows())
