"""Counts the characters of a tokenizer's sample."""

from collections.abc import Iterator

import numpy as np


def code_points(passages: list[str], at_once: int = 500) -> Iterator[np.ndarray]:
    for start in range(0, len(passages), at_once):
        yield np.frombuffer("".join(passages[start : start + at_once]).encode("utf-32-le"), np.uint32)


def count_characters(passages: list[str]) -> np.ndarray:
    """By code point."""
    counts = np.zeros(0x110000, np.int64)
    for found in map(np.bincount, code_points(passages)):
        counts[: len(found)] += found
    return counts


def by_frequency(counts: np.ndarray) -> np.ndarray:
    """The code points that occur, the most frequent first."""
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")]
