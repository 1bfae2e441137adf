"""Puts the two halves of a content model together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from datapipe_assets.resources.content_model import ContentModel
from datapipe_assets.stages.quality.content import MAX_DEVIATIONS, form_inputs
from datapipe_assets.stages.quality.evidence import count_terms
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.stages.quality.terms import find_terms
from training.content.network import fit_network
from training.content.ridge import Regression, fit_evidence
from training.content.vocabulary import Vocabulary


def fit_content_model(
    examples: pl.DataFrame,
    vocabulary: Vocabulary,
    regressions: Sequence[Regression],
    signals: Sequence[str],
    labels: Sequence[str] = (),
) -> ContentModel:
    """The network learns from evidence as it will be on unseen hosts, so it does not trust it too much.

    The first regression must be that of `adult`, and the next those of the `labels`, with a target for each class.
    """
    sample = Sample(examples["text"])
    counts = count_terms(find_terms(sample), vocabulary.terms)
    evidence = fit_evidence(examples, counts, vocabulary, regressions)
    form = form_inputs(sample, counts, vocabulary.rarities, examples.select(signals))
    inputs = np.hstack([evidence.unseen, form], dtype=np.float32)
    centres, spreads = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-3)
    network = fit_network(((inputs - centres) / spreads).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS), examples, labels)
    steps = np.abs(evidence.weights).max(axis=1).clip(1e-12) / 127
    return ContentModel(
        terms=vocabulary.terms,
        term_weights=np.rint(evidence.weights / steps[:, None]).astype(np.int8, order="C"),
        term_steps=steps.astype(np.float32),
        rarities=vocabulary.rarities,
        signals=np.array(signals, str),
        centres=centres,
        spreads=spreads,
        **network._asdict(),
    )
