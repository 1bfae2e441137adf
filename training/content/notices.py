"""Cookie notices and login forms from the crawled pages. Our extractor leaves most out, but users' rows hold them."""

from functools import cache
from pathlib import Path

import polars as pl
from selectolax.lexbor import LexborHTMLParser

from datapipe_assets.stages.read.html import as_utf8_html
from training.data import host_of, is_held_out
from training.pages import languages_of

_SELECTOR = ", ".join(
    [
        *(f"div[{name}*={word} i]" for name in ("id", "class") for word in ("cookie", "consent", "gdpr")),
        "form:has(input[type=password])",
    ]
)
_SHORTEST, _LONGEST = 150, 1500
_PER_LANGUAGE = 150
_BREAK = "\u2029"


@cache
def notices(data: Path) -> pl.DataFrame:
    """`text`, `language` and `group`, from the hosts that are not held out."""
    rows = []
    for file in sorted(data.glob("pages/*.parquet")):
        pages = pl.read_parquet(file, columns=["url", "html"]).with_columns(pl.col("url").map_batches(host_of))
        for host, html in (
            pages.filter(~is_held_out(pages["url"])).unique("url", keep="first", maintain_order=True).rows()
        ):
            rows += [(text, host) for text in _notices_in(html)]
    found = pl.DataFrame(rows, ["text", "group"], orient="row").unique("text", keep="first", maintain_order=True)
    found = found.with_columns(languages_of(found["text"])["language"])
    found = found.sample(fraction=1, shuffle=True, seed=0).filter(
        pl.int_range(pl.len()).over("language") < _PER_LANGUAGE
    )
    return found.with_columns(source=pl.lit("notices"), substance=0.0, educational=0.0, adult=0.0, weight=1.5)


def _notices_in(html: bytes) -> list[str]:
    """The page's longest notice, and the longest paragraph of that by itself."""
    tree = LexborHTMLParser(as_utf8_html(html))
    tree.strip_tags(["script", "style", "select"])
    for block in tree.css("p, div, li, br, h1, h2, h3, h4, label, button"):
        block.insert_after(_BREAK)
    texts = []
    for element in tree.css(_SELECTOR):
        lines = [line for part in element.text().split(_BREAK) if (line := " ".join(part.split()))]
        if _SHORTEST <= sum(map(len, lines)) <= _LONGEST:
            texts.append(lines)
    longest = max(texts, key=lambda lines: sum(map(len, lines)), default=[""])
    return [text for text in ("\n\n".join(longest), max(longest, key=len)) if len(text) >= _SHORTEST]
