"""The content model for English and Chinese. The word vectors share one space, so each language teaches the other."""

from pathlib import Path

import polars as pl

from datapipe_assets.resources.content_model import ContentModel
from datapipe_assets.stages.quality.content import LABELS, RULE_SIGNALS, TOP_GRADE
from training.content.fit import fit_content_model
from training.content.ridge import Blend, Regression
from training.content.vocabulary import Vocabulary, build_vocabulary
from training.content.word_vectors import pieces_of_encoder
from training.data import read_texts

ENCODER = "paraphrase-multilingual-mpnet-base-v2"
_IS_REAL = pl.col("source") != "made spam"
_LEAST_TEXTS = {"words": 3, "pairs": 5, "shapes": 5, "layout": 5}


def train_bilingual(data: Path, examples: pl.DataFrame) -> ContentModel:
    return fit_content_model(
        examples, bilingual_vocabulary(data, examples), regressions(examples), RULE_SIGNALS, LABELS
    )


def regressions(examples: pl.DataFrame) -> list[Regression]:
    """A topic shows in what the words mean, and a format in the very words and their punctuation."""

    def each(label: str) -> list[pl.Expr]:
        return [pl.col(label) == name for name in examples[label].drop_nulls().unique().sort()]

    grade = pl.col("educational")
    return [
        Regression([pl.col("adult")], Blend(words=0.6, pairs=0.4, shapes=0, layout=0.1, vectors=1)),
        Regression(each("topic"), Blend(words=0.5, pairs=0.2, shapes=0.02, layout=0.1, vectors=1)),
        Regression(each("format"), Blend(words=0.4, pairs=0.7, shapes=0.15, layout=0.3, vectors=0.4)),
        Regression([pl.col("substance"), pl.col("spam")], Blend(0.4, 0.6, 0.2, 0.4, 0.4)),
        Regression([grade / TOP_GRADE, *(grade >= least for least in (1, 2, 3, 4))], Blend(0.4, 0.5, 0.15, 0.2, 0.5)),
    ]


def bilingual_vocabulary(data: Path, examples: pl.DataFrame) -> Vocabulary:
    return build_vocabulary(examples.filter(_IS_REAL), bilingual_words(data, examples), ENCODER, _LEAST_TEXTS)


def bilingual_words(data: Path, examples: pl.DataFrame) -> pl.Series:
    english, chinese = (
        pl.concat([examples.filter(_IS_REAL, language=language)["text"], read_texts(data, f"wiki_{language}")]).unique()
        for language in ("en", "zh")
    )
    return pl.concat([_english_words(english), _chinese_words(chinese)]).unique().sort()


def _english_words(texts: pl.Series) -> pl.Series:
    used = in_several(texts.str.to_lowercase().str.extract_all(r"[\p{Latin}\d]+"), 4)
    listed = pieces_of_encoder("all-mpnet-base-v2")
    return pl.concat([used.filter(used.str.contains(r"^\p{Latin}")), listed.filter(listed.str.contains("^[a-z]+$"))])


def _chinese_words(texts: pl.Series) -> pl.Series:
    import rjieba

    used = in_several(pl.Series([rjieba.cut(text, False) for text in texts]), 3)
    words = pl.concat([used, pieces_of_encoder(ENCODER).str.strip_prefix("▁")])
    return words.filter(words.str.contains(r"^\p{Han}{1,2}$"))


def in_several(words_by_text: pl.Series, texts: int) -> pl.Series:
    counts = words_by_text.list.unique().explode().drop_nulls().alias("word").value_counts()
    return counts.filter(pl.col("count") >= texts)["word"]
