"""Picks the edited texts whose original is worth a search of its own. Most have only lost a notice or a footer."""

import numpy as np
import polars as pl

from datapipe_assets.stages.scrub.pii.parts import is_long, rows_of
from datapipe_assets.stages.scrub.pii.search import rows_with_candidates
from datapipe_assets.text.kernels import NEWLINE, find, helper, kernel, peek, put
from datapipe_assets.text.utf8 import Utf8, as_series, as_utf8

_CONTEXT_BYTES = 160
"""More than lies between a detail and any word that tells for it."""
# A table's header or a fence tells for lines far below it.
_FAR_REACHING = r"\|\n|\t|```|~~~|\$\$"


def rows_at_risk(originals: pl.Series, texts: pl.Series) -> list[int]:
    """The rows where an edit touched a candidate or its context. Elsewhere a detail looks as it did before."""
    is_edited, is_book = (originals != texts).fill_null(False), is_long(originals)
    rows = (is_edited & ~is_book).arg_true()
    before, after = as_utf8(rows_of(originals, rows)), as_utf8(rows_of(texts, rows))
    out, offsets = np.empty(len(before.data), np.uint8), np.zeros_like(before.offsets)
    _write_changes(before.data, before.offsets, after.data, after.offsets, out, offsets)
    changes = as_series(Utf8(out, offsets))
    risky = {*rows_with_candidates(changes), *changes.str.contains(_FAR_REACHING).arg_true()}
    return sorted([*(rows[index] for index in risky), *(is_edited & is_book).arg_true()])


@kernel
def _write_changes(
    originals: np.ndarray,
    original_offsets: np.ndarray,
    texts: np.ndarray,
    text_offsets: np.ndarray,
    out: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Each original's lines that are gone, with their context. After a line that is new, all count as gone."""
    size = 0
    for row in range(len(offsets) - 1):
        original = originals[original_offsets[row] : original_offsets[row + 1]]
        text = texts[text_offsets[row] : text_offsets[row + 1]]
        start = at = written = 0
        while start < len(original):
            end = find(original, start, len(original), "\n")
            while peek(text, at) == NEWLINE:
                at += 1
            if _is_line_at(text, at, original[start:end]):
                at += end - start
            elif end > start:
                first = max(written, _character_start(original, start - _CONTEXT_BYTES))
                written = _character_start(original, end + _CONTEXT_BYTES)
                size = put(out, size, original[first:written])
            start = end + 1
        offsets[row + 1] = size


@helper
def _is_line_at(text: np.ndarray, at: int, line: np.ndarray) -> bool:
    if find(text, at, min(len(text), at + len(line) + 1), "\n") != at + len(line):
        return False
    other, difference = text[at : at + len(line)], 0
    for place in range(len(line)):
        difference |= line[place] ^ other[place]
    return difference == 0


@helper
def _character_start(data: np.ndarray, at: int) -> int:
    at = min(max(at, 0), len(data))
    while peek(data, at) >> 6 == 2:
        at -= 1
    return at
