"""What the quality models read of a batch of documents: an excerpt of each one's prose, and its words."""

import numpy as np
import polars as pl

from datapipe_assets.stages.quality.layout import read_lines
from datapipe_assets.text.kernels import NEWLINE, helper, kernel, peek, put
from datapipe_assets.text.structure import read_prose, read_structure
from datapipe_assets.text.utf8 import Utf8, as_series, as_utf8
from datapipe_assets.text.words import find_words

# The opening says what a page is, and the end whether it breaks off.
_OPENING_BYTES, _MIDDLE_BYTES, _END_BYTES = 1100, 800, 500
EXCERPT_BYTES = _OPENING_BYTES + _MIDDLE_BYTES + _END_BYTES


class Sample:
    def __init__(self, texts: pl.Series) -> None:
        prose = read_prose_of(texts)
        self.sizes = np.diff(prose.offsets)
        """Of the whole prose, in bytes."""
        self.lines = read_lines(prose)
        """Of the whole prose too."""
        data, offsets = np.empty(len(prose.data) + 2 * len(texts), np.uint8), np.zeros_like(prose.offsets)
        _write_excerpts(prose.data, prose.offsets, data, offsets)
        data.flags.writeable = False
        self.utf8 = Utf8(data[: offsets[-1]], offsets)
        self.words = find_words(self.utf8)

    @property
    def texts(self) -> pl.Series:
        return as_series(self.utf8)


def read_prose_of(texts: pl.Series) -> Utf8:
    return read_prose(read_structure(as_utf8(texts))).texts


@kernel
def _write_excerpts(data: np.ndarray, text_offsets: np.ndarray, out: np.ndarray, offsets: np.ndarray) -> None:
    size = 0
    for number in range(len(offsets) - 1):
        text = data[text_offsets[number] : text_offsets[number + 1]]
        if len(text) > EXCERPT_BYTES:
            middle = _OPENING_BYTES + (len(text) - EXCERPT_BYTES) // 2
            for start, end in ((0, _OPENING_BYTES), (middle, middle + _MIDDLE_BYTES)):
                size = put(out, size, text[_character_start(text, start) : _character_start(text, end)]) + 1
                out[size - 1] = NEWLINE
            text = text[_character_start(text, len(text) - _END_BYTES) :]
        offsets[number + 1] = size = put(out, size, text)


@helper
def _character_start(text: np.ndarray, at: int) -> int:
    while peek(text, at) >> 6 == 2:
        at -= 1
    return at
