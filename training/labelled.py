"""The model-labelled texts: the labels in labels/texts.csv, joined by their hashes to the public data."""

from functools import cache
from pathlib import Path

import polars as pl

from datapipe_assets.stages.extract.clean import clean_text
from training.data import hashes_of, host_of, is_held_out, read_labels, read_set
from training.pages import extracted_manuals, read_pages

IS_ADULT = pl.col("topic") == "adult"
IS_LISTING_OR_STUB = pl.col("format").is_in(["content_listing", "truncated"])
IS_INFORMATIVE = pl.col("format").is_in(
    ["academic_writing", "knowledge_article", "tutorial", "q_a_forum", "news_article"]
)


@cache
def labelled_texts(data: Path) -> pl.DataFrame:
    """The labels with their `text`, any `page_type`, their `group`, and whether that group is `held_out`.

    The group is the host. Where there is none, it is the title, a manual page's path, or the text.
    """
    labels = read_labels()
    is_manual = pl.col("source").str.starts_with("debian:")
    sources = [
        read_pages(data).select("sha256", "text", "page_type", group="host"),
        extracted_manuals(labels.filter(is_manual)["url"]).select("sha256", "text", group="url"),
        *(_rows_of(data, name) for name in sorted(set(labels.filter(~is_manual)["source"]) - {"pages"})),
    ]
    texts = pl.concat(sources, how="diagonal").drop_nulls("text").unique("sha256", maintain_order=True)
    found = labels.join(texts, on="sha256", maintain_order="left")
    return found.with_columns(held_out=is_held_out(found["group"]))


def _rows_of(data: Path, name: str) -> pl.DataFrame:
    rows = read_set(data, f"text/{name}")
    group = rows["title"] if "title" in rows else host_of(rows["url"]) if "url" in rows else rows["text"]
    cleaned = [clean_text(text) for text in rows["text"]]
    return pl.DataFrame({"sha256": hashes_of(rows["text"]), "text": cleaned, "group": group})
