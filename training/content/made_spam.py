"""Spam made from ordinary text, for the blatant kinds that the labelled texts hold too few of."""

import random
import re
import string
from collections.abc import Callable

import polars as pl

from datapipe_assets.text.lists import read_list
from training.data import LABELS

_SELLING = {
    "en": "best,cheap,top,buy,online,free,deals,price,discount,sale,review,near me,affordable,service",
    "zh": "厂家,价格,批发,哪家好,多少钱,官网,下载,最新,免费,推荐,排名,正规,平台",
}
_FEWEST_WORDS = 60


def made_spam(honest: pl.DataFrame, language: str) -> pl.DataFrame:
    """The rows that are long enough, each with its `text` spoiled in one way."""
    spammer = Spammer(language)
    ways = [spammer.salad, spammer.stuffed, spammer.keyword_list, spammer.doorway, spammer.garbled]
    spoiled = [spammer.spoil(text, ways[number % len(ways)]) for number, text in enumerate(honest["text"])]
    return honest.with_columns(text=pl.Series(spoiled, dtype=pl.String)).drop_nulls("text")


class Spammer:
    """Spoils ordinary text in the ways that spam is made."""

    def __init__(self, language: str) -> None:
        self.random = random.Random(0)
        self.space = " " if language == "en" else ""
        self.word = re.compile(r"\S+" if language == "en" else r"[一-鿿]{1,2}|[^一-鿿\s]+")
        self.bait = read_list(LABELS.with_name(f"bait_{language}.txt"))
        self.selling = _SELLING[language].split(",")

    def salad(self, words: list[str]) -> list[str]:
        return self.random.sample(words, len(words))

    def garbled(self, words: list[str]) -> list[str]:
        """As from a wrong encoding or a broken font: the shape of text, with other letters."""
        letters = string.ascii_lowercase if self.space else [chr(point) for point in range(0x4E00, 0x9FA5)]
        return [re.sub("[a-z一-鿿]", lambda _: self.random.choice(letters), word) for word in words]

    def stuffed(self, words: list[str]) -> list[str]:
        keyword = self._keyword(words)
        return self._sprinkled(words, lambda: self._varied(keyword), self.random.randint(3, 12))

    def keyword_list(self, words: list[str]) -> list[str]:
        keywords = [self._keyword(words) for _ in range(self.random.randint(1, 4))]
        keywords = self.random.choice([keywords, self.random.sample(self.bait, 8)])
        mark = self.random.choice(["", ",", ".", " |", "\n"] if self.space else ["", "，", "。", " ", "\n"])
        return [self._varied(self.random.choice(keywords)) + mark for _ in range(len(words) // 3 + 4)]

    def doorway(self, words: list[str]) -> list[str]:
        first = self.random.randrange(len(self.bait) - 8)  # the list is in order of subject
        bait = self.bait[first : first + self.random.randint(3, 12)]
        return self._sprinkled(words, lambda: self.random.choice(bait), self.random.randint(4, 14))

    def spoil(self, text: str, way: Callable[[list[str]], list[str]]) -> str | None:
        words = self.word.findall(text)[: self.random.choice([80, 150, 300, 600])]
        return self._laid_out(way(words)) if len(words) >= _FEWEST_WORDS else None

    def _keyword(self, words: list[str]) -> str:
        content = [word for word in words if word.isalpha() and len(word.encode()) > 3] or self.selling
        return self.space.join(self.random.choices(content, k=self.random.randint(2, 3)))

    def _varied(self, keyword: str) -> str:
        before, after = (self.random.choice(["", self.random.choice(self.selling)]) for _ in range(2))
        return self.space.join([before, keyword, after]).strip()

    def _sprinkled(self, words: list[str], phrase: Callable[[], str], every: int) -> list[str]:
        return [word + self.space + phrase() if self.random.random() < 1 / every else word for word in words]

    def _laid_out(self, words: list[str]) -> str:
        width = self.random.choice([20, 40, 80, 1000])
        return "\n".join(self.space.join(words[start : start + width]) for start in range(0, len(words), width))
