"""What a language model reads of a text."""

import numpy as np
import polars as pl

from datapipe_assets.text.kernels import NEWLINE, SPACE, kernel, put
from datapipe_assets.text.structure import read_prose, read_structure
from datapipe_assets.text.utf8 import Utf8, as_utf8

_PIECES = 8
_LEAST_PROSE = 40
"""In bytes. With less, the code is read too: it may have comments, or be a letter that was set as preformatted text."""


def prose_excerpts(texts: pl.Series, size: int) -> Utf8:
    """At most `size` bytes of each text's prose, from evenly spread places. Short prose stays whole."""
    whole = as_utf8(texts)
    prose = read_prose(read_structure(whole)).texts
    out, offsets = np.empty(min(len(whole.data), size * len(texts)), np.uint8), np.zeros_like(whole.offsets)
    _write_excerpts(*whole, *prose, size, out, offsets)
    out.flags.writeable = False
    return Utf8(out[: offsets[-1]], offsets)


@kernel
def _write_excerpts(
    data: np.ndarray,
    text_offsets: np.ndarray,
    prose: np.ndarray,
    prose_offsets: np.ndarray,
    size: int,
    out: np.ndarray,
    offsets: np.ndarray,
) -> None:
    at = 0
    for row in range(len(offsets) - 1):
        text = prose[prose_offsets[row] : prose_offsets[row + 1]]
        if len(text) < _LEAST_PROSE:
            text = data[text_offsets[row] : text_offsets[row + 1]]
        if len(text) <= size:
            at = put(out, at, text)
        else:
            width = size // _PIECES - 1
            for piece in range(_PIECES):
                start = (2 * piece + 1) * len(text) // (2 * _PIECES) - width // 2
                first, last = _boundary(text, start, 1, width // 8), _boundary(text, start + width, -1, width // 8)
                at = put(out, at, text[first:last])
                out[at] = NEWLINE
                at += 1
        offsets[row + 1] = at


@kernel
def _boundary(text: np.ndarray, at: int, step: int, reach: int) -> int:
    """The next space in the direction of `step`, if it is within `reach` bytes, or else the next character's start."""
    for place in range(at, at + step * reach, step):
        if text[place] <= SPACE:
            return place
    while text[at] & 0xC0 == 0x80:
        at += step
    return at
