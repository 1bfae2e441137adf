"""datapipe beside datatrove's FineWeb recipe, on one crawl of several .warc.gz files: make bench CRAWL=FOLDER"""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.generated_rows import RECIPE, write_rows
from benchmarks.job_costs import costs_of
from benchmarks.measure import DATAPIPE, Cost, measure
from benchmarks.projection import Growth, print_projection
from benchmarks.rival import LID_MODEL, datatrove
from datapipe_assets.cli.printing import print_table, say
from datapipe_assets.insight.status import Status

ENGINES = ("trafilatura", "resiliparse")
_REPEATS = 5
_FIRST_STAGES = {
    "crawl_manifest": "extract",
    "language_tagged": "language and rules",
    "quality_scored": "quality",
    "signatures": "deduplicate",
    "scrubbed": "PII, toxicity and tokens",
    "tokenizer": "tokenizer training",
    "tokenized": "PII, toxicity and tokens",
    "cross_crawl_duplicates": "deduplicate",
    "mixture_scores": "mix, shuffle, pack and report",
}
"""Each stage counts under the name beside it, or beside the last of these before it."""


class Run(NamedTuple):
    cost: Cost
    status: Status

    @property
    def pages(self) -> int:
        return sum(crawl.records for crawl in self.status.crawls)

    def kept(self, language: str) -> int:
        (mixture,) = (stage for stage in self.status.stages if stage.name == "mixture")
        return mixture.languages.get(language, {}).get("kept", 0)

    def cpu_by_group(self) -> dict[str, float]:
        seconds, group = dict.fromkeys(_FIRST_STAGES.values(), 0.0), ""
        for stage in self.status.stages:
            seconds[group := _FIRST_STAGES.get(stage.name, group)] += stage.cpu_seconds
        return seconds | {"start-up": self.cost.cpu_seconds - sum(seconds.values())}


def run_datapipe(crawl: Path, home: Path, *options: object) -> Run:
    cost = measure([*DATAPIPE, "run", crawl, "--home", home, *options])
    return Run(cost, Status.model_validate_json(measure([*DATAPIPE, "status", "--json", "--home", home]).output))


def typical_run(crawl: Path, home: Path, *options: object) -> Run:
    """The median of a few with one worker, each in a new home. That run's home is the one left."""
    homes = [home.with_name(f"{home.name}-{number}") for number in range(_REPEATS)]
    runs = {each: run_datapipe(crawl, each, "--workers", 1, *options) for each in homes}
    median = sorted(homes, key=lambda each: runs[each].cost.cpu_seconds)[_REPEATS // 2]
    median.rename(home)
    for other in set(homes) - {median}:
        shutil.rmtree(other)
    return runs[median]


def run_datatrove(crawl: Path, folder: Path, engine: str) -> tuple[Cost, dict[str, Any]]:
    say(f"Running datatrove with {engine}.")
    cost, stages = datatrove("run", crawl, folder / engine, LID_MODEL, engine)
    # The extractor runs in a child, so its CPU is what the other stages leave.
    stages["extract"]["cpu"] = cost.cpu_seconds - sum(each["cpu"] for name, each in stages.items() if name != "extract")
    return cost, stages


def compare(crawl: Path, folder: Path) -> Run:
    """Prints both tools' costs, and leaves the homes `half` and `all` in the folder."""
    rivals = [run_datatrove(crawl, folder, engine) for engine in ENGINES]
    say("Running datapipe.")
    half = typical_run(crawl, folder / "half", "--max-files", len(list(crawl.rglob("*.warc.gz"))) // 2)
    ours = typical_run(crawl, folder / "all")
    seconds, costs = ours.cpu_by_group(), [*(cost for cost, _ in rivals), ours.cost]
    their_names = {"PII, toxicity and tokens": "PII and tokens"}
    rows: list[tuple[object, ...]] = [
        (f"{group}, CPU s", *(stages.get(their_names.get(group, group), {}).get("cpu") for _, stages in rivals), own)
        for group, own in seconds.items()
    ]
    rows += [
        ("all, CPU s", *(cost.cpu_seconds for cost in costs)),
        ("wall s", *(cost.wall_seconds for cost in costs)),
        ("peak MB", *(cost.peak_megabytes for cost in costs)),
        ("English documents kept", *(stages["deduplicate"]["kept"] for _, stages in rivals), ours.kept("en")),
        ("Chinese documents kept", None, None, ours.kept("zh")),
    ]
    print_table("One process each", ["", *(f"datatrove, {engine}" for engine in ENGINES), "datapipe"], rows)

    further = (ours.cost.cpu_seconds - half.cost.cpu_seconds) / (ours.pages - half.pages)
    ratios = [
        (f"each further page ({1000 * further:.2f} ms)", *(c.cpu_seconds / ours.pages / further for c, _ in rivals)),
        ("the whole run", *(cost.cpu_seconds / ours.cost.cpu_seconds for cost, _ in rivals)),
    ]
    print_table(f"Times less CPU, on {ours.pages:,} pages. The goal is 40 for a further page", ["", *ENGINES], ratios)
    return ours


def _generated(folder: Path) -> Growth:
    say("Running datapipe on generated documents.")
    (folder / "recipe.toml").write_text(RECIPE)
    for name, documents in [("few", 200_000), ("many", 1_000_000)]:
        rows = write_rows(folder / f"{name}-rows", documents)
        run_datapipe(rows, folder / name, "--recipe", folder / "recipe.toml", "--workers", 1)
    return Growth(costs_of(folder / "few"), costs_of(folder / "many"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path, metavar="CRAWL")
    crawl = parser.parse_args().crawl.absolute()
    if len(list(crawl.rglob("*.warc.gz"))) < 2:
        parser.error(f"{crawl} must be a folder with two or more .warc.gz files")
    with tempfile.TemporaryDirectory() as name:
        start_up = compare(crawl, folder := Path(name)).cpu_by_group()["start-up"]
        print_projection(Growth(costs_of(folder / "half"), costs_of(folder / "all")), _generated(folder), start_up)


if __name__ == "__main__":
    main()
