"""Verified clusters. Best first, each document joins a survivor that it resembles, or else becomes one."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup.addresses import addresses_of, within
from datapipe_assets.stages.dedup.keys import lookup_keys
from datapipe_assets.stages.dedup.pairs import Components
from datapipe_assets.stages.dedup.spill import regroup

METHODS = ("survivor", "exact", "minhash", "simhash", "semantic")
SIGNATURE_COLUMNS = ["exact", "minhash", "simhash", "words"]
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


def find_clusters(
    tables: Iterable[tuple[int, pl.DataFrame]], components: Components, settings: Dedup, scratch: Path, width: int = 0
) -> np.ndarray:
    """MEMBER records in order of address, from each chunk's address and signatures.

    A table may also have `rank` (lower wins), `size` (the copies that it stands for) and an `embedding` of `width`.
    """
    dtype = _candidate_type(width)
    candidates = (_candidates(address, table, components, dtype) for address, table in tables)
    batches = regroup(candidates, "label", len(components.documents) * dtype.itemsize, scratch)
    members = np.concatenate([np.empty(0, MEMBER), *(_cluster(batch, settings) for batch in batches)])
    return members.take(np.argsort(members["document"]))


def survivors_of(members: np.ndarray) -> np.ndarray:
    return members[members["method"] == 0]


def clusters_at_fault(members: np.ndarray) -> int:
    """How many clusters have no survivor among their members, or several."""
    table = pl.DataFrame({"cluster": members["survivor"], "survives": members["method"] == 0})
    return table.group_by("cluster").sum().filter(pl.col("survives") != 1).height


def _candidate_type(width: int) -> np.dtype:
    fields: list[tuple] = [(name, np.uint64) for name in ("document", "label", "exact", "simhash")]
    fields += [("id", "S32"), ("words", np.uint32), ("size", np.uint32), ("rank", np.uint64)]
    return np.dtype([*fields, ("minhash", np.uint32, PERMUTATIONS), ("embedding", np.int8, (width,))])


def _candidates(address: int, table: pl.DataFrame, components: Components, dtype: np.dtype) -> np.ndarray:
    span = within(components.documents, address)
    documents = addresses_of(address, table["row"].to_numpy())
    is_candidate = np.isin(documents, components.documents[span])
    table, records = table.filter(is_candidate), np.zeros(is_candidate.sum(), dtype)
    records["document"], records["size"] = documents[is_candidate], 1
    records["label"] = components.labels[span][np.searchsorted(components.documents[span], records["document"])]
    for name in set(table.columns) & set(dtype.names or ()) if len(records) else ():
        column = table[name]
        records[name] = (column.list.to_array(dtype[name].shape[0]) if name == "embedding" else column).to_numpy()
    return records


def _cluster(batch: np.ndarray, settings: Dedup) -> np.ndarray:
    priority = pl.DataFrame({name: batch[name] for name in ("label", "rank", "words", "id")})
    by_priority = pl.arg_sort_by(priority.columns, descending=[False, False, True, False], maintain_order=True)
    batch = batch.take(priority.select(by_priority).to_series().to_numpy())
    exact, minhashes, simhashes, embeddings = (
        np.ascontiguousarray(batch[name]) for name in ("exact", "minhash", "simhash", "embedding")
    )
    keys = lookup_keys(exact, minhashes, simhashes, settings)
    if embeddings.size:  # Paraphrases share no key but their component.
        keys = np.hstack([keys, np.zeros((len(keys), 1), np.uint64)])
    levels = (
        settings.exact or not settings.enabled,
        settings.minhash.threshold * PERMUTATIONS if settings.enabled and settings.minhash.enabled else np.inf,
        settings.simhash.max_distance if settings.enabled and settings.simhash.enabled else -1,
        settings.semantic.threshold,
    )
    labels = np.ascontiguousarray(batch["label"])
    survivors, methods = _assign(labels, keys, exact, minhashes, simhashes, embeddings, *levels)
    members = np.empty(len(batch), MEMBER)
    members["document"], members["method"] = batch["document"], methods
    members["survivor"], members["survivor_id"] = batch["document"][survivors], batch["id"][survivors]
    members["survivor_exact"], members["size"] = exact[survivors], np.bincount(survivors, batch["size"])[survivors]
    return members[np.bincount(survivors)[survivors] > 1]


@njit(cache=True)
def _assign(
    labels: np.ndarray,
    keys: np.ndarray,
    exact: np.ndarray,
    minhashes: np.ndarray,
    simhashes: np.ndarray,
    embeddings: np.ndarray,
    by_exact: bool,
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
                    if by_exact and exact[document] == exact[other]:
                        methods[document] = 1
                    elif agreement(minhashes[document], minhashes[other]) >= least_agreement:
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
