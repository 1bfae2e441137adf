"""Each command, and each option's stages, on the demo's pages and on a crawl: python -m benchmarks.commands CRAWL"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.measure import DATAPIPE, measure
from datapipe_assets.cli.printing import print_table
from datapipe_assets.demo.crawl import write_demo_crawl

_RECIPES = {
    "run, a stricter threshold": "quality.threshold = 0.55",
    "run, SimHash, paragraphs, sentence runs, top share and all exports": """
        dedup = {simhash.enabled = true, paragraphs = true, sentence_runs = true, mode = "soft"}
        quality.top_share = 0.5
        dataset.exports = ["jsonl.zst", "parquet", "tfrecord"]
    """,
}


def time_commands(crawl: Path, folder: Path) -> dict[str, float]:
    home, costs = ["--home", str(folder / "home")], {}

    def time(name: str, *words: object) -> str:
        costs[name] = measure([*DATAPIPE, *words])
        return costs[name].output

    time("--help", "--help")
    time("run", "run", crawl, *home, "--workers", 1)
    time("run, again", "run", crawl, *home, "--workers", 1)
    (rows := folder / "rows.jsonl").write_text(time("export", "export", *home))
    url = json.loads(rows.read_text().split("\n")[0])["url"]
    time("score", "score", rows)
    time("explain", "explain", url, *home)
    for name in ("status", "ledger", "sample", "mix"):
        time(name, name, *home)
    for name, recipe in _RECIPES.items():
        (folder / "recipe.toml").write_text(recipe)
        time("preview", "preview", "--recipe", folder / "recipe.toml", *home)
        time(name, "run", "--recipe", folder / "recipe.toml", *home, "--workers", 1)
    time("diff", "diff", *home)
    time("gc", "gc", "--yes", *home)
    time("takedown", "takedown", url, *home, "--workers", 1)
    return {name: round(cost.wall_seconds, 2) for name, cost in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path)
    crawl = parser.parse_args().crawl
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        few, many = (
            time_commands(write_demo_crawl(Path(small, "pages")), Path(small)),
            time_commands(crawl, Path(large)),
        )
    print_table("Wall seconds", ["", "39 pages", "the crawl"], [(name, few[name], many[name]) for name in few])


if __name__ == "__main__":
    main()
