"""Rows of made-up English and Chinese, with the duplicates, footers, stubs and personal details of a crawl."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

import polars as pl

from datapipe_assets.demo.articles import ARTICLES

_ROWS_IN_A_FILE, _PAGES_ON_A_SITE = 20_000, 25


class Babbler:
    """Sentences that follow the demo's articles for a word or two at a time."""

    def __init__(self, language: str, random: Random) -> None:
        text = " ".join(article.text for article in ARTICLES if article.language == language)
        self._space, self._stop = (" ", ".") if language == "en" else ("", "。")
        words = text.replace(".", " ").split() if language == "en" else list("".join(text.replace("。", "").split()))
        followers: dict[str, list[str]] = {}
        for word, follower in pairwise([*words, words[0]]):
            followers.setdefault(word, []).append(follower)
        walks = (
            accumulate(range(3), lambda word, _: random.choice(followers[word]), initial=each) for each in words * 9
        )
        self._random, self._phrases = random, [self._space.join(walk) for walk in walks]

    def paragraph(self) -> str:
        sentences = (self._space.join(self._random.choices(self._phrases, k=5)) for _ in range(4))
        return self._space.join(sentence.capitalize() + self._stop for sentence in sentences)


def write_rows(folder: Path, documents: int, seed: int) -> None:
    folder.mkdir(parents=True)
    rows = _rows(documents, Random(seed))
    for first in range(0, documents, _ROWS_IN_A_FILE):
        some = [next(rows) for _ in range(min(_ROWS_IN_A_FILE, documents - first))]
        pl.DataFrame(some, schema=["url", "text"], orient="row").write_parquet(folder / f"{first:09d}.parquet")


def _rows(documents: int, random: Random) -> Iterator[tuple[str, str]]:
    english, chinese, recent = Babbler("en", random), Babbler("zh", random), ["Page not found."] * 500
    for number in range(documents):
        site, luck = random.randrange(documents // _PAGES_ON_A_SITE + 1), random.random()
        paragraphs = [(english if site % 5 else chinese).paragraph() for _ in range(random.randint(1, 8))]
        if luck < 0.08:
            paragraphs = [random.choice(recent)]
        elif luck < 0.12:
            paragraphs = [random.choice(recent), paragraphs[0][:60]]
        elif luck < 0.2:
            paragraphs = [paragraphs[0][:90]]
        elif luck < 0.25:
            paragraphs.append(f"Write to reader{number}@mailbox{site}.org about this page.")
        elif luck < 0.5:
            paragraphs += [f"This is site {site}, on which we write about all manner of things.", "Back to top"]
        recent[number % len(recent)] = text = "\n\n".join(paragraphs)
        yield f"https://www.site-{site}.example/articles/{random.getrandbits(40):x}/page-{number}.html", text
