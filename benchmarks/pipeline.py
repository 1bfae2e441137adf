"""datapipe beside datatrove's FineWeb recipe, on one crawl of several .warc.gz files: make bench CRAWL=FOLDER"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measure import DATAPIPE, Cost, measure
from benchmarks.rival import LID_MODEL, datatrove
from datapipe_assets.cli.printing import print_table, say

_GROUPS = {
    "extract": ["crawl_manifest", "extracted"],
    "language and rules": ["language_tagged", "rule_filtered"],
    "quality": ["crawl_drift", "quality_cutoff", "quality_scored"],
    "deduplicate": ["signatures", "duplicate_pairs", "duplicate_clusters", "deduplicated"],
    "PII, toxicity and tokens": ["scrubbed", "tokenized", "mixture", "shuffled", "packed_shards", "packed_dataset"],
    "tokenizer training": ["tokenizer"],
    "cross-crawl and report": ["cross_crawl_duplicates", "cross_crawl_clusters", "dataset_report"],
}


def run_datapipe(crawl: Path, home: Path, *options: object) -> tuple[Cost, dict[str, Any]]:
    cost = measure([*DATAPIPE, "run", crawl, "--home", home, *options])
    return cost, json.loads(measure([*DATAPIPE, "status", "--json", "--home", home]).output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path, metavar="CRAWL")
    crawl = parser.parse_args().crawl.absolute()
    if (files := len(list(crawl.rglob("*.warc.gz")))) < 2:
        parser.error(f"{crawl} must be a folder with two or more .warc.gz files")
    rows: list[tuple[object, ...]] = []
    rivals = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for engine in ("trafilatura", "resiliparse"):
            say(f"Running datatrove with {engine}.")
            cost, stages = rivals[engine] = datatrove("run", crawl, folder / engine, LID_MODEL, engine)
            # The extractor runs in a child, so its CPU is what the other stages leave.
            stages["extract"]["cpu"] = cost.cpu_seconds - sum(
                each["cpu"] for key, each in stages.items() if key != "extract"
            )
            rows += [
                (f"datatrove, {engine}", key, each["cpu"], each["wall"], None, each["kept"])
                for key, each in stages.items()
            ]
            rows.append(
                ("", "all", cost.cpu_seconds, cost.wall_seconds, cost.peak_megabytes, stages["deduplicate"]["kept"])
            )
        say("Running datapipe.")
        run_datapipe(crawl, folder / "warm", "--max-files", 1, "--workers", 1)
        few_cost, few = run_datapipe(crawl, folder / "few", "--max-files", files // 2, "--workers", 1)
        cost, status = run_datapipe(crawl, folder / "all", "--workers", 1)

    stages = {stage["name"]: stage for stage in status["stages"]}
    cpu = {group: sum(stages[name]["cpu_seconds"] for name in names) for group, names in _GROUPS.items()}
    for group, names in _GROUPS.items():
        kept = [stages[name]["kept"] for name in names if stages[name]["rows_in"]]
        rows.append(("datapipe", group, cpu[group], None, None, kept[-1] if kept else None))
    rows.append(("datapipe", "start-up and Dagster", cost.cpu_seconds - sum(cpu.values()), None, None, None))
    rows.append(("", "all", cost.cpu_seconds, cost.wall_seconds, cost.peak_megabytes, status["documents"]))
    print_table("One process each", ["tool", "stage", "CPU s", "wall s", "peak MB", "kept"], rows)

    (theirs, their_stages), (their_fastest, _) = rivals.values()
    pages, few_pages = (sum(each["records"] for each in found["crawls"]) for found in (status, few))
    further = (cost.cpu_seconds - few_cost.cpu_seconds) / (pages - few_pages)
    same_stages = cpu["language and rules"] + cpu["deduplicate"] + cpu["PII, toxicity and tokens"]
    ratios = [
        (f"each further page ({1000 * further:.2f} ms)", theirs.cpu_seconds / pages / further, 20),
        ("the whole run", theirs.cpu_seconds / cost.cpu_seconds, 10),
        ("the whole run, against resiliparse", their_fastest.cpu_seconds / cost.cpu_seconds, 4),
        ("the same stages after extraction", (theirs.cpu_seconds - their_stages["extract"]["cpu"]) / same_stages, 10),
        ("from text to clusters", their_stages["deduplicate"]["cpu"] / cpu["deduplicate"], 10),
        ("documents kept, ours to theirs", status["documents"] / their_stages["deduplicate"]["kept"], 0.7),
    ]
    print_table(
        f"Times less CPU, on {pages:,} pages",
        ["", "measured", "goal", ""],
        [(*row, "met" if row[1] >= row[2] else "MISSED") for row in ratios],
    )


if __name__ == "__main__":
    main()
