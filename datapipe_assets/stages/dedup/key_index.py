"""A crawl's keys are stored in order, with the first key of each page apart, so that a later crawl reads few pages."""

import numpy as np

from datapipe_assets.stages.dedup.spill import runs_of

PAGE_KEYS = 4096


def fences_of(ordered: np.ndarray) -> np.ndarray:
    """The first key of each page, and then the last key of all."""
    return np.append(ordered["key"][::PAGE_KEYS], ordered["key"][-1])


def ranges_to_read(fences: np.ndarray, sought: np.ndarray) -> list[tuple[int, int]]:
    """The stretches of records, each of whole pages, in which these ordered keys may lie."""
    is_needed = np.searchsorted(sought, fences[1:], "right") > np.searchsorted(sought, fences[:-1], "left")
    runs = zip(*runs_of(is_needed), strict=True)
    return [(int(start) * PAGE_KEYS, int(start + size) * PAGE_KEYS) for start, size in runs if is_needed[start]]


def holding(ordered: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """The records that have one of these keys. Both are in order, and the keys are distinct."""
    keys = np.ascontiguousarray(ordered["key"])
    sought = sought[np.searchsorted(sought, keys[0]) : np.searchsorted(sought, keys[-1], "right")]
    starts, ends = np.searchsorted(keys, sought), np.searchsorted(keys, sought, "right")
    sizes = ends - starts
    return ordered.take(np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum()))
