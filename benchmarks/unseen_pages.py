"""Speed and yield on a few pages that no model was trained on: python -m benchmarks.unseen_pages PAGES.parquet

The table has `url` and `html`. The yield is that of the pages themselves, and the speed that of ten varied copies.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.job_costs import engines_of
from benchmarks.pipeline import ENGINES, compare, run_datapipe, run_datatrove
from benchmarks.scaling import write_copy
from datapipe_assets.cli.printing import print_table
from datapipe_assets.demo.crawl import Page, write_warc

_COPIES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    table = pl.read_parquet(parser.parse_args().pages, columns=["url", "html"]).cast({"html": pl.Binary})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = write_warc(folder / "pages/pages.warc.gz", (Page(url, html, "text/html") for url, html in table.rows()))
        kept = [run_datatrove(file.parent, folder / "once", engine)[1]["deduplicate"]["kept"] for engine in ENGINES]
        ours = run_datapipe(file.parent, folder / "home")
        print_table(
            f"Documents kept of {table.height} pages",
            ["", *(f"datatrove, {engine}" for engine in ENGINES), "datapipe"],
            [("English", *kept, ours.kept("en")), ("Chinese", None, None, ours.kept("zh"))],
        )
        print_table("datapipe's extractors", ["", "pages"], engines_of(folder / "home").items())
        for copy in range(_COPIES):
            write_copy(file, copy, folder / f"copies/{copy}.warc.gz")
        compare(folder / "copies", folder)


if __name__ == "__main__":
    main()
