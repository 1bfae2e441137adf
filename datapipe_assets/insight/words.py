"""The words of a search."""

import re

import polars as pl

from datapipe_assets.insight.shown import PLACEHOLDER

SNIPPET, _BEFORE_A_WORD = 240, 60


class Words:
    """All of them must occur, in any letter case. Quotes hold a phrase together."""

    def __init__(self, text: str) -> None:
        terms = [(phrase or word).split() for phrase, word in re.findall(r'"([^"]*)"|(\S+)', text)]
        self._terms = [each for each in terms if each] or [[text]]

    def may_be_in(self, unredacted: pl.Expr) -> pl.Expr:
        """A quick test that spares most texts the redaction."""
        terms = (each for each in self._terms if not _names_placeholder(each))
        return pl.all_horizontal(unredacted.is_not_null(), *(unredacted.str.contains(_pattern(each)) for each in terms))

    def are_in(self, redacted: pl.Expr) -> pl.Expr:
        """`email` is not found in `[EMAIL]`, where a hit would tell that the address holds that word."""
        bare = redacted.str.replace_all(PLACEHOLDER, "\0")
        texts = [redacted if _names_placeholder(each) else bare for each in self._terms]
        return pl.all_horizontal(
            text.str.contains(_pattern(each)) for text, each in zip(texts, self._terms, strict=True)
        )

    def snippet(self, text: str) -> list[str]:
        """The text around the first of them, cut so that every second item is one of them."""
        phrases = (r"\s+".join(map(re.escape, each)) for each in self._terms)
        anywhere = re.compile(f"({'|'.join(phrases)})", re.IGNORECASE)
        first = anywhere.search(text)
        start = max(first.start() - _BEFORE_A_WORD, 0) if first else 0
        end = start + SNIPPET
        return anywhere.split("…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text)))


def _names_placeholder(term: list[str]) -> bool:
    return re.search(PLACEHOLDER, " ".join(term)) is not None


def _pattern(term: list[str]) -> str:
    return "(?i)" + r"\s+".join(map(pl.escape_regex, term))
