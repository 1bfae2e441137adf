"""Draws the text that a tokenizer is trained on."""

import numpy as np
import polars as pl

from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.stages.mix.draws import id_keys, redraw, uniform
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.shares import target_shares

BYTES_PER_PIECE, MOST_SAMPLE_BYTES = 400, 64e6
BYTES_PER_TOKEN = 4
"""About, for as long as there is no tokenizer."""
_PASSAGE_CHARACTERS = 1000
"""Passages are drawn, not documents, so that no book crowds out the rest and SentencePiece skips none as too long."""


def sample_bytes(settings: Tokenizer, corpus_bytes: float) -> float:
    if settings.sample_bytes:
        return settings.sample_bytes
    wanted = max(corpus_bytes / 20, 4e6, (settings.vocab_size or 0) * BYTES_PER_PIECE)
    return min(wanted, MOST_SAMPLE_BYTES, corpus_bytes)


def sampling_rates(settings: Tokenizer, mixture: Mixture, band_bytes: list[np.ndarray]) -> list[np.ndarray]:
    """For each phase, how often to take a passage of each band. Phases share the sample by their budgets."""
    rates, budgets = [], []
    for phase, sizes in zip(mixture.curriculum, band_bytes, strict=True):
        grouping = Grouping(phase)
        group_bytes = np.bincount(grouping.group_of_band, sizes * grouping.epochs_of_band)
        shares = target_shares(grouping, group_bytes)
        rates.append((shares / np.maximum(group_bytes, 1))[grouping.group_of_band] * grouping.epochs_of_band)
        budgets.append((phase.token_budget or 0) * BYTES_PER_TOKEN or sizes[rates[-1] > 0].sum())
    largest = max(sizes[own > 0].sum() for sizes, own in zip(band_bytes, rates, strict=True))
    parts = sample_bytes(settings, largest) * (np.array(budgets) / (sum(budgets) or 1))
    return [np.minimum((own * part).round(9), mixture.max_epochs) for own, part in zip(rates, parts, strict=True)]


def draw_passages(documents: pl.DataFrame, rates: np.ndarray, seed: int) -> list[str]:
    """`documents` has `id` and `text`, and each has its own rate."""
    counts = -(-documents["text"].str.len_chars().to_numpy().astype(np.int64) // _PASSAGE_CHARACTERS)
    owners = np.repeat(np.arange(documents.height), counts)
    numbers = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    draws = uniform(redraw(redraw(id_keys(documents["id"]), seed)[owners], numbers))
    copies = (rates[owners] + draws).astype(np.int64)
    chosen = np.flatnonzero(np.bincount(owners, copies, documents.height))
    texts = dict(zip(chosen.tolist(), map(documents["text"].item, chosen.tolist()), strict=True))
    starts = np.repeat(numbers * _PASSAGE_CHARACTERS, copies).tolist()
    places = zip(np.repeat(owners, copies).tolist(), starts, strict=True)
    return [texts[owner][start : start + _PASSAGE_CHARACTERS] for owner, start in places]
