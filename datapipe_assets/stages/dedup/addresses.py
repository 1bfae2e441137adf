"""A document's address as one number: 16 bits of crawl, 12 of shard, and 36 that count the shard's signed documents."""

import numpy as np

CRAWL_SHIFT, SHARD_SHIFT = 48, 36
SHARDS_PER_CRAWL = 1 << (CRAWL_SHIFT - SHARD_SHIFT)
NUMBER_MASK = (1 << SHARD_SHIFT) - 1


def shard_of(addresses: np.ndarray) -> np.ndarray:
    return (addresses >> SHARD_SHIFT) % SHARDS_PER_CRAWL


def in_crawl(records: np.ndarray, number: int | np.ndarray) -> np.ndarray:
    """A copy of the records in which each `document` has this crawl's number. Stored addresses have 0 there."""
    moved = records.copy()
    moved["document"] = moved["document"] % (1 << CRAWL_SHIFT) | np.asarray(number, np.uint64) << CRAWL_SHIFT
    return moved


def within(ordered: np.ndarray, first: int, count: int) -> slice:
    """The stretch of sorted addresses that lies among `count` from the `first` on."""
    return slice(*np.searchsorted(ordered, np.array([first, first + count], np.uint64)))
