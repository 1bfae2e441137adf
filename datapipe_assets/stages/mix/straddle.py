"""Looks for duplicates that lie on both sides of the split."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from datapipe_assets.stages.mix.draws import id_keys
from datapipe_assets.stages.mix.pool import IS_KEPT, IS_TRAINING


def count_straddling(pool: Iterable[pl.DataFrame]) -> int:
    """The training documents that share a cluster with a held-out one, name it as their match or are named by it."""
    held_out = [_links(table.filter(IS_KEPT, ~IS_TRAINING)) for table in pool]
    if not held_out:
        return 0
    clusters, ids, matches = (np.unique(np.concatenate(keys)) for keys in zip(*held_out, strict=True))
    found = 0
    for table in pool:
        training = table.filter(IS_TRAINING)
        own_clusters, own_ids, own_matches = _links(training)
        straddles = _among(own_clusters, clusters) | _among(own_ids, matches)
        straddles[training["duplicate_of"].is_not_null().to_numpy()] |= _among(own_matches, ids)
        found += int(straddles.sum())
    return found


def _links(table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return table["split_key"].to_numpy().copy(), id_keys(table["id"]), id_keys(table["duplicate_of"].drop_nulls())


def _among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, keys, "right") > np.searchsorted(ordered, keys, "left")
