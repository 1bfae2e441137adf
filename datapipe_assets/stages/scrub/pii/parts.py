"""Cuts a long text into parts, since a Python string of a whole book can take four bytes a character."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

PART_BYTES = 1 << 20


def is_long(texts: pl.Series) -> pl.Series:
    # Polars takes a lone row for a scalar, and copies it four times to measure it.
    padded = pl.concat([texts, pl.Series(texts.name, [""])])
    return (padded.str.len_bytes() > PART_BYTES).fill_null(False).head(len(texts))


def rows_of(texts: pl.Series, rows: Iterable[int]) -> pl.Series:
    """In rising order. Unlike `gather`, it copies no text."""
    is_wanted = np.zeros(len(texts), np.bool_)
    is_wanted[list(rows)] = True
    return texts.filter(pl.Series(is_wanted))


def parts_of(texts: pl.Series, row: int) -> Iterator[str]:
    """One text in consecutive parts of about PART_BYTES."""
    data: bytes = texts.slice(row, 1).cast(pl.Binary).item()
    start = 0
    while start < len(data):
        end = start + PART_BYTES
        while end < len(data) and data[end] >> 6 == 2:  # inside a character
            end += 1
        yield data[start:end].decode()
        start = end
