import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain, Partition


def _listing(plan: Plan, partition: Partition) -> object:
    crawl = plan.crawl(partition.crawl or "")
    return crawl.shard_marks, crawl.excluded(plan.recipe.input.exclude)


@stage(
    group="ingest",
    grain=Grain.CRAWL,
    version=1,
    identity=_listing,
    columns={
        "part": Column(pl.String, "An input file, a piece of a huge one, or a bundle of small ones."),
        "size": Column(pl.Int64, "Its bytes."),
        "shard": Column(pl.Int64, "The shard that reads it."),
    },
)
def crawl_manifest(work: Work) -> Tally:
    """The crawl's input files, and the shard of each."""
    listing = work.crawl.listing
    rows = [(part.name, part.size, listing.shard_of[part.name]) for part in listing.parts]
    work.write("parts", pl.DataFrame(rows, ["part", "size", "shard"], orient="row"))
    if excluded := work.crawl.excluded(work.recipe.input.exclude):
        work.note("excluded", sorted({each.file for each in excluded}))
    return {"rows": {"parts": len(rows)}, "input": {"parts": len(rows), "bytes": sum(size for _, size, _ in rows)}}
