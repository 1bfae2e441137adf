"""What the shape of an input costs, beside its size: python -m benchmarks.overheads DATA_FOLDER"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Cost
from benchmarks.pipeline import run_datapipe, typical_run
from datapipe_assets.cli.printing import print_table
from training.data import read_set

Row = tuple[str, float, str]
"""What is measured, the figure and its goal."""
_BOOK_BYTES, _PICTURE_BYTES = 60_000_000, 500_000


def web_texts(data: Path) -> pl.DataFrame:
    return pl.concat(read_set(data, f"text/web_{language}").select("text") for language in ("en", "zh"))


def megabytes_of(texts: pl.DataFrame) -> float:
    return int(texts["text"].str.len_bytes().sum()) / 1e6


class Trials:
    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self._folder, self._numbers = data, folder, count()

    def new(self, suffix: str = "") -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

    def written(self, *tables: pl.DataFrame, suffix: str = ".jsonl") -> Path:
        (folder := self.new()).mkdir()
        for number, table in enumerate(tables):
            write = table.write_ndjson if suffix == ".jsonl" else table.write_parquet
            write(folder / f"{number:04d}{suffix}")
        return folder

    def cost(self, source: Path, recipe: str = "", *options: object) -> Cost:
        (file := self.new(".toml")).write_text(recipe)
        return typical_run(source, self.new(), "--recipe", file, *options).cost

    def peak(self, source: Path, *options: object) -> float:
        (file := self.new(".toml")).write_text("gates.enabled = false")
        return run_datapipe(source, self.new(), "--recipe", file, "--workers", 1, *options).cost.peak_megabytes


def small_inputs(trials: Trials, texts: pl.DataFrame) -> Iterator[Row]:
    rows = texts.head(1000)
    as_one = trials.cost(trials.written(rows)).cpu_seconds
    as_tables = trials.cost(trials.written(*rows.iter_slices(1))).cpu_seconds
    yield f"1,000 tables of one row ({as_tables:.1f} s), against one ({as_one:.1f} s)", as_tables / as_one, "2 times"
    first, *others = (trials.written(part) for part in rows.iter_slices(50))
    as_sources = trials.cost(first, "".join(f'[[sources]]\npath = "{each}"\n' for each in others)).cpu_seconds
    yield f"20 small sources ({as_sources:.1f} s), against their rows as one", as_sources / as_one, "3 times"
    yield "a whole run on three rows, CPU s", trials.cost(trials.written(texts.head(3))).cpu_seconds, "2.5"


def throughput(trials: Trials, texts: pl.DataFrame) -> Iterator[Row]:
    half = texts.head(texts.height // 2)
    megabytes = megabytes_of(texts) - megabytes_of(half)
    for suffix in (".jsonl", ".parquet"):
        few, many = (trials.cost(trials.written(each, suffix=suffix)).cpu_seconds for each in (half, texts))
        yield f"{suffix}, all stages: further MB for each CPU second", megabytes / (many - few), "10"


def large_inputs(trials: Trials, texts: pl.DataFrame) -> Iterator[Row]:
    prose = "\n\n".join(read_set(trials.data, "text/books_en")["text"])
    copies = (prose.replace(" the ", f" the {number} ") for number in range(_BOOK_BYTES // len(prose) + 1))
    (book := trials.new(".txt")).write_text("\n\n".join(copies)[:_BOOK_BYTES])
    yield "a 60 MB book, peak MB", trials.peak(book, "--kind", "books"), "1,000"
    articles = read_set(trials.data, "text/wiki_en").select("text")
    row = articles.filter(pl.col("text").str.len_bytes().is_between(2500, 3500)).head(1)
    yield "200,000 copies of a row, peak MB", trials.peak(trials.written(row[[0] * 200_000])), "1,000"
    pictures = pl.Series("image", [np.random.default_rng(number).bytes(_PICTURE_BYTES) for number in range(1000)])
    with_pictures = trials.written(texts.head(1000).with_columns(pictures), suffix=".parquet")
    yield "an unused column of 500 MB of images, peak MB", trials.peak(with_pictures), "1,000"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=(parts := {f.__name__: f for f in (small_inputs, throughput, large_inputs)}))
    args = parser.parse_args()
    texts = web_texts(args.data).sample(fraction=1, shuffle=True, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        wanted = [parts[args.only]] if args.only else parts.values()
        trials = Trials(args.data, Path(folder))
        rows = [row for part in wanted for row in part(trials, texts)]
    print_table(
        f"With one worker, on documents of {1000 * megabytes_of(texts) / texts.height:.1f} kB", ["", "", "goal"], rows
    )


if __name__ == "__main__":
    main()
