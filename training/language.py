"""Trains the embedded language model."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.language.training import train_language
from training.data import data_folder, lines_of, pieces_of, read_set, read_texts, some

_ENGLISH_WORD = r"(?i)\b(the|and|with|you|that|your|this)\b"
_NOISY_SHARE = 0.5
_MARKS = ["|", "| |", "| | |", "|---|---|", "-", "*", "#", "»", "0", "12", "1,250", "2015-07-03", "10:45", "(3)"]


def examples(data: Path) -> pl.DataFrame:
    web = lines_of(read_texts(data, "web_raw"))
    is_prose = web.str.contains(_ENGLISH_WORD)
    english = [
        some(web.filter(is_prose), 3000),
        some(lines_of(read_texts(data, "wiki_en"), 60), 2000),
        some(read_set(data, "labelled/toxicity_en").filter(pl.col("origin") != "surge")["text"], 2000),
    ]
    # A text of a word or two is more likely English than anything else.
    english.append(some(pieces_of(pl.concat(english), 8), 8000))
    sizes = {"wiki_zh": 1500, "web_raw_zh": 700, "books_zh": 300, "textbook_zh": 300}
    chinese = [some(_mostly_han(lines_of(read_texts(data, name))), size) for name, size in sizes.items()]
    chinese.append(some(read_set(data, "labelled/toxicity_zh").filter(split="train")["text"], 700))
    chinese.append(some(pieces_of(pl.concat(chinese), 6), 4000))
    sentences = read_set(data, "labelled/language").select("language", "text")
    # Japanese has few sentences, and its pages have long runs of Han characters: the kana must decide.
    japanese = sentences.filter(language="ja")["text"]
    han = pl.concat(chinese[:-1]).str.replace_all(r"\P{Han}", "").str.slice(0, 24)
    mixed = [some(han, len(japanese), seed) + " " + japanese for seed in range(4)]
    added = [
        pl.DataFrame({"language": language, "text": pl.concat(texts).str.slice(0, 200)})
        for language, texts in (("en", english), ("zh", chinese), ("ja", mixed))
    ]
    return _with_noise(pl.concat([sentences, *added]), web.filter(~is_prose & (web.str.len_chars() < 80)))


def _with_noise(rows: pl.DataFrame, scraps: pl.Series) -> pl.DataFrame:
    """Pages in every language hold names, prices, menu words and tables, so these must be evidence of none."""
    random = np.random.default_rng(0)
    scraps = scraps.filter(~scraps.str.contains(r"[\p{Han}\p{Hiragana}\p{Katakana}]"))
    noise = [scraps.sample(len(rows), with_replacement=True, seed=seed) for seed in (0, 1)]
    marks = pl.Series([" ".join(random.choice(_MARKS, random.integers(6))) for _ in range(len(rows))])
    noisy = pl.concat_str("text", noise[0].alias("first"), noise[1].alias("second"), marks, separator=" ")
    is_noisy = pl.Series(random.random(len(rows)) < _NOISY_SHARE)
    return rows.with_columns(text=pl.when(is_noisy).then(noisy).otherwise("text"))


def _mostly_han(lines: pl.Series) -> pl.Series:
    return lines.filter(lines.str.count_matches(r"\p{Han}") > 0.4 * lines.str.len_chars())


if __name__ == "__main__":
    rows = examples(data_folder(__doc__))
    train_language(rows["text"], rows["language"], EMBEDDED / "language.bin")
