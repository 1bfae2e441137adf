"""Scores the prose of a whole document for abuse, window by window."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.stages.linear import Passages, fit_classifier, predict, probability
from datapipe_assets.text.features import word_features
from datapipe_assets.text.kernels import find, kernel, peek
from datapipe_assets.text.structure import read_prose, read_structure
from datapipe_assets.text.utf8 import Utf8, as_utf8
from datapipe_assets.text.words import find_words

_WINDOW_BYTES = 280
"""About as long as the comments that the models learn from: 50 words, or 90 Han characters."""
_WINDOWS_AT_ONCE = 1024
"""Their words fit in the processor's cache, and a book's would take ten times its size."""
_HIGHEST_LOGIT = 4.0
_SLUR = re.compile(
    rb"(?i)\b(?:fag(?:got)?|(?:sand)?nigger|trann(?:y|ie)|troon|kike|spic|wetback|raghead|towelhead|gook|beaner"
    rb"|retard(?:ed)?)s?\b"
)


def score_toxicity(texts: pl.Series, languages: pl.Series, models: Mapping[str, LinearModel]) -> pl.Series:
    """From 0 to 1, and null in a language with no model."""
    scores = np.full(len(texts), np.nan, np.float32)
    for language, model in models.items():
        if (is_scored := (languages == language).fill_null(False)).any():
            scores[is_scored.to_numpy()] = toxicity_of(texts.filter(is_scored), model)
    return pl.Series("toxicity", scores, nan_to_null=True)


def toxicity_of(texts: pl.Series, model: LinearModel) -> np.ndarray:
    """The mean of the worst third of each text's windows.

    So a page of abuse counts even with harmless filler, and an essay is not condemned for its angriest lines.
    A text full of slurs is judged by its few worst windows, however much else it says.
    """
    windows, counts = _windows(texts)
    logits = np.empty(len(windows.offsets) - 1)
    for first in range(0, len(logits), _WINDOWS_AT_ONCE):
        offsets = windows.offsets[first : first + _WINDOWS_AT_ONCE + 1]
        some = Utf8(windows.data[offsets[0] : offsets[-1]], offsets - offsets[0])
        logits[first : first + _WINDOWS_AT_ONCE] = predict(model, _passages(some))
    owners, _ = _owners_and_places(counts)
    worst_first = logits[np.lexsort((-logits, owners))]
    # No window among several may outweigh the others.
    worst_first = np.where(counts[owners] > 3, worst_first.clip(max=_HIGHEST_LOGIT), worst_first)
    scores = _mean_of_first(worst_first, counts, (counts + 2) // 3)
    at_worst = _mean_of_first(worst_first, counts, np.minimum(counts, 3 + counts // 50))
    starts = windows.offsets[np.append(0, np.cumsum(counts))]
    for row in np.flatnonzero(at_worst > scores.clip(1)):
        if _is_full_of_slurs(windows.data[starts[row] : starts[row + 1]]):
            scores[row] = at_worst[row]
    return probability(scores)


def _mean_of_first(logits: np.ndarray, counts: np.ndarray, taken: np.ndarray) -> np.ndarray:
    owners, places = _owners_and_places(counts)
    return np.bincount(owners, logits * (places < taken[owners]), len(counts)) / taken


def _is_full_of_slurs(prose: np.ndarray) -> bool:
    """Three different ones, and one in every thousand words or so."""
    slurs = [slur.lower() for slur in _SLUR.findall(prose.data)]
    return len({slur[:3] for slur in slurs}) >= 3 and len(slurs) >= len(prose) / 6000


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
