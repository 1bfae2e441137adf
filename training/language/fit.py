"""Fits embeddings and an output layer to labelled segments, by softmax regression. One thread, so it is repeatable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.language_weights import DIMENSIONS
from datapipe_assets.stages.language.segments import NGRAMS_PER_BYTE, read_segment
from datapipe_assets.text.utf8 import as_utf8

_BUCKETS = 1 << 18
_EMBEDDING_RATE, _OUTPUT_RATE = 0.3, 0.02
_DROPOUT = 0.3


class Fitted(NamedTuple):
    embeddings: np.ndarray
    output: np.ndarray


def fit(draw_epoch: Callable[[], pl.DataFrame], labels: list[str], letters: np.ndarray, epochs: int) -> Fitted:
    """An epoch is rows of `text` and `label`. The embeddings come back as int8."""
    embeddings = np.zeros((_BUCKETS, DIMENSIONS), np.float32)
    output = np.random.default_rng(0).normal(0, 0.3, (len(labels), DIMENSIONS)).astype(np.float32)
    for number in range(epochs):
        rows = draw_epoch()
        targets = rows["label"].cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int64)
        # With the labels' frequencies given, the weights learn likelihoods alone, and any prior can be added later.
        log_priors = np.log(np.bincount(targets, minlength=len(labels)) + 1).astype(np.float32)
        rates = 1 - (number + np.arange(len(rows)) / len(rows)) / epochs
        loss = _descend(*as_utf8(rows["text"]), targets, rates, letters, log_priors, embeddings, output, number)
        print(f"Epoch {number + 1}: {len(rows):,} examples, loss {loss:.3f}", flush=True)
    step = np.quantile(np.abs(embeddings), 0.99999) / 127
    rounded = np.rint(embeddings / step).clip(-127, 127).astype(np.int8)
    return Fitted(rounded, np.ascontiguousarray(output.T * step, np.float32))


@njit(cache=True, fastmath=True)
def _descend(
    data: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    rates: np.ndarray,
    letters: np.ndarray,
    log_priors: np.ndarray,
    embeddings: np.ndarray,
    output: np.ndarray,
    seed: int,
) -> float:
    """One step of gradient descent for the first segment of each text. Gives the mean loss."""
    np.random.seed(seed)
    buffer = np.empty(NGRAMS_PER_BYTE * (np.diff(offsets).max() + 1), np.uint32)
    loss = 0.0
    for row, target in enumerate(targets):
        _, count, _ = read_segment(data[offsets[row] : offsets[row + 1]], 0, letters, len(embeddings), buffer)
        ngrams = buffer[:count][np.random.random(count) >= _DROPOUT]
        if not len(ngrams):
            continue
        scale = np.float32(np.sqrt(count) / len(ngrams))
        vector = np.zeros(DIMENSIONS, np.float32)
        for ngram in ngrams:
            for dimension in range(DIMENSIONS):
                vector[dimension] += scale * embeddings[ngram, dimension]
        logits = output @ vector + log_priors
        errors = np.exp(logits - logits.max())
        errors /= errors.sum()
        loss -= np.log(errors[target] + 1e-9)
        errors[target] -= 1

        step = (errors @ output) * np.float32(rates[row] * _EMBEDDING_RATE * scale)
        for label in np.flatnonzero(np.abs(errors) > 1e-4):
            size = np.float32(rates[row] * _OUTPUT_RATE * errors[label])
            for dimension in range(DIMENSIONS):
                output[label, dimension] -= size * vector[dimension]
        for ngram in ngrams:
            for dimension in range(DIMENSIONS):
                embeddings[ngram, dimension] -= step[dimension]
    return loss / len(targets)
