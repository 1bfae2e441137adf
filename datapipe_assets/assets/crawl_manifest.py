import polars as pl

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from partitions.partition import Grain, Partition


def _listing(plan: Plan, partition: Partition) -> str:
    return digest([part.identity for part in plan.crawl(partition.crawl or "").parts])


@stage(
    group="ingest",
    grain=Grain.CRAWL,
    version=1,
    identity=_listing,
    settings=lambda recipe: recipe.input.exclude,
    columns={
        "part": Column(pl.String, "An input file, a piece of a huge one, or a bundle of small ones."),
        "size": Column(pl.Int64, "Its bytes."),
        "shard": Column(pl.Int64, "The shard that reads it."),
    },
)
def crawl_manifest(work: Work) -> Tally:
    """The crawl's input files, and the shard of each."""
    crawl = work.crawl
    rows = [(part.name, part.size, crawl.shard_of[part.name]) for part in crawl.parts]
    work.write("parts", pl.DataFrame(rows, ["part", "size", "shard"], orient="row"))
    if excluded := crawl.excluded(work.recipe.input.exclude):
        work.note("excluded", excluded)
    return {"rows": {"parts": len(rows)}, "input": {"parts": len(rows), "bytes": sum(size for _, size, _ in rows)}}
