"""How well a text matches a page's labels."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from training.extractor.pages import SourcePage

SHINGLE = 4
HAN = "\u3400-\u9fff"
_WORD = re.compile(f"[{HAN}]|[^\\W{HAN}]+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def shingles_of(words: Sequence[str]) -> list[tuple[str, ...]]:
    if 0 < len(words) < SHINGLE:
        return [tuple(words)]
    return list(zip(*(words[skip:] for skip in range(SHINGLE)), strict=False))


class Match(NamedTuple):
    precision: float
    recall: float
    f1: float


def shingle_match(text: str, gold: str) -> Match:
    found, wanted = Counter(shingles_of(words_of(text))), Counter(shingles_of(words_of(gold)))
    if not found and not wanted:
        return Match(1, 1, 1)
    shared = (found & wanted).total()
    precision, recall = shared / max(found.total(), 1), shared / max(wanted.total(), 1)
    return Match(precision, recall, 2 * shared / (found.total() + wanted.total()))


def squeezed(text: str) -> str:
    return " ".join(text.split())


def snippet_counts(text: str, page: SourcePage) -> tuple[int, int]:
    """The must-have snippets that the text holds, and its mistakes of either kind."""
    text = squeezed(text)
    hits = sum(squeezed(snippet) in text for snippet in page.must_have or ())
    return hits, len(page.must_have or ()) - hits + sum(
        squeezed(snippet) in text for snippet in page.must_not_have or ()
    )


def f1_of(pages: Sequence[SourcePage], texts: Sequence[str]) -> float:
    """The mean F1 on shingles where pages have gold text, else F1 over all their snippets."""
    pairs = list(zip(texts, pages, strict=True))
    if all(page.gold_text for page in pages):
        return sum(shingle_match(text, page.gold_text or "").f1 for text, page in pairs) / len(pages)
    hits, mistakes = map(sum, zip(*(snippet_counts(text, page) for text, page in pairs), strict=True))
    return 2 * hits / (2 * hits + mistakes)
