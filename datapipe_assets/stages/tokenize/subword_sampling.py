"""Subword sampling. SentencePiece's own cannot be used, because it salts its seed anew in each process."""

import heapq
from functools import lru_cache

import numpy as np
from numba import njit

from datapipe_assets.resources.tokenizer_model import SentencePieceCodec
from datapipe_assets.text.hashing import hash_runs, mix

_NO_PIECE = -1


class Sampler:
    """Spells a text's usual pieces in characters, and joins those at random. Bytes and special tokens stay."""

    def __init__(self, codec: SentencePieceCodec, avoided: frozenset[str]) -> None:
        learned = {piece: number for piece, number in codec.learned_pieces().items() if piece not in avoided}
        spelled = {number: [learned.get(each, _NO_PIECE) for each in piece] for piece, number in learned.items()}
        spelled = {number: spelling for number, spelling in spelled.items() if _NO_PIECE not in spelling}
        spellings = [spelled.get(number, [number]) for number in range(codec.vocab_size)]
        self._characters = np.concatenate(spellings).astype(np.uint64) + np.uint64(1)
        self._starts = np.cumsum([0, *map(len, spellings)])
        keys = hash_runs(self._characters, self._starts)
        order = np.argsort(keys)
        self._pieces = keys[order], order, codec.scores()
        self._is_bpe, self._longest = codec.is_bpe, max(map(len, spellings))

    def sample(self, ids: np.ndarray, strength: float, seed: np.uint64) -> np.ndarray:
        lengths = self._starts[ids + 1] - self._starts[ids]
        places = np.repeat(self._starts[ids] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        if self._is_bpe:
            return _drop_merges(self._characters[places], *self._pieces, strength, seed)
        return _draw_path(self._characters[places], *self._pieces, strength, seed, self._longest)


sampler_for = lru_cache(maxsize=1)(Sampler)


@njit(cache=True)
def _drop_merges(
    text: np.ndarray, keys: np.ndarray, ids: np.ndarray, scores: np.ndarray, chance: float, seed: np.uint64
) -> np.ndarray:
    """BPE-dropout: merges are made in their usual order, but each is skipped by chance."""
    pieces = text.astype(np.int64) - 1
    ends, previous = np.arange(1, len(text) + 1), np.arange(-1, len(text))
    heap = [(0.0, 0, 0, 0) for _ in range(0)]
    for start in range(len(text)):
        _offer_merge(heap, start, ends, text, keys, ids, scores)
    while heap:
        _, start, end, piece = heapq.heappop(heap)
        if pieces[start] != _NO_PIECE and ends[start] < end and ends[ends[start]] == end:
            seed += np.uint64(1)
            if _uniform(seed) >= chance:
                pieces[start], pieces[ends[start]] = piece, _NO_PIECE
                ends[start], previous[end] = end, start
                for neighbour in (previous[start], start):
                    _offer_merge(heap, neighbour, ends, text, keys, ids, scores)
    return pieces[pieces != _NO_PIECE]


@njit(cache=True)
def _offer_merge(
    heap: list, start: int, ends: np.ndarray, text: np.ndarray, keys: np.ndarray, ids: np.ndarray, scores: np.ndarray
) -> None:
    if start >= 0 and ends[start] < len(text):
        end, key = ends[ends[start]], np.uint64(0)
        for character in text[start:end]:
            key = mix(key + character)
        piece = _look_up(key, keys, ids)
        if piece != _NO_PIECE:
            heapq.heappush(heap, (-scores[piece], start, end, piece))


@njit(cache=True)
def _draw_path(
    text: np.ndarray, keys: np.ndarray, ids: np.ndarray, scores: np.ndarray, alpha: float, seed: np.uint64, longest: int
) -> np.ndarray:
    """Unigram: each segmentation has a chance in proportion to its probability to the power of `alpha`."""
    # For each place, the log of the weight of all ways to it, and the last piece of one that is drawn among them.
    totals = np.full(len(text) + 1, -np.inf)
    last, lengths = np.zeros(len(text) + 1, np.int64), np.zeros(len(text) + 1, np.int64)
    totals[0] = 0
    for start in range(len(text)):
        key = np.uint64(0)
        for end in range(start + 1, min(start + longest, len(text)) + 1):
            key = mix(key + text[end - 1])
            piece = _look_up(key, keys, ids)
            if piece != _NO_PIECE:
                weight, seed = totals[start] + alpha * scores[piece], seed + np.uint64(1)
                totals[end] = np.logaddexp(totals[end], weight)
                if _uniform(seed) < np.exp(weight - totals[end]):
                    last[end], lengths[end] = piece, end - start
    backwards, end = [], len(text)
    while end:
        backwards.append(last[end])
        end -= lengths[end]
    return np.array(backwards[::-1])


@njit(cache=True)
def _look_up(key: np.uint64, keys: np.ndarray, ids: np.ndarray) -> int:
    place = np.searchsorted(keys, key)
    return ids[place] if place < len(keys) and keys[place] == key else _NO_PIECE


@njit(cache=True)
def _uniform(seed: np.uint64) -> float:
    return (mix(seed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(11)) / 2.0**53
