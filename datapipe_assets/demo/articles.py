"""The articles written for the demo, read from `texts/LANGUAGE/SLUG.txt`."""

from pathlib import Path
from typing import NamedTuple

TEXTS = Path(__file__).parent / "texts"


class Article(NamedTuple):
    """`text` is the body without the title: blocks apart by blank lines, code fenced, table rows in pipes."""

    slug: str
    language: str
    title: str
    text: str


def read_article(path: Path) -> Article:
    title, text = path.read_text(encoding="utf-8").strip().split("\n\n", 1)
    return Article(path.stem, path.parent.name, title, text)


ENGLISH = tuple(map(read_article, sorted(TEXTS.glob("en/*.txt"))))
CHINESE = tuple(map(read_article, sorted(TEXTS.glob("zh/*.txt"))))
ARTICLES = ENGLISH + CHINESE
