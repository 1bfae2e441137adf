"""Lines, numbered as `text.split("\\n")` numbers them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.text.utf8 import Utf8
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
    """Each text less the lines whose numbers its list in `removed` holds, and less the gaps that this leaves."""
    touched = (removed.list.len() > 0).arg_true()
    if touched.is_empty():
        return texts
    lines = texts.gather(touched).str.split("\n")
    counts = lines.list.len().to_numpy().astype(np.int64)
    numbers = removed.gather(touched)
    firsts = np.repeat(np.cumsum(counts) - counts, numbers.list.len().to_numpy())
    stays = np.ones(counts.sum(), np.bool_)
    stays[firsts + numbers.explode().to_numpy()] = False
    pieces = pl.DataFrame({"text": np.repeat(np.arange(len(counts)), counts), "line": lines.explode(), "stays": stays})
    joined = pieces.group_by("text", maintain_order=True).agg(pl.col("line").filter("stays").str.join("\n"))["line"]
    return texts.clone().scatter(touched, joined.str.replace_all(r"\n{3,}", "\n\n").str.strip_chars("\n"))
