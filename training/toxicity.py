"""Trains the embedded toxicity models. The Surge rows and COLD's dev rows are left for evaluation."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.scrub.toxicity import toxicity_of, train_toxicity
from training.data import data_folder, pieces_of, read_set, read_texts, some
from training.labelled import labelled_texts
from training.pages import page_texts

_TWEET_MARKUP = r"@\w+:?|https?://\S+|&#?\w+;|\bRT\b"
_IDENTITY_TERMS = (
    r"(?i)\b(?:gays?|lesbians?|\w*sexual\w*|sex|queer|transgender|muslims?|jews?|blacks|whites|racis[mt]|negro|rape)\b"
    "|黑人|种族|種族|同性|女权|女性|歧视|歧視|性别|性別"
)
_SOURCES = {"en": ["wiki_en", "books_en"], "zh": ["wiki_zh", "textbook_zh", "web_raw_zh"]}


def train(data: Path, language: str) -> LinearModel:
    comments = read_set(data, f"labelled/toxicity_{language}")
    comments = comments.filter(pl.col("origin") != "surge" if language == "en" else pl.col("split") == "train")
    texts = comments["text"].str.replace_all(_TWEET_MARKUP, " ")

    def fit(harmless: pl.Series) -> LinearModel:
        return train_toxicity(pl.concat([texts, harmless]), np.append(comments["label"] == 1, [False] * len(harmless)))

    # The comments hardly mention race, sex or war except to abuse, so the passages that a first model
    # mistakes for abuse are added. Spam is left out of them, as much of it is obscene.
    pages = page_texts(data, language)
    pages = pages.filter(~pages.is_in(labelled_texts(data).filter(spam=1)["text"].implode()))
    ordinary = pl.concat([pages, *(read_texts(data, name).str.head(120_000) for name in _SOURCES[language])])
    size = 240 if language == "en" else 80
    passages = pieces_of(ordinary, size)
    usual = pl.concat([some(passages, 30_000), some(pieces_of(ordinary, size // 4), 10_000)])
    first = fit(usual)
    # Web text has no labels, so only the pages that the first model passes as a whole are taken as harmless.
    web = read_texts(data, f"web_{language}")
    doubtful = pl.concat([passages, pieces_of(web.filter(toxicity_of(web, first) < 0.5), size)])
    mistaken = doubtful.filter(toxicity_of(doubtful, first) > 0.2)
    on_identity = some(passages.filter(passages.str.contains(_IDENTITY_TERMS)), 3000)
    return fit(pl.concat([usual, mistaken, on_identity]))


if __name__ == "__main__":
    folder = data_folder(__doc__)
    for name in _SOURCES:
        train(folder, name).save(EMBEDDED / f"toxicity_{name}.npz", "toxicity")
