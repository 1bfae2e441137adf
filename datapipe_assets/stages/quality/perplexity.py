"""Perplexity per word, or per Han character, under a trigram model with interpolated absolute discounting."""

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.ngram_model import SLOTS, NgramTable
from datapipe_assets.stages.quality.sample import Sample, read_prose_of
from datapipe_assets.text.kernels import as_int
from datapipe_assets.text.utf8 import Utf8
from datapipe_assets.text.words import Words, find_words

_STEPS = 12
"""Costs are stored in a byte each, in this many steps to a nat."""
_DISCOUNT = 0.8
_UNSEEN_WORDS = 50_000
"""How many share the probability that is left for words outside the table."""
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def perplexity_of(sample: Sample, model: NgramTable) -> np.ndarray:
    data, words = sample.utf8.data, sample.words
    keys, is_own = _keys(data, words.hashes, words.starts), _is_han(sample.utf8, words) == model.is_of_han
    return np.exp(_mean_costs(keys, is_own, words.offsets, model.entries, int(model.unknown_cost)) / _STEPS)


def train_perplexity(texts: pl.Series, max_entries: int = 1 << 19) -> NgramTable:
    """Keeps the commonest n-grams that fit. What it leaves out goes to the back-off, so probabilities add up to one."""
    utf8 = read_prose_of(texts)
    words = find_words(utf8)
    keys = _keys(utf8.data, words.hashes, words.starts)
    orders = [np.unique(order, return_index=True, return_inverse=True, return_counts=True) for order in keys]
    buckets = 1 << (min(sum(len(order[0]) for order in orders), max_entries // SLOTS).bit_length() - 1)
    slots = _assign_slots([order[0] for order in orders], [order[3] for order in orders], buckets)

    shares, kept, back_offs = [], [slots[0] >= 0], []
    counts = orders[0][3]
    shares.append((counts - _DISCOUNT) / counts.sum())
    unknown = (1 - shares[0][kept[0]].sum()) / _UNSEEN_WORDS
    for n in (1, 2):
        (_, places, _, counts), (_, _, lower_at, lower_counts) = orders[n], orders[n - 1]
        context, shorter = lower_at[places - 1], lower_at[places]
        kept.append((slots[n] >= 0) & kept[-1][context] & kept[-1][shorter])
        lower, followers = shares[-1][shorter], np.bincount(context)[context]
        shares.append((counts - _DISCOUNT + _DISCOUNT * followers * lower) / lower_counts[context])
        left, lower_left = (1 - np.bincount(context, each * kept[n], len(lower_counts)) for each in (shares[n], lower))
        back_offs.append(left / lower_left.clip(1e-9))
    back_offs.append(np.ones(len(shares[2])))

    entries = np.zeros(buckets * SLOTS, np.uint32)
    for (grams, *_), slot, share, back_off, is_kept in zip(orders, slots, shares, back_offs, kept, strict=True):
        marks = (grams >> np.uint64(16) & np.uint64(0xFFFF) | np.uint64(1)).astype(np.uint32)
        entries[slot[is_kept]] = (marks << 16 | _cost(share) << 8 | _cost(back_off))[is_kept]
    return NgramTable(
        entries.reshape(buckets, SLOTS), _cost(np.array(unknown)), np.array(_is_han(utf8, words).mean() > 0.5)
    )


def _assign_slots(grams: list[np.ndarray], counts: list[np.ndarray], buckets: int) -> list[np.ndarray]:
    """Each n-gram's place in the table, or -1. Words go first, then the commonest, then the shortest."""
    homes = (np.concatenate(grams) >> np.uint64(40)).astype(np.int64) & (buckets - 1)
    order = np.lexsort((-np.concatenate([counts[0] * 4, counts[1] * 2, counts[2]]), homes))
    ranks = np.empty_like(homes)
    ranks[order] = np.arange(len(order)) - np.searchsorted(homes[order], homes[order])
    return np.split(np.where(ranks < SLOTS, homes * SLOTS + ranks, -1), np.cumsum([len(grams[0]), len(grams[1])]))


def _cost(shares: np.ndarray) -> np.ndarray:
    return np.rint(-np.log(shares.clip(1e-30)) * _STEPS).clip(0, 255).astype(np.uint32)


def _is_han(utf8: Utf8, words: Words) -> np.ndarray:
    first_bytes = utf8.data[words.starts]
    return (first_bytes >= "㐀".encode()[0]) & (first_bytes <= "鿿".encode()[0])


@njit(cache=True)
def _keys(data: np.ndarray, hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Three rows: the hash of the 1-, 2- and 3-gram that each word ends. All numbers are one word."""
    keys = np.empty((3, len(hashes)), np.uint64)
    single = pair = np.uint64(0)
    for index in range(len(hashes)):
        word = (np.uint64(1) if data[starts[index]] <= ord("9") else hashes[index]) * _SPREAD
        triple = (pair >> np.uint64(11) ^ word) * _SPREAD
        pair, single = (single >> np.uint64(7) ^ word) * _SPREAD, word
        keys[0, index], keys[1, index], keys[2, index] = single, pair, triple
    return keys


@njit(cache=True)
def _find(keys: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Each key's entry, or 0. No step waits for another, so the processor overlaps their reads of memory."""
    found = np.empty(len(keys), np.uint32)
    for index in range(len(keys)):
        bucket = keys[index] >> np.uint64(40) & np.uint64(len(entries) - 1)
        mark, least = np.uint32(keys[index] & np.uint64(0xFFFF0000) | np.uint64(0x10000)), np.uint32(0xFFFFFFFF)
        for slot in range(SLOTS):  # Only the entry with this mark loses its whole top half.
            least = min(least, np.uint32(entries[bucket, slot] ^ mark))
        found[index] = (least | mark) * (least < 0x10000)
    return found


@njit(cache=True)
def _mean_costs(
    keys: np.ndarray, is_own: np.ndarray, offsets: np.ndarray, entries: np.ndarray, unknown: int
) -> np.ndarray:
    """English terms in a Chinese page, or Chinese quotations in an English one, say nothing of its fluency.

    So only the words in the model's own script count, if they are a fifth of the text or more.
    """
    singles, pairs, triples = _find(keys[0], entries), _find(keys[1], entries), _find(keys[2], entries)
    means = np.full(len(offsets) - 1, np.float64(unknown))
    for text in range(len(means)):
        last_single = last_pair = total = own_total = own_words = 0
        for index in range(offsets[text], offsets[text + 1]):
            single = as_int(singles[index])
            pair = as_int(pairs[index]) * ((single != 0) & (last_single != 0))
            triple = as_int(triples[index]) * ((pair != 0) & (last_pair != 0))
            cost = (single >> 8 & 0xFF if single else unknown) + (last_single & 0xFF)
            cost = (pair >> 8 & 0xFF if pair else cost) + (last_pair & 0xFF)
            cost = triple >> 8 & 0xFF if triple else cost
            total, own_total, own_words = total + cost, own_total + cost * is_own[index], own_words + is_own[index]
            last_single, last_pair = single, pair
        words = offsets[text + 1] - offsets[text]
        if words:
            means[text] = own_total / own_words if own_words >= words / 5 else total / words
    return means
