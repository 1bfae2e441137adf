"""What the quality models read of a batch of documents: an excerpt of each, its words, and signals of its form."""

from functools import cached_property

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.stages.linear import Passages
from datapipe_assets.text.excerpts import excerpts
from datapipe_assets.text.features import word_features
from datapipe_assets.text.hashing import extend, mix
from datapipe_assets.text.lines import find_lines, word_offsets
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words

EXCERPT_BYTES = 2400
_PROSE_LINE_BYTES = 80


class Sample:
    def __init__(self, texts: pl.Series) -> None:
        self.sizes = texts.fill_null("").str.len_bytes().to_numpy()
        self.texts = excerpts(texts, EXCERPT_BYTES)
        self.utf8 = as_utf8(self.texts)
        self.words = find_words(self.utf8)
        self.lengths = np.diff(self.words.offsets)

    @cached_property
    def passages(self) -> Passages:
        signals = np.column_stack(list(self.signals.values()))
        return Passages(
            word_features(self.utf8, self.words), self.words.offsets, (self.lengths + 20.0) ** -0.5, signals
        )

    @cached_property
    def signals(self) -> dict[str, np.ndarray]:
        """All but the first two are shares of the excerpt's words. The order is part of the models' format."""
        words, lines = self.words, find_lines(self.utf8)
        first_bytes = self.utf8.data[words.starts]
        line_words = np.diff(word_offsets(lines, words))
        marks = self.utf8.data[np.minimum(words.ends, len(self.utf8.data) - 1)]
        repeats = _count_repeats(words.hashes, words.offsets, words.ends - words.starts >= 4)
        counts = {
            "in_prose": sum_runs(line_words * (lines.ends - lines.starts >= _PROSE_LINE_BYTES), lines.offsets),
            "in_short_lines": sum_runs(line_words * (lines.ends - lines.starts < 30), lines.offsets),
            "capitalized": sum_runs((first_bytes >= ord("A")) & (first_bytes <= ord("Z")), words.offsets),
            "numbers": sum_runs(first_bytes <= ord("9"), words.offsets),
            "before_comma": sum_runs((marks == ord(",")) | (marks == "，".encode()[0]), words.offsets),
            "before_stop": sum_runs((marks == ord(".")) | (marks == "。".encode()[0]), words.offsets),
            "in_repeated_words": repeats[:, 0],
            "in_repeated_pairs": repeats[:, 1],
            "in_repeated_runs": repeats[:, 2],
            "commonest_long_word": repeats[:, 3],
            "commonest_pair": repeats[:, 4],
        }
        letters = sum_runs(words.ends - words.starts, words.offsets) / np.diff(self.utf8.offsets).clip(1)
        shares = {name: count / (self.lengths + 10) for name, count in counts.items()}
        return {"size": np.log1p(self.sizes.astype(np.float64)), "letters": letters, **shares}

    @property
    def rule_score(self) -> np.ndarray:
        """From 0 to 1: long enough, in full lines, made of letters, and not repeating itself."""
        signals = self.signals
        marks = [
            np.interp(signals["size"], np.log([100, 5000]), [0, 1]),
            np.interp(signals["in_prose"], [0.1, 0.8], [0, 1]),
            np.interp(signals["letters"] * (1 - signals["numbers"]), [0.5, 0.72], [0, 1]),
            np.interp(signals["in_repeated_runs"], [0.1, 0.5], [1, 0]),
        ]
        return np.mean(marks, axis=0)


def sum_runs(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of each `values[offsets[i]:offsets[i + 1]]`."""
    return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[offsets])


@njit(cache=True)
def _count_repeats(hashes: np.ndarray, offsets: np.ndarray, is_long: np.ndarray) -> np.ndarray:
    """For each text: its words, pairs and runs of four seen before; the count of its commonest long word and pair."""
    repeats = np.zeros((len(offsets) - 1, 5), np.int64)
    seen = np.zeros((3, 1 << 13), np.uint16)  # an excerpt fills a twentieth, so the few collisions are let be
    shift = np.uint64(64 - 13)
    for text in range(len(repeats)):
        seen[:] = 0
        last = pair_before = pair_two_before = np.uint64(0)
        for index in range(offsets[text], offsets[text + 1]):
            word = hashes[index]
            pair = mix(extend(last, word))
            slots = mix(word) >> shift, pair >> shift, mix(extend(pair_two_before, pair)) >> shift
            for order in range(3):
                repeats[text, order] += seen[order, slots[order]] > 0
                seen[order, slots[order]] += 1
            repeats[text, 3] = max(repeats[text, 3], seen[0, slots[0]] * is_long[index])
            repeats[text, 4] = max(repeats[text, 4], seen[1, slots[1]])
            last, pair_before, pair_two_before = word, pair, pair_before
    return repeats
