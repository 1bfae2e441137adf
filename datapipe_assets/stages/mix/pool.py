"""Gives each document that a dataset can draw on its split and its random number."""

import numpy as np
import polars as pl

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.stages.mix.draws import id_keys, redraw, uniform

IS_TRAINING = pl.col("split") == "train"

_SPLIT_SALT = 1 << 40


def choose_splits(split_keys: pl.Series, valid_share: float, test_share: float) -> pl.Series:
    """By the key alone, so that a cluster stays together and no seed, mixture or later crawl moves a document."""
    draws = uniform(redraw(split_keys.to_numpy(), _SPLIT_SALT))
    return pl.Series(SPLITS).gather((draws < valid_share) + 2 * (draws >= 1 - test_share))


def draws_of(documents: pl.DataFrame, seed: int, chunk_salt: int) -> np.ndarray:
    """From `id`. The same record may be kept twice, under one id, and its place then tells the two apart."""
    twins = documents.select(pl.int_range(pl.len(), dtype=pl.UInt64).over("id")).to_series().to_numpy()
    is_soft_copy = (documents["weight"] < 1).to_numpy()
    return redraw(redraw(id_keys(documents["id"]), seed), twins + is_soft_copy * np.uint64(chunk_salt))
