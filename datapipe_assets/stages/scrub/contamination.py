"""Finds benchmark items in documents by runs of letters and digits, so case, spacing and punctuation hide nothing."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.safety import Decontamination
from datapipe_assets.text.characters import STANDS_ALONE, TABLE_SIZE, word_characters
from datapipe_assets.text.hashing import mix
from datapipe_assets.text.utf8 import as_utf8, decode

_BASE = np.uint64(0x9E3779B97F4A7C15)
_ALWAYS_ENOUGH = 200


class BenchmarkIndex:
    """Needles: a run of letters from each word of each item. One is found by its first letters, its anchor."""

    def __init__(self, benchmarks: Mapping[str, pl.Series], settings: Decontamination) -> None:
        self._settings = settings
        self._powers = np.cumprod(np.array([1, *[_BASE] * settings.ngram_letters], np.uint64))
        self._needles = pl.concat(self._needles_of(name, items) for name, items in benchmarks.items()).sort("anchor")
        self._columns = [self._needles[name].to_numpy(writable=True) for name in ("anchor", "length", "hash")]
        self._may_be_anchor = np.zeros(1 << (len(self._needles).bit_length() + 5), np.bool_)
        self._may_be_anchor[(self._columns[0] >> np.uint64(32)).astype(np.int64) & (len(self._may_be_anchor) - 1)] = (
            True
        )

    def find(self, texts: pl.Series) -> pl.Series:
        """For each text, the first by name of the benchmarks that it quotes, or null."""
        utf8, anchor = as_utf8(texts), self._settings.min_letters
        hits = _search(*utf8, word_characters(), self._powers, anchor, self._may_be_anchor, *self._columns)
        found = self._needles[hits[:, 1]].with_columns(text=hits[:, 0]).sort("start")
        covered = pl.min_horizontal(pl.col("start").diff(), "length").sum()
        needed = (pl.col("letters").first() * self._settings.min_overlap).clip(upper_bound=_ALWAYS_ENOUGH)
        quoted = found.group_by("text", "benchmark", "item").agg(is_enough=covered >= needed).filter("is_enough")
        first = quoted.group_by("text").agg(pl.min("benchmark"))
        return pl.repeat(None, len(texts), dtype=pl.String, eager=True).scatter(first["text"], first["benchmark"])

    def _needles_of(self, name: str, items: pl.Series) -> pl.DataFrame:
        run, anchor = self._settings.ngram_letters, self._settings.min_letters
        cut = _cut(*as_utf8(items), word_characters(), self._powers, anchor)
        needles = pl.DataFrame(cut, ["item", "letters", "whole", "start", "length", "anchor", "hash"], orient="row")
        needles = needles.cast(dict.fromkeys(["letters", "start", "length"], pl.Int64))
        # What several items share is the benchmark's own boilerplate, but for a long passage that rows repeat whole.
        sharers = pl.when(pl.col("letters") <= run).then("item").otherwise("whole").n_unique().over("hash")
        needles = needles.filter(sharers < max(3, len(items) // 500)).unique(["whole", "start"], maintain_order=True)
        if needles.is_empty():
            raise DatapipeError(f"The benchmark {name} has nothing to look for: its fields are too short or all alike.")
        return needles.with_columns(benchmark=pl.lit(name))


@njit(cache=True)
def _prefixes(data: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The polynomial hash of a text's first 0, 1, 2... letters, and whether a word starts there."""
    hashes, starts_word = np.zeros(3 * len(data) // 2 + 1, np.uint64), np.zeros(3 * len(data) // 2 + 1, np.bool_)
    at = count = last = 0
    while at < len(data):
        point, width = decode(data, at)
        letter = int(np.int64(table[point])) if point < TABLE_SIZE else 0
        starts_word[count] = last == 0 or (letter | last) & STANDS_ALONE != 0
        for _ in range(0 if letter == 0 else 3 if letter & STANDS_ALONE else 1):
            hashes[count + 1] = hashes[count] * _BASE + mix(np.uint64(letter))
            count += 1
        at, last = at + width, letter
    return hashes[: count + 1], starts_word


@njit(cache=True)
def _cut(data: np.ndarray, offsets: np.ndarray, table: np.ndarray, powers: np.ndarray, anchor: int) -> np.ndarray:
    needles, count = np.empty((len(data), 7), np.uint64), 0  # untouched rows cost no memory
    for item in range(len(offsets) - 1):
        hashes, starts_word = _prefixes(data[offsets[item] : offsets[item + 1]], table)
        letters = len(hashes) - 1
        length = min(letters, len(powers) - 1)
        for start in range(letters - length + 1 if letters >= anchor else 0):
            if starts_word[start] or start == letters - length:
                row = needles[count]
                row[0], row[1], row[2], row[3], row[4] = item, letters, hashes[letters], start, length
                row[5] = hashes[start + anchor] - hashes[start] * powers[anchor]
                row[6] = hashes[start + length] - hashes[start] * powers[length]
                count += 1
    return needles[:count]


@njit(cache=True)
def _search(
    data: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    powers: np.ndarray,
    anchor: int,
    may_be_anchor: np.ndarray,
    anchors: np.ndarray,
    lengths: np.ndarray,
    needles: np.ndarray,
) -> np.ndarray:
    """A row of text and needle for each needle in each text."""
    hits = [0][:0]
    last_seen_in = np.full(len(needles), -1)
    for text in range(len(offsets) - 1):
        hashes, _ = _prefixes(data[offsets[text] : offsets[text + 1]], table)
        for start in range(len(hashes) - anchor):
            key = hashes[start + anchor] - hashes[start] * powers[anchor]
            if not may_be_anchor[np.int64(key >> np.uint64(32)) & (len(may_be_anchor) - 1)]:
                continue
            needle = np.searchsorted(anchors, key)
            while needle < len(anchors) and anchors[needle] == key:
                end = start + lengths[needle]
                is_new = last_seen_in[needle] != text and end < len(hashes)
                if is_new and hashes[end] - hashes[start] * powers[end - start] == needles[needle]:
                    last_seen_in[needle] = text
                    hits.append(text)
                    hits.append(needle)
                needle += 1
    return np.array(hits).reshape(-1, 2)
