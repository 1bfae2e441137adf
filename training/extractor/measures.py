"""How well a text matches a page's labels."""

import re
from collections import Counter
from collections.abc import Sequence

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


def shingle_f1(text: str, gold: str) -> float:
    found, wanted = Counter(shingles_of(words_of(text))), Counter(shingles_of(words_of(gold)))
    return 2 * (found & wanted).total() / (found.total() + wanted.total()) if found or wanted else 1.0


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
        return sum(shingle_f1(text, page.gold_text or "") for text, page in pairs) / len(pages)
    hits, mistakes = map(sum, zip(*(snippet_counts(text, page) for text, page in pairs), strict=True))
    return 2 * hits / (2 * hits + mistakes)
