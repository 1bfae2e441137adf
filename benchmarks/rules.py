"""The `fineweb` preset against datatrove, and the default rules in every language: python -m benchmarks.rules DATA"""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.rival import datatrove
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_doubts, rule_fates
from training.data import data_folder, read_set
from training.pages import read_pages
from training.rule_profiles import natural_texts

_ROWS = 2000


def _judged(documents: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    signals = measure_signals(documents, "web", True, rules.method).with_columns(documents["language"])
    return signals.select("language", rule_fates(signals, rules, "web"), rule_doubts(signals, rules, "web"))


def _as_plain_text(markdown: pl.Series) -> pl.Series:
    """In the form that datatrove's extractor writes: no headings' marks, fences, rulers, backticks or blank lines."""
    bare = markdown.str.replace_all(r"(?m)^(?:> ?)*(?:#{1,6} | *```.*|\|[-| ]+\|$)?|`", "")
    return bare.str.replace_all(r"(?m)^\| (.*) \|$", "$1").str.replace_all(r"\n\s*\n", "\n").str.strip_chars()


def _compare(name: str, documents: pl.DataFrame, their_texts: pl.Series) -> None:
    ours = _judged(documents, load_recipe(PRESETS["fineweb"]).rules)["fate"]
    numbers = pl.Series("id", range(len(ours))).cast(pl.String)
    with tempfile.TemporaryDirectory() as folder:
        (rows := Path(folder, "rows", "rows.jsonl")).parent.mkdir()
        pl.DataFrame([numbers, their_texts]).write_ndjson(rows)
        theirs = numbers.is_in(datatrove("filter", rows, folder)[1]["kept"])
    differing = ours.filter((ours == KEPT) != theirs)
    print(
        f"{name}: the same call on {1 - len(differing) / len(ours):.2%} of {len(ours):,}. Our fates where it differs:"
    )
    print(dict(differing.value_counts(sort=True).rows()))


def main() -> None:
    data = data_folder(__doc__)
    pages = read_pages(data).filter(language="en")
    _compare("Extracted pages", pages, _as_plain_text(pages["text"]))
    rows = read_set(data, "text/web_en").sample(_ROWS, seed=0)
    rows = rows.with_columns(text=pl.Series([clean_text(text) for text in rows["text"]]), language=pl.lit("en"))
    _compare("Rows of text", rows, rows["text"])

    judged = _judged(natural_texts(data).filter("held_out"), Rules())
    judged = judged.with_columns(passes=(pl.col("fate") == KEPT) & pl.col("doubt").is_null())
    shares = judged.group_by("language").agg(pl.col("passes").mean().round(2)).sort("passes", "language")
    print(f"Held-out excerpts: {judged['passes'].to_numpy().mean():.1%} of {len(judged):,} pass every rule.")
    print(f"The lowest of {len(shares)} languages: {dict(shares.head(20).rows())}")


if __name__ == "__main__":
    main()
