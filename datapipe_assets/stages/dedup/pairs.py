"""Candidate pairs, and the sets of documents that they connect."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT
from datapipe_assets.stages.dedup.spill import runs_of
from datapipe_assets.text.hashing import mix


class Components(NamedTuple):
    documents: np.ndarray
    """The sorted addresses of those that have a candidate."""
    labels: np.ndarray
    """A hash that is equal for documents that candidate pairs connect."""


def candidate_pairs(keys: np.ndarray, across_crawls: bool = False) -> pl.DataFrame:
    """Pairs each holder of a key with its first, so that n copies give n - 1 pairs."""
    order = np.argsort(np.ascontiguousarray(keys["key"]))
    starts, sizes = runs_of(keys["key"][order])
    documents = keys["document"][order[np.repeat(sizes > 1, sizes)]]
    sizes = sizes[sizes > 1]
    starts = np.cumsum(sizes) - sizes
    firsts, lasts = np.minimum.reduceat(documents, starts), np.maximum.reduceat(documents, starts)
    wanted = firsts >> CRAWL_SHIFT != lasts >> CRAWL_SHIFT if across_crawls else firsts != lasts
    pairs = pl.DataFrame({"first": np.repeat(firsts, sizes), "second": documents}).filter(np.repeat(wanted, sizes))
    return distinct([pairs.filter(pl.col("first") != pl.col("second"))])


def distinct(pairs: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Near copies share many keys, so most pairs come more than once."""
    merged, pending = pl.DataFrame(schema={"first": pl.UInt64, "second": pl.UInt64}), []
    for batch in pairs:
        pending.append(batch)
        if sum(map(len, pending)) > 2 * len(merged):
            merged, pending = pl.concat([merged, *pending]).unique(), []
    return pl.concat([merged, *pending]).unique() if pending else merged


def connect(pairs: Callable[[], Iterable[pl.DataFrame]]) -> Components:
    """Reads the pairs twice, and never holds them all."""
    documents, pending = np.empty(0, np.uint64), []
    for batch in pairs():
        pending += [batch["first"].to_numpy(), batch["second"].to_numpy()]
        if sum(map(len, pending)) > len(documents):
            documents, pending = _sorted_set([documents, *pending]), []
    documents = _sorted_set([documents, *pending])
    parents = np.arange(len(documents))
    for batch in pairs():
        _join(parents, *(np.searchsorted(documents, batch[side].to_numpy()) for side in ("first", "second")))
    return Components(documents, _labels(parents))


def _sorted_set(arrays: list[np.ndarray]) -> np.ndarray:
    values = np.concatenate(arrays)
    values.sort()
    return values[runs_of(values)[0]]


@njit(cache=True)
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(cache=True)
def _join(parents: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> None:
    for pair in range(len(firsts)):
        first, second = _root(parents, firsts[pair]), _root(parents, seconds[pair])
        parents[max(first, second)] = min(first, second)


@njit(cache=True)
def _labels(parents: np.ndarray) -> np.ndarray:
    labels = np.empty(len(parents), np.uint64)
    for node in range(len(parents)):
        labels[node] = mix(np.uint64(_root(parents, node) + 1))
    return labels
