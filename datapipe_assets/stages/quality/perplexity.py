"""Perplexity per word, or per Han character, under a trigram model with interpolated absolute discounting."""

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.resources.ngram_model import SLOTS, KenLm, NgramTable
from datapipe_assets.stages.quality.sample import Sample, sum_runs
from datapipe_assets.text.utf8 import Utf8, as_utf8
from datapipe_assets.text.words import Words, find_words

_STEPS = 12
"""Costs are stored in a byte each, in this many steps to a nat."""
_DISCOUNT = 0.8
_UNSEEN_WORDS = 50_000
"""How many share the probability that is left for words outside the table."""
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def perplexity_of(sample: Sample, model: NgramTable | KenLm) -> np.ndarray:
    if not isinstance(model, NgramTable):
        return _kenlm_perplexity(sample.texts, model)
    unknown, offsets = int(model.unknown_cost), sample.words.offsets
    costs = _costs(*_keys(sample.utf8, sample.words), offsets, model.entries, unknown)
    # English terms in a Chinese page, or Chinese quotations in an English one, say nothing of its fluency.
    is_own = _is_han(sample.utf8, sample.words) == model.is_of_han
    counts = is_own | np.repeat(sum_runs(is_own, offsets) < sample.lengths / 5, sample.lengths)
    lengths = sum_runs(counts, offsets)
    return np.exp(np.where(lengths, sum_runs(costs * counts, offsets) / lengths.clip(1), unknown) / _STEPS)


def train_perplexity(texts: pl.Series, max_entries: int = 1 << 19) -> NgramTable:
    """Keeps the commonest n-grams that fit. What it leaves out goes to the back-off, so probabilities add up to one."""
    utf8 = as_utf8(texts)
    words = find_words(utf8)
    keys = _keys(utf8, words)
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


def _keys(utf8: Utf8, words: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each word, the hash of the 1-, 2- and 3-gram that it ends. All numbers are one word."""
    singles = np.where(utf8.data[words.starts] <= ord("9"), np.uint64(1), words.hashes) * _SPREAD
    pairs = (np.roll(singles, 1) >> np.uint64(7) ^ singles) * _SPREAD
    return singles, pairs, (np.roll(pairs, 1) >> np.uint64(11) ^ singles) * _SPREAD


@njit(cache=True, inline="always")
def _find(entries: np.ndarray, key: np.uint64) -> int:
    bucket = np.int64(key >> np.uint64(40)) & (len(entries) - 1)
    mark, found = np.uint32(key >> np.uint64(16) & np.uint64(0xFFFF) | np.uint64(1)), 0
    for slot in range(SLOTS):
        found = entries[bucket, slot] if entries[bucket, slot] >> 16 == mark else found
    return found


@njit(cache=True)
def _costs(
    singles: np.ndarray, pairs: np.ndarray, triples: np.ndarray, offsets: np.ndarray, entries: np.ndarray, unknown: int
) -> np.ndarray:
    costs = np.zeros(len(singles), np.int64)
    for text in range(len(offsets) - 1):
        last_single = last_pair = 0
        for index in range(offsets[text], offsets[text + 1]):
            single = _find(entries, singles[index])
            pair = _find(entries, pairs[index]) if single and last_single else 0
            triple = _find(entries, triples[index]) if pair and last_pair else 0
            if triple:
                costs[index] = triple >> 8 & 0xFF
            elif pair:
                costs[index] = (pair >> 8 & 0xFF) + (last_pair & 0xFF)
            else:
                costs[index] = (single >> 8 & 0xFF if single else unknown) + (last_single & 0xFF) + (last_pair & 0xFF)
            last_single, last_pair = single, pair
    return costs


def _kenlm_perplexity(texts: pl.Series, model: KenLm) -> np.ndarray:
    """The model reads each line as a sentence: lower-case words without punctuation, and single Han characters."""
    tokens = pl.col("line").str.to_lowercase().str.extract_all(r"\p{Han}|[\w'&&\P{Han}]+")
    lines = texts.str.split("\n").to_frame("line").with_row_index("text").explode("line")
    lines = lines.select("text", sentence=tokens.list.join(" "), words=tokens.list.len()).filter(pl.col("words") > 0)
    owners = lines["text"].to_numpy().astype(np.int64)
    logs = np.bincount(owners, [model.score(sentence) for sentence in lines["sentence"]], len(texts))
    words = np.bincount(owners, lines["words"].to_numpy() + 1, len(texts))
    return 10 ** -np.where(words, logs / words.clip(1), model.score("<unk>")).clip(-30)
