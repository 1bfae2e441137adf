from pathlib import Path

import polars as pl

from datapipe_assets.resources.fasttext_model import FastText, train_fasttext

_UPDATES = 400_000
"""A small set of examples needs more passes."""


def train_language(texts: pl.Series, languages: pl.Series, path: Path) -> FastText:
    """Words and their character 1- to 3-grams. Not quantized, which would make it three times slower."""
    epochs = min(max(_UPDATES // len(texts), 5), 100)
    rare = min(1 + len(texts) // 500, 24)
    return train_fasttext(
        texts, languages, path, dim=16, minn=1, maxn=3, bucket=36_000, minCount=rare, epoch=epochs, lr=0.4
    )
