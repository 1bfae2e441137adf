"""Random numbers that follow from a document's id, so that no choice depends on where or when it was read."""

import numpy as np
import polars as pl

from datapipe_assets.text.hashing import mix


def id_keys(ids: pl.Series) -> np.ndarray:
    """The first 64 bits of each id."""
    return ids.str.head(16).str.to_integer(base=16, dtype=pl.UInt64).to_numpy()


def redraw(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """New keys, unrelated to the old ones and to those of any other salt."""
    # The plain function works on whole arrays, and needs no compiling.
    scramble = mix.py_func
    return scramble(keys ^ scramble(np.atleast_1d(salt).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)))


def uniform(keys: np.ndarray) -> np.ndarray:
    """In [0, 1), in the keys' order."""
    return (keys >> np.uint64(11)) / 2.0**53
