"""Users' own fastText classifiers: of good text, of topics and of formats."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.fasttext_model import FastText, train_fasttext
from datapipe_assets.stages.quality.sample import EXCERPT_BYTES
from datapipe_assets.text.excerpts import excerpts

POSITIVE, NEGATIVE = "hq", "cc"
"""The labels of the quality classifiers that we train. DCLM's has the same."""


def as_fasttext_input(texts: pl.Series, language: str | None = None) -> pl.Series:
    """fastText splits at spaces alone, and would take a Chinese paragraph for one word.

    English stays as it is, so that a published classifier gives its published scores.
    """
    return texts if language == "en" else texts.str.replace_all(r"\p{Han}", " $0 ")


def train_classifier(texts: pl.Series, is_good: np.ndarray, path: Path) -> FastText:
    return _train(texts, pl.Series(np.where(is_good, POSITIVE, NEGATIVE)), path, dim=4, examples=100_000)


def train_labeller(texts: pl.Series, labels: pl.Series, path: Path) -> FastText:
    """Many labels need more dimensions than two do, and longer training."""
    return _train(texts, labels, path, dim=32, examples=400_000)


def _train(texts: pl.Series, labels: pl.Series, path: Path, dim: int, examples: int) -> FastText:
    epochs, rare = min(max(examples // len(texts), 8), examples // 500), min(1 + len(texts) // 500, 6)
    texts = as_fasttext_input(excerpts(texts, EXCERPT_BYTES))
    return train_fasttext(
        texts, labels, path, dim=dim, wordNgrams=2, bucket=30_000, minCount=rare, epoch=epochs, lr=0.5
    )
