import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.resources.input_files import shown

_FILES_NAMED = 100


class InputFiles(Summary):
    location: str = ""
    files: int = 0
    bytes: int = 0
    first_files: list[str] = []
    excluded: list[str] = []


def _listing(plan: Plan, partition: Partition) -> object:
    crawl = plan.register[partition.crawl or ""]
    return crawl.shard_marks, crawl.excluded(plan.recipe.input.exclude)


@stage(
    group="ingest",
    grain=Grain.CRAWL,
    section="input",
    external=_listing,
    columns={
        "part": Column(pl.String, "An input file, a piece of a huge one, or a bundle of small ones."),
        "location": Column(pl.String, "Where it lies."),
        "size": Column(pl.Int64, "Its bytes."),
        "shard": Column(pl.Int64, "The shard that reads it."),
    },
)
def crawl_manifest(work: Work, exclude: tuple[str, ...]) -> InputFiles:
    """The crawl's input files, and the shard of each."""
    crawl, listing = work.crawl, work.crawl.listing
    rows = [(part.name, shown(part.location), part.size, listing.shard_of[part.name]) for part in listing.parts]
    work.write("parts", pl.DataFrame(rows, list(work.stage.columns), orient="row"))
    files = dict.fromkeys(file for part in listing.parts[:_FILES_NAMED] for file in part.members or [part.file])
    return InputFiles(
        location=shown(crawl.location),
        files=crawl.files,
        bytes=sum(part.size for part in listing.parts),
        first_files=list(files)[:_FILES_NAMED],
        excluded=sorted({each.file for each in crawl.excluded(exclude)}),
    )
