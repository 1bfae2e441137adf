"""Runs the content model: substance, educational value, spam, adult content, topic and format, in one pass.

Each sum is taken in a fixed order, so a text's scores are the same in any batch.
"""

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.content_model import ContentModel
from datapipe_assets.stages.linear import probability
from datapipe_assets.stages.quality.evidence import TermCounts, count_terms, evidence_of, usage_of
from datapipe_assets.stages.quality.layout import layout_signals
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.stages.quality.terms import find_terms

TOP_GRADE = 5
PROBABILITIES = ("substance", "spam", "adult", "classifier")
LABELS = ("topic", "format")
RULE_SIGNALS = (
    *("characters", "words", "sentences", "mean_word_length", "letter_share", "alphabetic_token_share"),
    *("punctuated_line_share", "short_line_share", "bullet_line_share", "newlines_per_token"),
    *("ellipsis_line_share", "ellipses_per_token", "hashes_per_token", "copyright_signs", "lorem_ipsum"),
    *("duplicate_line_share", "duplicate_line_characters", "repeated_5gram_share", "top_2gram_characters"),
    *("top_4gram_characters", "duplicate_5gram_characters", "duplicate_10gram_characters"),
    *("code_share", "math_share", "table_share", "leftover_share"),
)
"""Those that a content model may read."""
MAX_DEVIATIONS = 5
"""No input counts as further from its centre than this many spreads."""
_FEWEST_CHARACTERS = 50
"""The models saw hardly any shorter text, and take the lack of bad signs in one for a good sign."""


def judge_content(sample: Sample, signals: pl.DataFrame, model: ContentModel) -> pl.DataFrame:
    """A column for each score and label that the model has."""
    counts = count_terms(find_terms(sample), model.terms)
    evidence = evidence_of(counts, model.term_weights, model.term_steps, model.rarities)
    inputs = np.hstack([evidence, form_inputs(sample, counts, model.rarities, signals.select(model.signals.tolist()))])
    inputs = ((inputs - model.centres) / model.spreads).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    outputs = dict(
        zip(model.outputs.tolist(), run_network(inputs, model.hidden_weights, model.output_weights).T, strict=True)
    )
    columns = {name: pl.Series(probability(outputs[name].astype(np.float64))) for name in PROBABILITIES}
    columns["substance"] *= (signals["characters"] / _FEWEST_CHARACTERS).clip(0, 1)
    columns["educational"] = pl.Series(outputs["educational"].clip(0, TOP_GRADE))
    for label in LABELS:
        if names := [name for name in outputs if name.startswith(f"{label}:")]:
            winners = np.argmax([outputs[name] for name in names], axis=0)
            columns[label] = pl.Series([name.partition(":")[2] for name in names]).gather(winners)
    return pl.DataFrame(columns)


def form_inputs(sample: Sample, counts: list[TermCounts], rarities: np.ndarray, signals: pl.DataFrame) -> np.ndarray:
    """What the network reads beside the evidence. A logarithm that levels off near 0 suits both counts and shares."""
    curved = np.hstack([5 * layout_signals(sample.lines), 30 * np.nan_to_num(signals.to_numpy()).clip(0)])
    return np.hstack([usage_of(counts, rarities), np.log1p(curved)], dtype=np.float32)


def run_network(inputs: np.ndarray, hidden_weights: np.ndarray, output_weights: np.ndarray) -> np.ndarray:
    """The outputs read the inputs as well as the hidden units."""
    return _layer(np.hstack([inputs, np.maximum(_layer(inputs, hidden_weights), 0)]), output_weights)


@njit(cache=True)
def _layer(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The last row of `weights` is the biases."""
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    for text in range(len(inputs)):
        sums = outputs[text]
        sums[:] = weights[-1]
        for place in range(inputs.shape[1]):
            value, row = inputs[text, place], weights[place]
            for unit in range(len(sums)):
                sums[unit] += value * row[unit]
    return outputs
