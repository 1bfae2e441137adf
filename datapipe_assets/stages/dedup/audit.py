"""Checks on deduplication that do not rely on its keys, or on its estimate of similarity."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.recipe.dedup import PERMUTATIONS
from datapipe_assets.stages.dedup.clusters import agreement
from datapipe_assets.text.ngrams import Ngrams

_FIRST_LOOK = 32


def true_jaccard(shingles: Ngrams, first: int, second: int) -> float:
    one, other = (set(shingles.hashes[shingles.offsets[n] : shingles.offsets[n + 1]].tolist()) for n in (first, second))
    return len(one & other) / len(one | other) if one or other else 1.0


def with_duplicate_left(probes: pl.DataFrame, survivors: Iterable[pl.DataFrame], similarity: float) -> int:
    """How many of these survivors resemble another one, by comparing each with all."""
    matches, sought = np.zeros(len(probes), np.int64), probes["minhash"].to_numpy(writable=True)
    for table in survivors:
        _count_matches(sought, table["minhash"].to_numpy(writable=True), similarity * PERMUTATIONS, matches)
    return int((matches > 1).sum())


@njit(cache=True)
def _count_matches(probes: np.ndarray, minhashes: np.ndarray, least: float, matches: np.ndarray) -> None:
    for minhash in minhashes:
        for probe in range(len(probes)):
            early = np.int32(0)
            for each in range(_FIRST_LOOK):
                early = np.int32(early + (probes[probe, each] == minhash[each]))
            if early > _FIRST_LOOK // 4 and agreement(probes[probe], minhash) >= least:
                matches[probe] += 1
