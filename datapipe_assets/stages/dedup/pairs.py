"""Candidate pairs, and the sets of documents that they connect."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
import xxhash
from numba import njit

from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT, NUMBER_MASK, SHARD_SHIFT, SHARDS_PER_CRAWL
from datapipe_assets.stages.dedup.spill import runs_of
from datapipe_assets.stages.mix.draws import redraw

PAIR = np.dtype([("first", np.uint64), ("second", np.uint64)])
LABELLED = np.dtype([("document", np.uint64), ("label", np.uint64)])
"""A label is a hash that is equal for documents which candidate pairs connect."""


def by_key(keys: np.ndarray) -> np.ndarray:
    """KEY records in order of key, and then of document."""
    ordered = keys.take(np.argsort(np.ascontiguousarray(keys["key"])))
    _, sizes = runs_of(ordered["key"])
    shared = np.flatnonzero(np.repeat(sizes > 1, sizes))
    among = pl.DataFrame({name: ordered[name][shared] for name in ("key", "document")}).sort("key", "document")
    ordered["document"][shared] = among["document"].to_numpy()
    return ordered


def shared_keys(ordered: np.ndarray, across_crawls: bool) -> np.ndarray:
    """Of records from `by_key`, those whose key several documents hold, or several crawls."""
    starts, sizes = runs_of(ordered["key"])
    shift = CRAWL_SHIFT if across_crawls else 0
    differs = ordered["document"][starts] >> shift != ordered["document"][starts + sizes - 1] >> shift
    return ordered[np.repeat(differs, sizes)]


def candidate_pairs(batches: Iterable[np.ndarray]) -> np.ndarray:
    """Pairs each holder of a shared key with its first, so that n copies give n - 1 pairs. Each pair comes once."""
    merged, pending = pl.DataFrame(schema={"first": pl.UInt64, "second": pl.UInt64}), []
    for shared in batches:
        starts, sizes = runs_of(shared["key"])
        pairs = pl.DataFrame({"first": np.repeat(shared["document"][starts], sizes), "second": shared["document"]})
        pending.append(pairs.filter(pl.col("first") != pl.col("second")))
        if sum(map(len, pending)) > 2 * len(merged):
            merged, pending = pl.concat([merged, *pending]).unique(), []
    return as_pairs(pl.concat([merged, *pending]).unique().sort("first", "second"))


def as_pairs(table: pl.DataFrame) -> np.ndarray:
    return np.ascontiguousarray(table.to_numpy()).view(PAIR).ravel()


def connect(
    pairs: Iterable[np.ndarray], crawls: Sequence[str], sizes: Mapping[tuple[str, int], int]
) -> Iterator[tuple[str, int, np.ndarray]]:
    """For each crawl and shard, of these `sizes`, the LABELLED records of its documents that have a candidate.

    It takes four bytes a document, and never holds the pairs. A label does not change when another crawl is added.
    """
    counts = np.zeros(len(crawls) * SHARDS_PER_CRAWL, np.int64)
    slots = {(crawl, shard): crawls.index(crawl) * SHARDS_PER_CRAWL + shard for crawl, shard in sizes}
    counts[list(slots.values())] = list(sizes.values())
    starts = np.append(0, np.cumsum(counts))
    # Each entry is the parent's number plus one, so that memory stays untouched where documents have no candidate.
    parents = np.zeros(starts[-1], np.uint32 if starts[-1] < 0xFFFFFFFF else np.int64)
    for batch in pairs:
        _join(parents, starts, np.array(batch["first"]), np.array(batch["second"]))
    salts = np.zeros(len(counts), np.uint64)
    salts[list(slots.values())] = [xxhash.xxh3_64_intdigest(f"{crawl}/{shard}".encode()) for crawl, shard in slots]
    for (crawl, shard), slot in slots.items():
        numbers = np.flatnonzero(parents[starts[slot] : starts[slot + 1]])
        roots = _roots(parents, numbers + starts[slot])
        owners = np.searchsorted(starts, roots, "right") - 1
        labelled = np.empty(len(numbers), LABELLED)
        labelled["document"] = numbers + (shard << SHARD_SHIFT)
        labelled["label"] = redraw((roots - starts[owners]).astype(np.uint64), salts[owners])
        yield crawl, shard, labelled


@njit(cache=True, inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    if not parents[node]:
        parents[node] = node + 1
    while parents[node] != node + 1:
        parents[node] = parents[parents[node] - 1]
        node = int(parents[node]) - 1
    return node


@njit(cache=True)
def _join(parents: np.ndarray, starts: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> None:
    for pair in range(len(firsts)):
        one, other = np.int64(firsts[pair]), np.int64(seconds[pair])
        first = _root(parents, starts[one >> SHARD_SHIFT] + (one & NUMBER_MASK))
        second = _root(parents, starts[other >> SHARD_SHIFT] + (other & NUMBER_MASK))
        parents[max(first, second)] = min(first, second) + 1


@njit(cache=True)
def _roots(parents: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    roots = np.empty_like(nodes)
    for each in range(len(nodes)):
        roots[each] = _root(parents, nodes[each])
    return roots
