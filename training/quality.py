"""Trains the embedded fastText classifiers: encyclopedia, books and textbooks against random web text."""

from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.stages.quality.classifier import train_classifier
from training.data import data_folder, pieces_of, read_texts, some
from training.pages import graded_texts, page_texts

_REFERENCE = {
    "en": {"wiki_en": 5000, "books_en": 1200, "math_latex": 300},
    "zh": {"wiki_zh": 2500, "books_zh": 300, "textbook_zh": 400},
}


def examples(data: Path, language: str) -> tuple[pl.Series, np.ndarray]:
    """Both sides are cut into pieces of one length, so that length is no clue."""
    length = 1200 if language == "en" else 200
    reference = [some(pieces_of(read_texts(data, name), length), n) for name, n in _REFERENCE[language].items()]
    reference.append(read_texts(data, f"wiki_{language}").str.slice(0, length))
    web = pl.concat([page_texts(data, language), read_texts(data, "web_raw" if language == "en" else "web_raw_zh")])
    # A random page may well be an encyclopedia's.
    web = web.filter(~web.is_in(graded_texts(data).filter(pl.col("educational") >= 4)["text"].implode()))
    good, other = pl.concat(reference), pieces_of(web.str.slice(0, 4 * length), length)
    return pl.concat([good, other]), np.arange(len(good) + len(other)) < len(good)


if __name__ == "__main__":
    folder = data_folder(__doc__)
    for name in _REFERENCE:
        train_classifier(*examples(folder, name), EMBEDDED / f"quality_{name}.bin")
