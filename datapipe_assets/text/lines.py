"""Lines, numbered as `text.split("\\n")` numbers them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.text.kernels import NEWLINE, find, kernel, put
from datapipe_assets.text.utf8 import Utf8, as_series, as_utf8
from datapipe_assets.text.words import Words


class Lines(NamedTuple):
    """The lines of text `i`, blank ones too, are items `offsets[i]:offsets[i + 1]` of the other arrays."""

    starts: np.ndarray  # int64, bytes into Utf8.data
    ends: np.ndarray  # int64, before the line break
    offsets: np.ndarray  # int64


def find_lines(texts: Utf8) -> Lines:
    breaks = np.flatnonzero(texts.data == ord("\n"))
    breaks_before = np.searchsorted(breaks, texts.offsets)
    return Lines(
        starts=np.insert(breaks + 1, breaks_before[:-1], texts.offsets[:-1]),
        ends=np.insert(breaks, breaks_before[1:], texts.offsets[1:]),
        offsets=breaks_before + np.arange(len(texts.offsets)),
    )


def word_offsets(lines: Lines, words: Words) -> np.ndarray:
    """The words of line `j` are items `result[j]:result[j + 1]` of `words`."""
    return np.append(np.searchsorted(words.starts, lines.starts.astype(words.starts.dtype)), len(words.starts))


def without_lines(texts: pl.Series, removed: pl.Series) -> pl.Series:
    """Each text less the lines whose numbers its list in `removed` holds.

    Two gaps that a removal joins become one. No other blank line is touched, so code keeps its own.
    """
    touched = (removed.list.len() > 0).arg_true()
    if touched.is_empty():
        return texts
    is_all = len(touched) == len(texts)  # As for a book, which is then copied less often.
    own, numbers = as_utf8(texts if is_all else texts.gather(touched)), removed.gather(touched)
    owners = np.repeat(np.arange(len(touched)), numbers.list.len().to_numpy())
    keys = np.unique(owners << 32 | numbers.explode().to_numpy().astype(np.int64))
    left = Utf8(np.empty(len(own.data) + 1, np.uint8), np.zeros_like(own.offsets))
    _copy_other_lines(own.data, own.offsets, keys, left.data, left.offsets)
    return as_series(left).rename(texts.name) if is_all else texts.clone().scatter(touched, as_series(left))


@kernel
def _copy_other_lines(
    data: np.ndarray, text_offsets: np.ndarray, keys: np.ndarray, out: np.ndarray, offsets: np.ndarray
) -> None:
    """A key is a text's number, shifted by 32 bits, plus the number of a line to remove. The keys are sorted."""
    size = key = 0
    for text in range(len(offsets) - 1):
        own, first = data[text_offsets[text] : text_offsets[text + 1]], size
        at, line = 0, text << 32
        follows_gap, follows_removal = True, False
        while key < len(keys) and keys[key] < line:
            key += 1
        while at <= len(own):
            end = find(own, at, len(own), "\n")
            if key < len(keys) and keys[key] == line:
                key, follows_removal = key + 1, True
            elif end > at or not (follows_gap and follows_removal):
                size = put(out, size, own[at:end]) + 1
                out[size - 1] = NEWLINE
                follows_gap, follows_removal = end == at, False
            at, line = end + 1, line + 1
        while size > first and out[size - 1] == NEWLINE:
            size -= 1
        offsets[text + 1] = size
