"""Draws an epoch's examples from the training lines, and roughens them as the web does."""

import base64
import random
import unicodedata

import polars as pl

from datapipe_assets.recipe.language_codes import language_code
from training.language.languages import LOG_PRIORS, NOT_A_LANGUAGE, UNKNOWN

_EXAMPLES = {"en_Latn": 100_000, "zh_Hani": 30_000, "ja_Jpan": 10_000, NOT_A_LANGUAGE: 12_000, UNKNOWN: 8000}
_OF_A_COMMON_LANGUAGE, _OF_ANOTHER_LANGUAGE = 6000, 2500
_FUNCTION_WORDS = 150
"""English's most frequent words make a sentence English. All others turn up as terms and names in any language."""
_CHEROKEE = [chr(point) for point in range(0x13A0, 0x13F5)]


class Examples:
    def __init__(self, lines: pl.DataFrame) -> None:
        self._random = random.Random(0)
        self._lines = dict(lines.group_by("label", maintain_order=True).agg("text").iter_rows())
        words = lines.filter(label="en_Latn")["text"].str.extract_all("[A-Za-z]+").explode().drop_nulls()
        counts = words.str.to_lowercase().alias("word").value_counts().sort("count", "word", descending=True)
        self._terms = words.filter(
            ~words.str.to_lowercase().is_in(counts["word"][:_FUNCTION_WORDS].to_list())
        ).to_list()
        self._common = [label for label in self._lines if language_code(label) in LOG_PRIORS]
        self.labels = [NOT_A_LANGUAGE, UNKNOWN, *sorted(set(self._lines) - {NOT_A_LANGUAGE})]

    def epoch(self) -> pl.DataFrame:
        rows = []
        for label in self.labels:
            count = _EXAMPLES.get(label, _OF_A_COMMON_LANGUAGE if label in self._common else _OF_ANOTHER_LANGUAGE)
            rows += [(self._example(label), label) for _ in range(count)]
        self._random.shuffle(rows)
        return pl.DataFrame(rows, ["text", "label"], orient="row")

    def _example(self, label: str) -> str:
        if label == UNKNOWN:
            return self._garbage()
        text = self._line(label)
        if label == NOT_A_LANGUAGE:
            return text
        if self._chance(0.4):
            text = self._part_of(text, self._random.randint(3, 60))
        elif self._chance(0.3):
            text = f"{self._part_of(text, 70)} {self._part_of(self._line(label), 70)}"
        if self._chance(0.03):
            text = text.upper()  # Turkish, Greek and German lose letters in capitals
        elif self._chance(0.02):
            text = unicodedata.normalize("NFD", text)
        elif self._chance(0.03) and label.endswith("Latn"):
            text = unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode()
        if len(text.encode()) >= 24 and self._chance(0.35):
            text = self._with_insertion(text, label)
        return text

    def _with_insertion(self, text: str, label: str) -> str:
        """Names, terms and scraps of code, which must not change a line's language."""
        size = len(text.encode())
        if self._chance(0.2):
            insertion = self._part_of(self._line(NOT_A_LANGUAGE), self._random.randint(1, size // 2))
        elif label == "en_Latn" or self._chance(0.15):
            foreign = self._line(self._random.choice([*self._common, *["zh_Hani", "ja_Jpan"] * 4]))
            insertion = self._part_of(foreign, 40).encode()[: size // 5].decode(errors="ignore")
        else:
            most_terms = size // 14 if label.endswith("Latn") else size // 5
            insertion = " ".join(self._random.choices(self._terms, k=self._random.randint(1, min(most_terms, 10))))
        place = text.find(" ", self._random.randrange(len(text) // 2)) + 1
        return f"{text[:place]}{insertion} {text[place:]}"

    def _garbage(self) -> str:
        """Encoded bytes, a script that is not learnt, or text that was decoded with the wrong character set."""
        size = self._random.randint(20, 100)
        if self._chance(0.15):
            return base64.b64encode(self._random.randbytes(size)).decode()
        if self._chance(0.15):
            letters = self._random.choices([*_CHEROKEE, *" " * 15], k=size)
            return " ".join(["".join(letters), *self._random.choices(self._terms, k=self._random.randrange(4))])
        label, written_as, read_as = self._random.choice(
            [
                ("zh_Hani", "utf-8", "gbk"),
                ("zh_Hani", "utf-8", "cp1252"),
                ("zh_Hani", "gbk", "cp1252"),
                ("zh_Hani", "gbk", "utf-8"),
                ("ja_Jpan", "shift_jis", "gbk"),
                ("ja_Jpan", "utf-8", "shift_jis"),
                ("ru_Cyrl", "cp1251", "cp1252"),
                ("ru_Cyrl", "utf-8", "cp1252"),
                ("ru_Cyrl", "utf-8", "cp1251"),
            ]
        )
        text = "".join(character for character in self._line(label) if not character.isascii() or character == " ")
        return text.encode(written_as, "ignore").decode(read_as, "replace")[:size]

    def _line(self, label: str) -> str:
        return self._random.choice(self._lines[label])

    def _part_of(self, text: str, length: int) -> str:
        """About `length` characters from anywhere in the text, in whole words where it has spaces."""
        start = self._random.randrange(max(len(text) - length, 0) + 1)
        end = start + length
        before, after = text.rfind(" ", max(start - 12, 0), start + 1), text.find(" ", end, end + 12)
        return text[before + 1 if before >= 0 else start : after if after >= 0 else end]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
