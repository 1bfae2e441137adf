"""The embedded language model beside lid.176, on web text that neither was trained on."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.language import Language
from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.resources.language import load_language_model
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.language.detection import detect_languages, language_fate
from training.language.languages import GROUPS, LOG_PRIORS
from training.language.sources import web_pages, web_texts
from training.pages import extracted_pages

Detector = Callable[[pl.Series], pl.DataFrame]
_DEFAULTS, _EVERY_LANGUAGE = Language(), Language(thresholds={"*": 0.65})
_SNIPPET = 100


def embedded(texts: pl.Series) -> pl.DataFrame:
    return detect_languages(texts, load_language_model(locate(_DEFAULTS.model)), _DEFAULTS.excerpt_bytes)


def on_whole_texts(model: FastText) -> Detector:
    """As CCNet and FineWeb run it. Its names for Chinese languages count as `zh`, as ours do."""
    codes = {label: language_code(label) for label in model.labels} | {"yue": "zh", "wuu": "zh"}
    return lambda texts: model.top(texts).select(
        language=pl.col("label").replace_strict(codes), language_score="probability"
    )


def is_kept(settings: Language) -> pl.Expr:
    return language_fate(settings, "web") == "kept"


def by_language(detect: Detector, texts: pl.DataFrame) -> pl.DataFrame:
    """For each `truth`, the share of its texts that is `named` rightly, and `kept` under that name."""
    found = detect(texts["text"]).with_columns(truth=texts["language"])
    is_right = pl.col("language") == pl.col("truth")
    return found.group_by("truth").agg(named=is_right.mean(), kept=(is_right & is_kept(_EVERY_LANGUAGE)).mean())


def report_names(detect: Detector, texts: pl.DataFrame, shared: list[str]) -> None:
    whole = by_language(detect, texts)
    snippets = by_language(detect, texts.with_columns(pl.col("text").str.slice(_SNIPPET, _SNIPPET)))
    for title, languages in {"all": whole["truth"].to_list(), "known to both": shared, "common": [*LOG_PRIORS]}.items():
        rates, short = (table.filter(pl.col("truth").is_in(languages)) for table in (whole, snippets))
        lowest = ", ".join(f"{name} {kept:.0%}" for name, _, kept in rates.sort("kept", "truth").rows()[:6])
        named, kept, briefly = (each.to_numpy().mean() for each in (rates["named"], rates["kept"], short["named"]))
        print(
            f"  {len(rates)} languages, {title}: named {named:.1%}, kept {kept:.1%}, "
            f"named from {_SNIPPET} characters {briefly:.1%}. Least kept: {lowest}"
        )


def report_calibration(detect: Detector, texts: pl.DataFrame) -> None:
    """Short pieces, since whole texts seldom leave doubt. A close neighbour counts as right, as in the score."""
    groups = {language: group for group in GROUPS for language in group.split()}
    pieces = pl.concat([texts.with_columns(pl.col("text").str.slice(_SNIPPET, size)) for size in (20, 40, 80)])
    found = detect(pieces["text"]).with_columns(truth=pieces["language"])
    bands = found.group_by(band=(pl.col("language_score") * 5).floor().clip(0, 4)).agg(
        pl.col("language_score").mean(),
        is_right=pl.col("language").replace(groups).eq(pl.col("truth").replace(groups)).mean(),
    )
    print(
        "  score and share right:",
        ", ".join(f"{score:.2f} {right:.2f}" for _, score, right in bands.sort("band").rows()),
    )


def report_defaults(detect: Detector, sets: dict[str, pl.Series]) -> None:
    for title, texts in sets.items():
        fates = detect(texts).select(fate=language_fate(_DEFAULTS, "web"))["fate"]
        print(
            f"  {title} ({len(texts):,}):",
            ", ".join(f"{fate} {count:,}" for fate, count in sorted(fates.value_counts().rows())),
        )


def report_speed(detect: Detector, pages: pl.Series) -> None:
    texts = pages.filter(pages.str.len_bytes().is_between(2000, 4000))
    seconds = []
    for _ in range(5):
        start = time.process_time()
        detect(texts)
        seconds.append(time.process_time() - start)
    print(f"  {min(seconds) / len(texts) * 1e6:.0f} µs of CPU for a page of 2 to 4 kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rivals", type=Path, nargs="+", help="lid.176.ftz, and any other fastText models")
    args = parser.parse_args()
    rivals = [FastText(path) for path in args.rivals]
    held_out = web_texts(args.data).filter("held_out")
    shared = sorted({language_code(label) for label in rivals[0].labels} & set(held_out["language"]))
    pages = extracted_pages(args.data).drop_nulls("text")["text"]
    sets = {
        "English pages of held-out hosts": web_pages(args.data, "web_en", held_out=True),
        "Chinese pages of held-out hosts": web_pages(args.data, "web_zh", held_out=True),
        "held-out texts of other languages": held_out.filter(~pl.col("language").is_in(["en", "zh"]))["text"],
        "crawled pages in any language": pages,
    }
    for name, detect in {"embedded": embedded, **{each.path.name: on_whole_texts(each) for each in rivals}}.items():
        print(name)
        report_names(detect, held_out, shared)
        report_calibration(detect, held_out.filter(pl.col("language").is_in(shared)))
        report_defaults(detect, sets)
        report_speed(detect, pages)
