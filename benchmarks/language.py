"""How often the embedded language model makes the same call as lid.176, which reads each page's whole text."""

import argparse
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.stages.language.detection import language_fate
from training.pages import read_pages


def calls(tagged: pl.DataFrame) -> pl.DataFrame:
    name = pl.when(pl.col("language").is_in(["en", "zh"])).then("language").otherwise(pl.lit("other"))
    return tagged.select("language", english_chinese_or_other=name, keep=language_fate(Language(), "web") == "kept")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("lid176", type=Path, help="lid.176.ftz")
    args = parser.parse_args()
    pages = read_pages(args.data)
    theirs = FastText(args.lid176).top(pages["text"]).rename({"label": "language", "probability": "language_score"})
    same = calls(pages) == calls(theirs)
    groups = {
        "all pages": pl.repeat(True, len(pages), eager=True),
        "held-out hosts": pages["held_out"],
        "pages of 1,000 characters or more": pages["text"].str.len_chars() >= 1000,
        "pages to which lid.176 gives 0.85 or more": theirs["language_score"] >= 0.85,
    }
    for title, chosen in groups.items():
        shares = ", ".join(f"{name} {share:.1%}" for name, share in same.filter(chosen).mean().to_dicts()[0].items())
        print(f"{title} ({chosen.sum():,}): {shares}")
    ours_keep, they_keep = calls(pages)["keep"], calls(theirs)["keep"]
    print(f"only we keep {(ours_keep & ~they_keep).sum()}, only lid.176 keeps {(~ours_keep & they_keep).sum()}")
