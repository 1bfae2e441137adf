"""The fastText classifier of reference text against random web text."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.fasttext_model import FastText, train_fasttext
from datapipe_assets.stages.quality.sample import EXCERPT_BYTES
from datapipe_assets.text.excerpts import excerpts

POSITIVE, NEGATIVE = "hq", "cc"
"""The labels of the models that we train. DCLM's has the same."""


def classify(texts: pl.Series, model: FastText, label: str) -> np.ndarray:
    return model.probability(_spaced(texts), label)


def train_classifier(texts: pl.Series, is_good: np.ndarray, path: Path) -> FastText:
    labels = pl.Series(np.where(is_good, POSITIVE, NEGATIVE))
    epochs = min(max(100_000 // len(texts), 8), 200)
    texts = _spaced(excerpts(texts, EXCERPT_BYTES))
    rare = min(1 + len(texts) // 500, 6)
    return train_fasttext(texts, labels, path, dim=4, wordNgrams=2, bucket=30_000, minCount=rare, epoch=epochs, lr=0.5)


def _spaced(texts: pl.Series) -> pl.Series:
    """fastText splits at spaces alone, and would take a Chinese paragraph for one word."""
    return texts.str.replace_all(r"\p{Han}", " $0 ")
