"""A document's place as one number: 16 bits of crawl, 10 of shard, 22 of chunk within the shard, 16 of row."""

import numpy as np

CRAWL_SHIFT = 48
_SHARD_SHIFT, _ROW_BITS = 38, 16


def chunk_address(shard: int, number: int, crawl: int = 0) -> int:
    return crawl << CRAWL_SHIFT | shard << _SHARD_SHIFT | number << _ROW_BITS


def addresses_of(chunk: int, rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.uint64) + np.uint64(chunk)


def row_of(addresses: np.ndarray) -> np.ndarray:
    return (addresses & np.uint64((1 << _ROW_BITS) - 1)).astype(np.uint32)


def within(ordered: np.ndarray, chunk: int) -> slice:
    """The stretch of sorted addresses that lies in one chunk."""
    return slice(*np.searchsorted(ordered, np.array([chunk, chunk + (1 << _ROW_BITS)], np.uint64)))
