"""Verified clusters. Best first, each document joins a survivor that it resembles, or else becomes one."""

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT
from datapipe_assets.stages.dedup.keys import lookup_keys

METHODS = ("survivor", "exact", "minhash", "simhash", "semantic")
CANDIDATE = np.dtype(
    [
        *((name, np.uint64) for name in ("label", "document", "exact", "chunk")),
        ("id", "S32"),
        *((name, np.uint32) for name in ("words", "size", "rank")),
    ]
)
"""`size` is the copies that it stands for. The lowest `rank` wins; `chunk` orders copies that have the same id."""
MEMBER = np.dtype(
    [
        ("document", np.uint64),
        ("survivor", np.uint64),
        ("survivor_id", "S32"),
        ("survivor_exact", np.uint64),
        ("size", np.uint32),
        ("method", np.uint8),
    ]
)
"""A document of a cluster of two or more."""

# Pages of one site can share a key without being duplicates. Looking at the latest few keeps the work linear.
_MOST_COMPARISONS = 32


def sketch_type(embedding_width: int) -> np.dtype:
    """Sketches travel apart from candidates, once for each text, so that a million copies of a page weigh little."""
    hashes = [(name, np.uint64) for name in ("label", "exact", "simhash")]
    return np.dtype([*hashes, ("minhash", np.uint32, PERMUTATIONS), ("embedding", np.int8, (embedding_width,))])


def as_records(table: pl.DataFrame, dtype: np.dtype) -> np.ndarray:
    records = np.zeros(table.height, dtype)
    for name in dtype.names or ():
        if records[name].size:
            column = table[name]
            is_list = column.dtype == pl.List
            records[name] = (column.list.to_array(dtype[name].shape[0]) if is_list else column).to_numpy()
    return records


def find_clusters(candidates: np.ndarray, sketches: np.ndarray, settings: Dedup) -> np.ndarray:
    """MEMBER records in order of address, from all the candidates and sketches of some labels."""
    candidates = candidates.take(_by_priority(candidates))
    # Only the best copy of each text is compared. The others follow it.
    _, firsts, text_of = np.unique(candidates["exact"], return_index=True, return_inverse=True)
    leaders = np.sort(firsts)
    leader_of = np.searchsorted(leaders, firsts[text_of])
    known, first_sketches = np.unique(sketches["exact"], return_index=True)
    sketches = sketches.take(first_sketches[np.searchsorted(known, candidates["exact"][leaders])])
    survivors, methods, method_of_copies = _compare(sketches, settings)
    survivors, methods = leaders[survivors][leader_of], methods[leader_of]
    follows = leaders[leader_of] != np.arange(len(candidates))
    if method_of_copies:
        methods[follows & (methods == 0)] = method_of_copies
    else:
        survivors[follows], methods[follows] = np.flatnonzero(follows), 0
    members = np.empty(len(candidates), MEMBER)
    members["document"], members["method"] = candidates["document"], methods
    members["survivor"], members["survivor_id"] = candidates["document"][survivors], candidates["id"][survivors]
    members["survivor_exact"] = candidates["exact"][survivors]
    members["size"] = np.bincount(survivors, candidates["size"])[survivors]
    members = members[np.bincount(survivors)[survivors] > 1]
    return members.take(np.argsort(members["document"]))


def survivors_of(members: np.ndarray) -> np.ndarray:
    return members[members["method"] == 0]


def clusters_at_fault(members: np.ndarray) -> int:
    """How many clusters have no survivor among their members, or several."""
    table = pl.DataFrame({"cluster": members["survivor"], "survives": members["method"] == 0})
    return table.group_by("cluster").sum().filter(pl.col("survives") != 1).height


def _by_priority(candidates: np.ndarray) -> np.ndarray:
    columns = {name: candidates[name] for name in ("label", "rank", "words", "id")}
    columns |= {"crawl": candidates["document"] >> CRAWL_SHIFT, "chunk": candidates["chunk"]}
    priority = pl.DataFrame({**columns, "document": candidates["document"]})
    order = pl.arg_sort_by(priority.columns, descending=[name == "words" for name in priority.columns])
    return priority.select(order).to_series().to_numpy()


def _compare(sketches: np.ndarray, settings: Dedup) -> tuple[np.ndarray, np.ndarray, int]:
    """Each text's survivor and method, and the method by which a text matches itself, or 0."""
    labels, exact, minhashes, simhashes, embeddings = (
        np.ascontiguousarray(sketches[name]) for name in ("label", "exact", "minhash", "simhash", "embedding")
    )
    keys = lookup_keys(exact, minhashes, simhashes, settings)
    if embeddings.size:  # Paraphrases share no key but their component.
        keys = np.hstack([keys, np.zeros((len(keys), 1), np.uint64)])
    by_minhash, by_simhash = (settings.enabled and level.enabled for level in (settings.minhash, settings.simhash))
    bounds = (
        settings.minhash.threshold * PERMUTATIONS if by_minhash else np.inf,
        settings.simhash.max_distance if by_simhash else -1,
        settings.semantic.threshold,
    )
    is_used = [False, settings.exact or not settings.enabled, by_minhash, by_simhash, bool(embeddings.size)]
    survivors, methods = _assign(labels, keys, minhashes, simhashes, embeddings, *bounds)
    return survivors, methods, int(np.argmax(is_used))


@njit(cache=True)
def _assign(
    labels: np.ndarray,
    keys: np.ndarray,
    minhashes: np.ndarray,
    simhashes: np.ndarray,
    embeddings: np.ndarray,
    least_agreement: float,
    most_bits: int,
    least_cosine: float,
) -> tuple[np.ndarray, np.ndarray]:
    survivors, methods = np.arange(len(labels)), np.zeros(len(labels), np.uint8)
    width, start = keys.shape[1], 0
    while start < len(labels):
        end = start + np.searchsorted(labels[start:], labels[start], "right")
        # For this component: a hash table from each key to the latest survivor that holds it, and a link to the next.
        size, own_keys = 64, keys[start:end].ravel()
        while size < 2 * len(own_keys):
            size *= 2
        latest, earlier = np.zeros(size, np.uint32), np.zeros(len(own_keys) + 1, np.uint32)
        for document in range(start, end):
            first_entry = (document - start) * width
            for entry in range(first_entry, first_entry + width):
                link, compared = latest[_slot(latest, own_keys, entry)], 0
                while link and compared < _MOST_COMPARISONS and not methods[document]:
                    other = start + (link - 1) // width
                    if agreement(minhashes[document], minhashes[other]) >= least_agreement:
                        methods[document] = 2
                    elif _bits_set(simhashes[document] ^ simhashes[other]) <= most_bits:
                        methods[document] = 3
                    elif embeddings.size and _cosine(embeddings[document], embeddings[other]) >= least_cosine:
                        methods[document] = 4
                    survivors[document] = other if methods[document] else document
                    link, compared = earlier[link], compared + 1
            if not methods[document]:
                for entry in range(first_entry, first_entry + width):
                    slot = _slot(latest, own_keys, entry)
                    earlier[entry + 1], latest[slot] = latest[slot], entry + 1
        start = end
    return survivors, methods


@njit(cache=True)
def _slot(table: np.ndarray, keys: np.ndarray, entry: int) -> int:
    slot = np.int64(keys[entry] >> np.uint64(8)) & (len(table) - 1)
    while table[slot] and keys[table[slot] - 1] != keys[entry]:
        slot = (slot + 1) & (len(table) - 1)
    return int(slot)


@njit(cache=True)
def agreement(first: np.ndarray, second: np.ndarray) -> int:
    count = np.int32(0)
    for each in range(len(first)):
        count = np.int32(count + (first[each] == second[each]))
    return int(count)


@njit(cache=True)
def _bits_set(value: np.uint64) -> int:
    count = 0
    while value:
        value, count = value & (value - np.uint64(1)), count + 1
    return count


@njit(cache=True)
def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    product = first_square = second_square = 0
    for each in range(len(first)):
        product += first[each] * second[each]
        first_square += first[each] * first[each]
        second_square += second[each] * second[each]
    return product / max(first_square * second_square, 1) ** 0.5
