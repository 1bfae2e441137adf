"""The crawled pages of the data folder and Debian's manuals, as the texts that the default recipe extracts."""

import re
from functools import cache
from pathlib import Path

import polars as pl

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.resources.language import load_language_model
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.extract.pages import Page, extract_pages
from datapipe_assets.stages.language.detection import detect_languages
from datapipe_assets.stages.read.html import as_utf8_html
from training.data import hashes_of, host_of, is_held_out

MANUALS = Path("/usr/share/doc")
"""Where Debian's packages put their manuals."""
_NOT_A_MANUAL_PAGE = re.compile(r"/_|index[\w-]*\.html$|/(search|contents)\.html$")


def extracted(pages: pl.DataFrame) -> pl.DataFrame:
    """`sha256` and `text` take the place of `html`."""
    settings = Extraction()
    decoded = (Page(url, as_utf8_html(html)) for url, html in pages.select("url", "html").iter_rows())
    texts = [found.text for found in extract_pages(decoded, settings, load_extractor(settings.model))]
    return pages.drop("html").with_columns(hashes_of(pages["html"]), text=pl.Series(texts, dtype=pl.String))


def extracted_pages(data: Path) -> pl.DataFrame:
    """`url`, `page_type`, `sha256` and `text`."""
    files = sorted(data.glob("pages/*.parquet"))
    return pl.concat(extracted(pl.read_parquet(file, columns=["url", "page_type", "html"])) for file in files)


def manual_pages(manual: str) -> pl.Series:
    """The paths under MANUALS of a manual's pages, without its indexes and its listings of source code."""
    paths = sorted(str(path.relative_to(MANUALS)) for path in (MANUALS / manual).rglob("*.html"))
    if not paths:
        raise SystemExit(f"{MANUALS / manual} holds no pages. Install Debian's package of that manual.")
    return pl.Series("url", [path for path in paths if not _NOT_A_MANUAL_PAGE.search(path)])


def extracted_manuals(paths: pl.Series) -> pl.DataFrame:
    """`url`, `sha256` and `text` of the files at these paths under MANUALS."""
    return extracted(pl.DataFrame({"url": paths, "html": [(MANUALS / path).read_bytes() for path in paths]}))


@cache
def read_pages(data: Path) -> pl.DataFrame:
    """Adds `language`, `language_score`, the `host`, and whether that host is `held_out`."""
    pages = extracted_pages(data).drop_nulls("text").unique("sha256", maintain_order=True)
    host = host_of(pages["url"])
    return pages.hstack(languages_of(pages["text"])).with_columns(host=host, held_out=is_held_out(host))


def languages_of(texts: pl.Series) -> pl.DataFrame:
    settings = Language()
    return detect_languages(texts, load_language_model(locate(settings.model)), settings.excerpt_bytes)


def page_texts(data: Path, language: str) -> pl.Series:
    """The pages that models may be trained on."""
    return read_pages(data).filter(language=language, held_out=False)["text"].unique(maintain_order=True)
