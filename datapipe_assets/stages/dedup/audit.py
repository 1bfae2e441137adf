"""Checks on deduplication that do not rely on its keys, or on its estimate of similarity."""

import numpy as np
from numba import njit

from datapipe_assets.recipe.dedup import PERMUTATIONS
from datapipe_assets.stages.dedup.clusters import agreement
from datapipe_assets.text.ngrams import Ngrams

_FIRST_LOOK = 32


def true_jaccard(shingles: Ngrams, first: int, second: int) -> float:
    one, other = (set(shingles.hashes[shingles.offsets[n] : shingles.offsets[n + 1]].tolist()) for n in (first, second))
    return len(one & other) / len(one | other) if one or other else 1.0


def count_matches(probes: np.ndarray, minhashes: np.ndarray, similarity: float) -> np.ndarray:
    """How many of these signatures each probe resembles, by comparing it with all."""
    matches = np.zeros(len(probes), np.int64)
    writable = (np.require(each, requirements=["C", "W"]) for each in (probes, minhashes))
    _count_matches(*writable, similarity * PERMUTATIONS, matches)
    return matches


@njit(cache=True)
def _count_matches(probes: np.ndarray, minhashes: np.ndarray, least: float, matches: np.ndarray) -> None:
    for minhash in minhashes:
        for probe in range(len(probes)):
            early = np.int32(0)
            for each in range(_FIRST_LOOK):
                early = np.int32(early + (probes[probe, each] == minhash[each]))
            if early > _FIRST_LOOK // 4 and agreement(probes[probe], minhash) >= least:
                matches[probe] += 1
