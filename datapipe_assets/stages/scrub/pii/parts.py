"""Cuts a long text into parts, since a Python string of a whole book can take four bytes a character."""

from collections.abc import Iterator

import polars as pl

PART_BYTES = 1 << 20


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
