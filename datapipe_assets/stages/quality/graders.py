"""Users' own models of educational value and spam: linear models over an excerpt's words and form."""

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.stages.linear import Passages, fit_classifier, fit_regression, predict, probability
from datapipe_assets.stages.quality.content import TOP_GRADE
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.text.features import word_features
from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.lines import find_lines, word_offsets

_OPENING = 100
_PROSE_LINE_BYTES = 80


def educational_value(sample: Sample, model: LinearModel) -> np.ndarray:
    return predict(model, _passages(sample)).clip(0, TOP_GRADE)


def train_educational(texts: pl.Series, grades: np.ndarray) -> LinearModel:
    return fit_regression(_passages(Sample(texts)), grades, trust=0.3)


def spam_probability(sample: Sample, model: LinearModel) -> np.ndarray:
    """The opening is judged by itself too, because doorway pages are often copied text under a stuffed title."""
    openings = Sample(sample.texts.str.head(_OPENING))
    return probability(np.maximum(predict(model, _passages(sample)), predict(model, _passages(openings)) - 1))


def train_spam(texts: pl.Series, is_spam: np.ndarray) -> LinearModel:
    return fit_classifier(_passages(Sample(texts)), is_spam, trust=1)


def _passages(sample: Sample) -> Passages:
    offsets, signals = sample.words.offsets, np.column_stack(list(_form_signals(sample).values()))
    return Passages(word_features(sample.utf8, sample.words), offsets, (np.diff(offsets) + 20.0) ** -0.5, signals)


def _form_signals(sample: Sample) -> dict[str, np.ndarray]:
    """All but the first two are shares of the excerpt's words. The order is part of the models' format."""
    data, words, lines = sample.utf8.data, sample.words, find_lines(sample.utf8)
    first_bytes, marks = data[words.starts], data[np.minimum(words.ends, len(data) - 1)]
    line_words = np.diff(word_offsets(lines, words))
    repeats = _count_repeats(words.hashes, words.offsets, words.ends - words.starts >= 4)
    counts = {
        "in_prose": _sum_runs(line_words * (lines.ends - lines.starts >= _PROSE_LINE_BYTES), lines.offsets),
        "in_short_lines": _sum_runs(line_words * (lines.ends - lines.starts < 30), lines.offsets),
        "capitalized": _sum_runs((first_bytes >= ord("A")) & (first_bytes <= ord("Z")), words.offsets),
        "numbers": _sum_runs(first_bytes <= ord("9"), words.offsets),
        "before_comma": _sum_runs((marks == ord(",")) | (marks == "，".encode()[0]), words.offsets),
        "before_stop": _sum_runs((marks == ord(".")) | (marks == "。".encode()[0]), words.offsets),
        "in_repeated_words": repeats[:, 0],
        "in_repeated_pairs": repeats[:, 1],
        "in_repeated_runs": repeats[:, 2],
        "commonest_long_word": repeats[:, 3],
        "commonest_pair": repeats[:, 4],
    }
    letters = _sum_runs(words.ends - words.starts, words.offsets) / np.diff(sample.utf8.offsets).clip(1)
    shares = {name: count / (np.diff(words.offsets) + 10) for name, count in counts.items()}
    return {"size": np.log1p(sample.sizes.astype(np.float64)), "letters": letters, **shares}


def _sum_runs(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each `values[offsets[i]:offsets[i + 1]]`."""
    return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[offsets])


@njit(cache=True)
def _count_repeats(hashes: np.ndarray, offsets: np.ndarray, is_long: np.ndarray) -> np.ndarray:
    """For each text: its words, pairs and runs of four seen before; the count of its commonest long word and pair."""
    repeats = np.zeros((len(offsets) - 1, 5), np.int64)
    seen = np.zeros((3, 1 << 13), np.uint16)  # an excerpt fills a twentieth, so the few collisions are let be
    shift = np.uint64(64 - 13)
    for text in range(len(repeats)):
        seen[:] = 0
        last = pair_before = pair_two_before = np.uint64(0)
        for index in range(offsets[text], offsets[text + 1]):
            word = hashes[index]
            pair = mix(extend(last, word))
            slots = mix(word) >> shift, pair >> shift, mix(extend(pair_two_before, pair)) >> shift
            for order in range(3):
                repeats[text, order] += seen[order, slots[order]] > 0
                seen[order, slots[order]] += 1
            repeats[text, 3] = max(repeats[text, 3], seen[0, slots[0]] * is_long[index])
            repeats[text, 4] = max(repeats[text, 4], seen[1, slots[1]])
            last, pair_before, pair_two_before = word, pair, pair_before
    return repeats
