"""Scores the prose of a whole document for abuse, window by window."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.stages.linear import Passages, fit_classifier, predict, probability
from datapipe_assets.text.features import word_features
from datapipe_assets.text.kernels import find, kernel, peek
from datapipe_assets.text.structure import prose_of, read_prose, read_structure
from datapipe_assets.text.utf8 import Utf8, as_utf8
from datapipe_assets.text.words import find_words

_WINDOW_BYTES = 280
"""About as long as the comments that the models learn from: 50 words, or 90 Han characters."""
_WINDOWS_AT_ONCE = 1024
"""Their words fit in the processor's cache, and a book's would take ten times its size."""
_HIGHEST_LOGIT = 4.0
"""What one window of several counts for at most, so that it cannot outweigh the others."""
_SLURS = (
    r"(?i-u)\b(?:fag(?:got)?|(?:sand)?nigger|trann(?:y|ie)|troon|kike|spic|wetback|raghead|towelhead|gook|beaner"
    r"|retard(?:ed)?)s?\b"
)


def score_toxicity(texts: pl.Series, languages: pl.Series, models: Mapping[str, LinearModel]) -> pl.Series:
    """From 0 to 1, and null in a language with no model."""
    scores = np.full(len(texts), np.nan, np.float32)
    for language, model in models.items():
        if len(rows := (languages == language).arg_true()):
            scores[rows.to_numpy()] = toxicity_of(texts.gather(rows), model)
    return pl.Series("toxicity", scores, nan_to_null=True)


def toxicity_of(texts: pl.Series, model: LinearModel) -> np.ndarray:
    """The mean of the worst third of each text's windows.

    So a page of abuse counts even with harmless filler, and an essay is not condemned for its angriest lines.
    A text with three different slurs has only its three worst windows counted, since hate can be diluted too.
    """
    windows, counts = _windows(texts)
    logits = np.empty(len(windows.offsets) - 1)
    for first in range(0, len(logits), _WINDOWS_AT_ONCE):
        offsets = windows.offsets[first : first + _WINDOWS_AT_ONCE + 1]
        some = Utf8(windows.data[offsets[0] : offsets[-1]], offsets - offsets[0])
        logits[first : first + _WINDOWS_AT_ONCE] = predict(model, _passages(some))
    owners, places = _owners_and_places(counts)
    worst_first = logits[np.lexsort((-logits, owners))]
    taken = (counts + 2) // 3
    # Only texts with a bad window are searched for slurs.
    rows = np.flatnonzero((taken > 3) & (worst_first[places == 0] > 0))
    slurs = prose_of(texts.gather(rows)).str.extract_all(_SLURS).list.eval(pl.element().str.to_lowercase().str.head(3))
    taken[rows[slurs.list.n_unique().to_numpy() >= 3]] = 3
    worst_first = np.where(taken[owners] > 1, worst_first.clip(max=_HIGHEST_LOGIT), worst_first)
    return probability(np.bincount(owners, worst_first * (places < taken[owners]), len(counts)) / taken)


def train_toxicity(texts: pl.Series, is_toxic: np.ndarray) -> LinearModel:
    """Every window of a harmless text is harmless. A toxic text stays whole, as any one window may be innocent."""
    windows, counts = _windows(texts, keep_whole=is_toxic)
    return fit_classifier(_passages(windows), np.repeat(is_toxic, counts), trust=0.5)


def _windows(texts: pl.Series, keep_whole: np.ndarray | bool = False) -> tuple[Utf8, np.ndarray]:
    """Each text's prose in about equal parts, and how many parts that makes."""
    prose = read_prose(read_structure(as_utf8(texts))).texts
    sizes = np.diff(prose.offsets)
    counts = np.where(keep_whole, 1, (sizes // _WINDOW_BYTES).clip(1))
    owners, places = _owners_and_places(counts)
    offsets = np.append(prose.offsets[owners] + sizes[owners] * places // counts[owners], prose.offsets[-1])
    _move_to_word_ends(prose.data, offsets, np.flatnonzero(places))
    return Utf8(prose.data, offsets), counts


@kernel
def _move_to_word_ends(data: np.ndarray, offsets: np.ndarray, movable: np.ndarray) -> None:
    """Half of `assume` is no insult. Where no space is near, as in Chinese, any character's end will do."""
    for index in movable:
        at = find(data, offsets[index], offsets[index] + 32, " \n")
        while peek(data, at) >> 6 == 2:
            at += 1
        offsets[index] = at


def _passages(windows: Utf8) -> Passages:
    words = find_words(windows)
    word_weights = (np.diff(words.offsets) + 4.0) ** -0.35
    return Passages(word_features(windows, words), words.offsets, word_weights, np.empty((len(word_weights), 0)))


def _owners_and_places(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each window, its text and its position in that text."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
