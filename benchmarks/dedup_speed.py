"""Deduplication beside Daft and marin-dupekit, on real texts: python -m benchmarks.dedup_speed DATA_FOLDER

Each text is there four times: once as it is, once with a sentence added, and twice with its words in another order.
No tool's start-up is counted.
"""

import json
import tempfile
import time
from pathlib import Path

import polars as pl

import datapipe_assets
from benchmarks.dedup_pairs import ONLY_DEDUP
from benchmarks.measure import measure
from benchmarks.overheads import megabytes_of, web_texts
from benchmarks.pipeline import run_datapipe
from benchmarks.rival import python_with
from datapipe_assets.cli.printing import print_table
from training.data import data_folder

_PACKAGES = ["daft==0.7.26", "marin-dupekit==0.1.1", "pyarrow", "scipy"]


def main() -> None:
    texts = web_texts(data_folder(__doc__))["text"]
    shuffled = (texts.str.split(" ").list.sample(fraction=1, shuffle=True, seed=seed).list.join(" ") for seed in (1, 2))
    table = pl.concat([texts, texts + " Read on.", *shuffled]).to_frame("text")
    python, rows = python_with("minhash", _PACKAGES), []
    with tempfile.TemporaryDirectory() as name:
        table.write_parquet(file := Path(name, "texts.parquet"), row_group_size=4000)
        for tool in ("daft", "dupekit"):
            found = json.loads(
                measure([python, "-P", Path(__file__).with_name("minhash_rivals.py"), tool, file]).output
            )
            rows.append((tool, found["cpu"], found["survivors"]))

        datapipe_assets.deduplicate(table.head(100).vstack(table.head(100)))
        started = time.process_time()
        survivors = datapipe_assets.deduplicate(pl.read_parquet(file)).height
        rows.append(("datapipe's `deduplicate`, with verification", time.process_time() - started, survivors))

        (recipe := Path(name, "recipe.toml")).write_text(ONLY_DEDUP)
        run = run_datapipe(file, Path(name, "home"), "--recipe", recipe, "--workers", 1, "--no-pack")
        label = "datapipe's stages, with verification, checks, line removal and stored tables"
        rows.append((label, run.cpu_by_group()["deduplicate"], run.status.documents))
    print_table(f"{table.height:,} texts, {megabytes_of(table):.0f} MB", ["", "CPU s", "survivors"], rows)


if __name__ == "__main__":
    main()
