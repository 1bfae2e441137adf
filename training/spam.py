"""Trains the embedded spam models, on the model-labelled spam in labels/ and on spam made from ordinary text."""

import random
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.quality.graders import OPENING, train_spam
from datapipe_assets.text.lists import read_list
from training.data import data_folder, pieces_of, read_texts, some
from training.educational import usable_grades
from training.pages import LABELS, page_texts

_MADE_OF_EACH_KIND = 900
_SELLING = {
    "en": "best,cheap,top,buy,online,free,deals,price,discount,sale,review,near me,affordable,service",
    "zh": "厂家,价格,批发,哪家好,多少钱,官网,下载,最新,免费,推荐,排名,正规,平台",
}
_RARITY = 1.0
"""Spam is rarer in a crawl than among the examples, by this many nats."""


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

    def bait_title(self, words: list[str]) -> list[str]:
        """The opening of a copied page whose title was replaced, at times hidden in character references."""
        first = self.random.randrange(len(self.bait) - 8)
        bait = self.random.choices(self.bait[first : first + 20], k=self.random.randint(4, 10))
        title = self.random.choice([",", "-", "_", " ", self.space]).join(bait)
        if self.random.random() < 0.1:
            title = "".join(f"&#{self.random.randint(0x4E00, 0x9FA5)};" for _ in title)
        return [self.space.join([*words[: self.random.choice([0, 0, 4])], title, *words])[:OPENING]]

    def spoil(self, texts: pl.Series, way: Callable[[list[str]], list[str]]) -> pl.Series:
        found = (self.word.findall(text) for text in texts)
        return pl.Series([self._laid_out(way(words)) for words in found if len(words) >= 30])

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


def train(data: Path, language: str, graded: pl.DataFrame) -> LinearModel:
    unit = 300 if language == "en" else 100
    pages = page_texts(data, language)
    pages = pages.filter(~pages.is_in(usable_grades(data)["text"].implode()))
    sources = ["wiki_en"] if language == "en" else ["wiki_zh", "textbook_zh", "web_raw_zh"]
    honest = graded.filter(spam=0)["text"]
    whole = pl.concat([pages, honest, *(read_texts(data, name) for name in sources)])
    whole = whole.filter(~whole.is_in(usable_grades(data).filter(spam=1)["text"].implode()))
    cut = [some(pieces_of(whole.str.slice(0, 30 * unit), size * unit), 1500) for size in (1, 3, 8)]
    pieces = pl.concat([*cut, some(pieces_of(read_texts(data, f"books_{language}").head(8), 6 * unit), 200)])
    ordinary = pl.concat([whole, pieces, whole.str.head(OPENING), some(pieces, 1000).str.head(unit // 5)])

    spammer = Spammer(language)
    prose = pieces.filter(pieces.str.count_matches(r"\n") * unit < 4 * pieces.str.len_chars())
    ways = [
        spammer.salad,
        spammer.stuffed,
        spammer.keyword_list,
        spammer.doorway,
        spammer.bait_title,
        spammer.bait_title,
    ]
    made = [spammer.spoil(some(prose, _MADE_OF_EACH_KIND, seed), way) for seed, way in enumerate(ways)]
    ordinary = pl.concat([ordinary, spammer.spoil(prose, lambda words: words)])  # so that the layout is no clue
    real = graded.filter(spam=1)["text"]
    spam = pl.concat([*made, *[real] * 4, real.str.head(4 * unit)])
    model = train_spam(pl.concat([spam, ordinary]), np.arange(len(spam) + len(ordinary)) < len(spam))
    return model._replace(bias=model.bias - _RARITY)


if __name__ == "__main__":
    folder = data_folder(__doc__)
    for (name,), rows in usable_grades(folder).group_by("language"):
        train(folder, str(name), rows).save(EMBEDDED / f"spam_{name}.npz", "spam")
