"""Divides each text among its languages, with the embedded model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from datapipe_assets.resources.language_weights import DIMENSIONS, NO_LANGUAGE, UNKNOWN_LANGUAGE, LanguageWeights
from datapipe_assets.stages.language.segments import NGRAMS_PER_BYTE, SHORTEST_SEGMENT, read_segment
from datapipe_assets.text.kernels import kernel
from datapipe_assets.text.utf8 import Utf8

_MOST_LANGUAGES = 6
_MARGIN = 8.0
"""A segment leaves a language that its text is known to hold only if it favours another by these log-odds."""
_ENGLISH_IN_CODE = 8.0
"""What English gains in log-odds in a text that is all code, since names in code are English or nothing."""
_TEMPERATURE = 1.3
"""The model is too sure of short texts that it has not seen. This flattens its probabilities to fit."""
_NEGLIGIBLE = -16.0


class Shares(NamedTuple):
    """A row for each text and a column for each of its languages, the main one first. Unused places score 0."""

    labels: np.ndarray
    scores: np.ndarray
    """The share of the text's letters that lie in the language's segments, times the probability that those are in
    this language or another of its group."""


def language_shares(texts: Utf8, model: LanguageWeights) -> Shares:
    english = model.labels.tolist().index("en_Latn")
    labels, scores = _share_out(
        *texts, model.letters, model.embeddings, model.output, model.log_priors, model.groups, english
    )
    scores[labels == UNKNOWN_LANGUAGE] = 0
    return Shares(labels, np.minimum(scores, 1))


@njit(cache=True)
def _share_out(
    data: np.ndarray,
    offsets: np.ndarray,
    letters: np.ndarray,
    embeddings: np.ndarray,
    output: np.ndarray,
    log_priors: np.ndarray,
    groups: np.ndarray,
    english: int,
) -> tuple[np.ndarray, np.ndarray]:
    labels = np.full((len(offsets) - 1, _MOST_LANGUAGES), UNKNOWN_LANGUAGE, np.int64)
    scores = np.zeros(labels.shape, np.float32)
    longest = 1
    for row in range(len(labels)):
        longest = max(longest, offsets[row + 1] - offsets[row] + 1)
    ngrams, vector = np.empty(NGRAMS_PER_BYTE * longest, np.uint32), np.empty(DIMENSIONS, np.int32)
    evidence = np.empty((longest // SHORTEST_SEGMENT + 1, len(groups)), np.float32)
    sizes, best = np.empty(len(evidence), np.int64), np.empty(len(evidence), np.int64)
    priors = log_priors.copy()
    for row in range(len(labels)):
        text = data[offsets[row] : offsets[row + 1]]
        at = count = all_letters = code_letters = 0
        while at < len(text):
            at, ngram_count, size = read_segment(text, at, letters, len(embeddings), ngrams)
            if not size:
                continue
            _weigh(ngrams[:ngram_count], embeddings, output, vector, evidence[count])
            sizes[count], best[count] = size, _likeliest(evidence[count], log_priors)
            all_letters += size
            if best[count] == NO_LANGUAGE:
                code_letters += size
            else:
                count += 1
        if count:
            priors[english] = log_priors[english] + _ENGLISH_IN_CODE * code_letters / all_letters
            _divide(evidence[:count], sizes[:count], best[:count], priors, groups, labels[row], scores[row])
        elif code_letters:
            labels[row, 0], scores[row, 0] = english, 1
    return labels, scores


@kernel
def _weigh(
    ngrams: np.ndarray, embeddings: np.ndarray, output: np.ndarray, vector: np.ndarray, evidence: np.ndarray
) -> None:
    """Fills in `evidence`: a segment's log-likelihood under each label."""
    vector[:] = 0
    for ngram in ngrams:
        _add_row(vector, embeddings, ngram)
    evidence[:] = 0
    scale = np.float32(1 / np.sqrt(len(ngrams)))
    for dimension in range(DIMENSIONS):
        value = np.float32(vector[dimension]) * scale
        for label in range(len(evidence)):
            evidence[label] += value * output[dimension, label]


@intrinsic
def _add_row(_typing: Any, vector: Any, embeddings: Any, _row: Any) -> tuple[Any, Callable]:
    """`vector += embeddings[row]` in vector instructions, which takes a third of the time of a loop."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), DIMENSIONS) for bits in (8, 32))
        total = builder.bitcast(context.make_array(vector)(context, builder, arguments[0]).data, wide.as_pointer())
        rows = builder.bitcast(context.make_array(embeddings)(context, builder, arguments[1]).data, narrow.as_pointer())
        row = builder.sext(builder.load(builder.gep(rows, [arguments[2]]), align=1), wide)
        builder.store(builder.add(builder.load(total, align=4), row), total, align=4)
        return context.get_dummy_value()

    return types.void(vector, embeddings, types.int64), generate


@kernel
def _likeliest(evidence: np.ndarray, log_priors: np.ndarray) -> int:
    best, highest = 0, evidence[0] + log_priors[0]
    for label in range(len(evidence)):
        if evidence[label] + log_priors[label] > highest:
            best, highest = label, evidence[label] + log_priors[label]
    return best


@njit(cache=True)
def _divide(
    evidence: np.ndarray,
    sizes: np.ndarray,
    best: np.ndarray,
    log_priors: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The group of languages that wins most letters takes every segment that could be its own. The rest vote again."""
    whole = sizes.sum()
    is_taken = np.zeros(len(sizes), np.bool_)
    place = 0
    while place < _MOST_LANGUAGES and not is_taken.all():
        votes = np.zeros(len(groups), np.int64)
        for segment in range(len(sizes)):
            votes[groups[best[segment]]] += 0 if is_taken[segment] else sizes[segment]
        members = np.flatnonzero(groups == votes.argmax())
        pooled, size = log_priors.copy(), 0
        for segment in range(len(sizes)):
            if not is_taken[segment] and _could_be(evidence[segment], best[segment], members):
                is_taken[segment] = True
                size += sizes[segment]
                for label in range(len(pooled)):
                    pooled[label] += evidence[segment, label]
        # Read together, the segments may turn out to be in a language that won few of them.
        pooled[NO_LANGUAGE] = -np.inf
        label, own_place = int(pooled.argmax()), 0
        while own_place < place and groups[labels[own_place]] != groups[label]:
            own_place += 1
        if own_place == place:
            labels[place] = label
            place += 1
        scores[own_place] += size / whole * _probability_of_group(pooled, label, groups)


@kernel
def _could_be(evidence: np.ndarray, best: int, members: np.ndarray) -> bool:
    is_near = False
    for member in members:
        is_near |= evidence[member] >= evidence[best] - _MARGIN
    return is_near


@kernel
def _probability_of_group(log_odds: np.ndarray, best: int, groups: np.ndarray) -> float:
    own = whole = 0.0
    for label in range(len(log_odds)):
        if log_odds[label] - log_odds[best] > _NEGLIGIBLE:
            odds = np.exp((log_odds[label] - log_odds[best]) / _TEMPERATURE)
            whole += odds
            own += odds * (groups[label] == groups[best])
    return own / whole
