"""The crawled pages of the data folder as texts, and the model-labelled grades of some of them."""

import hashlib
from functools import cache
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.resources.fasttext_model import load_fasttext
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.extract.pages import Page, extract_pages
from datapipe_assets.stages.language.detection import detect_languages
from datapipe_assets.stages.read.html import as_utf8_html
from training.data import is_held_out, read_set

LABELS = Path(__file__).parent / "labels" / "educational.csv"


def extracted_pages(data: Path) -> pl.DataFrame:
    """`url`, `sha256` and the `text` that the default recipe extracts."""
    settings, tables = Extraction(), []
    for file in sorted(data.glob("pages/*.parquet")):
        pages = pl.read_parquet(file, columns=["url", "html"])
        decoded = (Page(url, as_utf8_html(html)) for url, html in pages.iter_rows())
        texts = [found.text for found in extract_pages(decoded, settings, load_extractor(settings.model))]
        hashes = [short_hash(html) for html in pages["html"]]
        tables.append(pl.DataFrame({"url": pages["url"], "sha256": hashes, "text": texts}))
    return pl.concat(tables)


@cache
def read_pages(data: Path) -> pl.DataFrame:
    """Adds `language`, `language_score`, the `host`, and whether that host is `held_out`."""
    pages = extracted_pages(data).drop_nulls("text").unique("sha256", maintain_order=True)
    host = pages["url"].str.extract(r"//(?:www\.)?([^/]*)").fill_null("")
    settings = Language()
    languages = detect_languages(pages["text"], load_fasttext(locate(settings.model)), settings.excerpt_bytes)
    return pages.hstack(languages).with_columns(host=host, held_out=is_held_out(host))


def page_texts(data: Path, language: str) -> pl.Series:
    """The pages that models may be trained on."""
    return read_pages(data).filter(language=language, held_out=False)["text"].unique(maintain_order=True)


@cache
def graded_texts(data: Path) -> pl.DataFrame:
    """The labels with their `text`, and the `group` to split them by: a host, a title, or the text."""
    labels = pl.read_csv(LABELS)
    sources = [read_pages(data).select("sha256", "text", group="host")]
    for name in sorted(set(labels["source"]) - {"pages"}):
        rows = read_set(data, f"text/{name}")
        hashes = pl.Series([short_hash(text.encode()) for text in rows["text"]])
        sources.append(rows.select(hashes.alias("sha256"), "text", group="title" if "title" in rows else "text"))
    return labels.join(pl.concat(sources).unique("sha256", maintain_order=True), on="sha256", maintain_order="left")


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
