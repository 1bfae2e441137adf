"""Learns the merges of byte-pair encoding under SentencePiece's rules for what a piece may hold.

Text is an array of symbols. 0 is a break, 1 and up are the characters in order of code point, and merges follow.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.text.hashing import mix

BREAK, LONGEST = 0, 16
# A symbol's script is a positive number, or one of these. A combining mark goes with any script.
ANY_SCRIPT, SPACES, UNMERGEABLE = 0, -1, -2
SYMBOL = np.dtype([("length", np.int32), ("script", np.int32), ("starts_with_space", np.bool_)], align=True)

_CELL = np.dtype([(name, np.int32) for name in ("symbol", "pair", "weight")])
"""One character of a distinct word. A symbol is written at its first and last cell, and a pair at its first."""
_PAIR = np.dtype([(name, np.int32) for name in ("left", "right", "count", "start", "places")])
"""It has occurred at so many `places`, which are listed from `start` on."""
_NONE = -1


class _State(NamedTuple):
    cells: np.ndarray
    symbols: np.ndarray
    pairs: np.ndarray
    places: np.ndarray
    latest: np.ndarray
    """The number of the last pair that had each symbol on its left, and on its right."""
    started: np.ndarray
    """The place and pair of each occurrence that is not yet in `places`."""
    sizes: np.ndarray
    """How much is in use of `pairs`, `places` and `started`."""


_PAIRS, _PLACES, _STARTED = range(3)


def learn_merges(texts: Iterable[np.ndarray], symbols: np.ndarray, first_merge: int) -> np.ndarray:
    """Fills `symbols` from `first_merge` on, as far as there are pairs, and returns each merge's characters.

    The most frequent pair goes first, then the shortest, then the first in the alphabet.
    """
    cells = _distinct_words(np.concatenate(list(texts)), symbols)
    # Each cell starts one pair, and each merge takes a cell away and starts two. Only what is used takes memory.
    most = 3 * len(cells)
    state = _State(
        cells=cells,
        symbols=symbols,
        pairs=np.zeros(most, _PAIR),
        places=np.empty(most, np.int32),
        latest=np.zeros((2, len(symbols)), np.int32),
        started=np.empty((len(cells), 2), np.int32),
        sizes=np.zeros(3, np.int64),
    )
    by_symbol = np.argsort(cells["symbol"][:-1].astype(np.uint16), kind="stable")
    return _learn(state, by_symbol, first_merge)


def _distinct_words(text: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """Their cells, with a break before each and at the end."""
    words = pl.DataFrame(dict(zip(("key", "start", "length"), _find_words(text, symbols), strict=True)))
    distinct = words.lazy().group_by("key").agg(pl.first("start", "length"), pl.len()).collect(engine="streaming")
    return _lay_out(text, *(distinct[name].to_numpy(writable=True) for name in ("start", "length", "len")))


@njit(cache=True)
def _find_words(text: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hash, start and length of each run of two or more characters that no piece can reach beyond."""
    most = len(text) // 2
    keys, starts, lengths = np.empty(most, np.uint64), np.empty(most, np.uint32), np.empty(most, np.uint32)
    count, start, key = 0, 0, np.uint64(0)
    for end in range(1, len(text) + 1):
        key = mix(key + np.uint64(text[end - 1]))
        if end == len(text) or not _may_adjoin(symbols[text[end - 1]].script, symbols[text[end]].script):
            if end - start > 1:
                keys[count], starts[count], lengths[count] = key, start, end - start
                count += 1
            start, key = end, np.uint64(0)
    return keys[:count], starts[:count], lengths[:count]


@njit(cache=True)
def _lay_out(text: np.ndarray, starts: np.ndarray, lengths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    cells, size = np.zeros(np.int64(lengths.sum()) + len(lengths) + 1, _CELL), 1
    for word in range(len(starts)):
        for symbol in text[starts[word] : starts[word] + lengths[word]]:
            cells[size].symbol, cells[size].weight = symbol, counts[word]
            size += 1
        size += 1
    return cells


@njit(cache=True)
def _learn(state: _State, by_symbol: np.ndarray, first_merge: int) -> np.ndarray:
    pairs, spellings = state.pairs, np.zeros((len(state.symbols), LONGEST), np.uint16)
    for symbol in range(first_merge):
        spellings[symbol, 0] = symbol
    for place in by_symbol:
        _start_pair(state, place, np.int64(state.cells[place].symbol))
    _list_places(state, 0)
    # Most pairs never come near the top. The heap holds only those from a floor up, which halves when it is empty.
    heap, floor = [_heap_entry(state, spellings, number) for number in range(0)], 1 << 12
    learned, new = {entry[2:6]: True for entry in heap}, first_merge
    while new < len(state.symbols) and (heap or floor):
        unqueued = state.sizes[_PAIRS]
        if heap:
            entry = heapq.heappop(heap)
            number, spelling = entry[-1], entry[2:6]
            if pairs[number].count != -entry[0]:
                if pairs[number].count >= floor:
                    heapq.heappush(heap, _heap_entry(state, spellings, number))
            elif spelling not in learned:
                learned[spelling] = True
                for place in range(LONGEST):
                    spellings[new, place] = _character(state, spellings, number, place)
                _merge(state, number, new)
                _list_places(state, unqueued)
                new += 1
        else:
            floor, unqueued = floor // 2, 0
        for number in range(unqueued, state.sizes[_PAIRS]):
            if pairs[number].count >= floor:
                heapq.heappush(heap, _heap_entry(state, spellings, number))
    return spellings[first_merge:new]


@njit(cache=True)
def _merge(state: _State, number: int, new: int) -> None:
    cells, symbols, pairs, pair = state.cells, state.symbols, state.pairs, state.pairs[number]
    left, right = symbols[pair.left], symbols[pair.right]
    length = symbols[new].length = left.length + right.length
    symbols[new].script, symbols[new].starts_with_space = max(left.script, right.script), left.starts_with_space
    for listed in range(pair.start, pair.start + pair.places):
        place = np.int64(state.places[listed])
        if cells[place].pair == number:
            before = place - symbols[cells[place - 1].symbol].length
            for ended in (before, place, place + left.length):
                if cells[ended].pair != _NONE:
                    pairs[cells[ended].pair].count -= cells[place].weight
                    cells[ended].pair = _NONE
            cells[place].symbol = cells[place + length - 1].symbol = new
            for started in (before, place):
                _start_pair(state, started, new)


@njit(cache=True, _nrt=False)
def _start_pair(state: _State, place: int, shared: int) -> None:
    """Pairs start in rounds that all hold one `shared` symbol, so the other symbol is enough to find a pair by."""
    cells, symbols, sizes = state.cells, state.symbols, state.sizes
    left = cells[place].symbol
    right = cells[place + symbols[left].length].symbol
    cells[place].pair = _NONE
    if _may_merge(symbols[left], symbols[right]):
        side, other = (1, right) if left == shared else (0, left)
        number = np.int64(state.latest[side, other])
        if state.pairs[number].left != left or state.pairs[number].right != right:
            number = state.latest[side, other] = sizes[_PAIRS]
            state.pairs[number].left, state.pairs[number].right = left, right
            sizes[_PAIRS] += 1
        cells[place].pair = number
        state.pairs[number].count += cells[place].weight
        state.pairs[number].places += 1
        state.started[sizes[_STARTED], 0], state.started[sizes[_STARTED], 1] = place, number
        sizes[_STARTED] += 1


@njit(cache=True)
def _list_places(state: _State, first_new_pair: int) -> None:
    """Sorts what has `started` into `places`, by pair and from left to right."""
    pairs, sizes = state.pairs, state.sizes
    for number in range(first_new_pair, sizes[_PAIRS]):
        sizes[_PLACES] += pairs[number].places
        pairs[number].start = sizes[_PLACES]
    for row in range(sizes[_STARTED] - 1, -1, -1):
        pair = pairs[state.started[row, 1]]
        pair.start -= 1
        state.places[pair.start] = state.started[row, 0]
    sizes[_STARTED] = 0


@njit(cache=True)
def _may_adjoin(left: int, right: int) -> bool:
    if left == UNMERGEABLE or right == UNMERGEABLE:
        return False
    if right == SPACES:
        return left == SPACES
    return left <= ANY_SCRIPT or right == ANY_SCRIPT or left == right


@njit(cache=True)
def _may_merge(left: np.void, right: np.void) -> bool:
    """A piece is of one script with at most one space before it, or it is all spaces."""
    if left["length"] + right["length"] > LONGEST or not _may_adjoin(left["script"], right["script"]):
        return False
    puts_space_before = left["script"] == SPACES and right["script"] != SPACES
    return not puts_space_before or (left["length"] == 1 and not right["starts_with_space"])


@njit(cache=True, _nrt=False)
def _character(state: _State, spellings: np.ndarray, number: int, place: int) -> int:
    pair = state.pairs[number]
    length = state.symbols[pair.left].length
    return spellings[pair.left, place] if place < length else spellings[pair.right, place - length]


@njit(cache=True)
def _heap_entry(state: _State, spellings: np.ndarray, number: int) -> tuple:
    """Sorts in the order of merging. Four characters go into each number of the spelling."""
    pair, packed = state.pairs[number], np.zeros(LONGEST // 4, np.uint64)
    for place in range(LONGEST):
        character = np.uint64(_character(state, spellings, number, place))
        packed[place // 4] = packed[place // 4] << np.uint64(16) | character
    length = state.symbols[pair.left].length + state.symbols[pair.right].length
    return -np.int64(pair.count), length, packed[0], packed[1], packed[2], packed[3], number
