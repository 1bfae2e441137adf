"""Lookup keys. Two documents are compared only if they share one."""

from itertools import combinations, pairwise

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.text.hashing import mix

KEY = np.dtype([("key", np.uint64), ("document", np.uint64)])
_NO_MASKS = np.empty(0, np.uint64)


def lookup_keys(exact: np.ndarray, minhashes: np.ndarray, simhashes: np.ndarray, settings: Dedup) -> np.ndarray:
    """A row for each document: its exact hash, then a key for each MinHash band and each SimHash table."""
    bands = settings.minhash.bands if settings.enabled and settings.minhash.enabled else 0
    by_simhash = settings.enabled and settings.simhash.enabled
    masks = _simhash_masks(settings.simhash.max_distance) if by_simhash else _NO_MASKS
    arrays = (np.require(array, requirements=["C", "W"]) for array in (exact, minhashes, simhashes))
    return _keys(*arrays, bands, settings.minhash.band_size, masks)


def key_records(signatures: pl.DataFrame, settings: Dedup) -> np.ndarray:
    """From `document`, which is the address, and the hashes."""
    exact, minhashes, simhashes = (signatures[name].to_numpy() for name in ("exact", "minhash", "simhash"))
    keys = lookup_keys(exact, minhashes, simhashes, settings)
    records = np.empty(keys.shape, KEY)
    records["key"], records["document"] = keys, signatures["document"].to_numpy()[:, None]
    return records.ravel()


def _simhash_masks(distance: int) -> np.ndarray:
    """Cut into `distance + 2` blocks, two hashes that close have two blocks in common: one table for each two."""
    edges = [64 * number // (distance + 2) for number in range(distance + 3)]
    blocks = [(1 << end) - (1 << start) for start, end in pairwise(edges)]
    return np.array([first | second for first, second in combinations(blocks, 2)], np.uint64)


@njit(cache=True)
def _keys(
    exact: np.ndarray, minhashes: np.ndarray, simhashes: np.ndarray, bands: int, band_size: int, masks: np.ndarray
) -> np.ndarray:
    keys = np.empty((len(exact), 1 + bands + len(masks)), np.uint64)
    for document in range(len(exact)):
        keys[document, 0] = exact[document]
        for band in range(bands):
            key = np.uint64(band)
            for value in range(band * band_size, (band + 1) * band_size):
                key = (key + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) ^ np.uint64(minhashes[document, value])
            keys[document, 1 + band] = mix(key)
        for table, mask in enumerate(masks):
            keys[document, 1 + bands + table] = mix(mix(simhashes[document] & mask) + mask)
    return keys
