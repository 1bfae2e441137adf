"""A column of texts as one run of bytes, the form that numba kernels read."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit


class Utf8(NamedTuple):
    """Text `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: np.ndarray  # uint8, read-only
    offsets: np.ndarray  # int64, one more than there are texts


def as_utf8(texts: pl.Series) -> Utf8:
    """A null counts as an empty text."""
    # Joined in Python, since polars makes several copies of a long text on the way.
    pieces = [piece or b"" for piece in texts.cast(pl.String).cast(pl.Binary).to_list()]
    offsets = np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    return Utf8(np.frombuffer(b"".join(pieces), np.uint8), offsets)


def byte_sizes(texts: pl.Series) -> pl.Series:
    """With a null after the texts for the while, since polars would copy a lone one four times."""
    return pl.concat([texts, texts.clear(1)], rechunk=False).str.len_bytes().head(-1).cast(pl.Int64)


def as_series(texts: Utf8) -> pl.Series:
    data = texts.data.data
    pieces = [data[start:end].tobytes() for start, end in pairwise(texts.offsets.tolist())]
    return pl.Series(pieces, dtype=pl.Binary).cast(pl.String)


@njit(cache=True, inline="always")
def decode(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point that starts at byte `at`, and its width in bytes."""
    lead = np.int64(data[at])
    if lead < 0x80:
        return int(lead), 1
    second = data[at + 1] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = data[at + 2] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | data[at + 3] & 0x3F, 4
