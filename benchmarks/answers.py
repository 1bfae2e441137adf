"""How long a data lead's questions take on a million short documents: python -m benchmarks.answers FOLDER"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import DATAPIPE, measure
from datapipe_assets.cli.printing import print_table
from datapipe_assets.demo.articles import ARTICLES

_FILES, _ROWS, _WORDS = 10, 100_000, 60
_RECIPE = """gates.enabled = false
language.enabled = false
quality.threshold = 0
rules = {min_sentences = false, min_words = %d}
"""


def write_rows(folder: Path) -> None:
    words = pl.Series([word for article in ARTICLES if article.language == "en" for word in article.text.split()])
    folder.mkdir(parents=True)
    for file in range(_FILES):
        drawn = words.gather(np.random.default_rng(file).integers(len(words), size=_ROWS * _WORDS))
        rows = pl.DataFrame({"text": drawn.reshape((_ROWS, _WORDS)).arr.join(" ") + "."}).with_row_index()
        rows.select("text", url=pl.format(f"https://site{{}}.example/{file}/page", "index")).write_parquet(
            folder / f"{file}.parquet"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the input and the home, which are made once")
    folder = parser.parse_args().folder.absolute()
    home, url = ("--home", folder / "home"), "https://site77.example/3/page"
    if not folder.exists():
        write_rows(folder / "rows")
    (folder / "recipe.toml").write_text(_RECIPE % 50)
    (folder / "stricter.toml").write_text(_RECIPE % 61)
    measure([*DATAPIPE, "run", folder / "rows", "--recipe", folder / "recipe.toml", *home])
    questions = {
        "start-up (status)": ["status"],
        "explain": ["explain", url],
        "explain --token": ["explain", "--token", "train:1000000"],
        "sample": ["sample", "--fate", "kept"],
        "preview": ["preview", "--recipe", folder / "stricter.toml"],
        "takedown --dry-run": ["takedown", url, "--dry-run"],
        "ledger": ["ledger"],
    }
    print_table(
        "Seconds",
        ["", "wall"],
        [(name, measure([*DATAPIPE, *words, *home]).wall_seconds) for name, words in questions.items()],
    )


if __name__ == "__main__":
    main()
