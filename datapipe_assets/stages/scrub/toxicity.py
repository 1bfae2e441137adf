"""Scores a whole document for abuse, window by window."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.stages.linear import Passages, fit_classifier, predict, probability
from datapipe_assets.text.features import word_features
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words

_WINDOW_BYTES = 280
"""About as long as the comments that the models learn from: 50 words, or 90 Han characters."""


def score_toxicity(texts: pl.Series, languages: pl.Series, models: Mapping[str, LinearModel]) -> pl.Series:
    """From 0 to 1, and null in a language with no model."""
    scores = np.full(len(texts), np.nan, np.float32)
    for language, model in models.items():
        if len(rows := (languages == language).arg_true()):
            scores[rows.to_numpy()] = toxicity_of(texts.gather(rows), model)
    return pl.Series("toxicity", scores, nan_to_null=True)


def toxicity_of(texts: pl.Series, model: LinearModel) -> np.ndarray:
    """The mean of each text's worst windows: one in a short text, up to three in an article, one in fifty beyond.

    So a paragraph of abuse counts wherever it stands, and one quoted insult does not condemn an article.
    """
    windows, counts = _windows(texts)
    owners, places = _owners_and_places(counts)
    logits = predict(model, windows)
    worst_first = logits[np.lexsort((-logits, owners))]
    taken = 1 + (counts >= 4) + (counts >= 16) + counts // 50
    return probability(np.bincount(owners, worst_first * (places < taken[owners]), len(counts)) / taken)


def train_toxicity(texts: pl.Series, is_toxic: np.ndarray) -> LinearModel:
    """Every window of a harmless text is harmless. A toxic text stays whole, as any one window may be innocent."""
    windows, counts = _windows(texts, keep_whole=is_toxic)
    return fit_classifier(windows, np.repeat(is_toxic, counts), trust=0.5)


def _windows(texts: pl.Series, keep_whole: np.ndarray | bool = False) -> tuple[Passages, np.ndarray]:
    """Each text's words in equal parts, and how many parts that makes."""
    utf8 = as_utf8(texts)
    words = find_words(utf8)
    lengths = np.diff(words.offsets)
    counts = np.where(keep_whole, 1, np.minimum(np.diff(utf8.offsets) // _WINDOW_BYTES, lengths // 20).clip(1))
    owners, places = _owners_and_places(counts)
    offsets = np.append(words.offsets[owners] + lengths[owners] * places // counts[owners], words.offsets[-1])
    word_weights = (np.diff(offsets) + 4.0) ** -0.35
    return Passages(word_features(utf8, words), offsets, word_weights, np.empty((len(owners), 0))), counts


def _owners_and_places(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each window, its text and its position in that text."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
