"""Names the script of a text, by its ISO 15924 code."""

from functools import cache

import numpy as np
import polars as pl

from datapipe_assets.text.kernels import kernel
from datapipe_assets.text.utf8 import Utf8, decode

HAN = "Hani"
_BLOCKS = {
    "Latn": [(0x41, 0x5A), (0x61, 0x7A), (0xC0, 0x2AF), (0x1E00, 0x1EFF)],
    "Grek": [(0x370, 0x3FF), (0x1F00, 0x1FFF)],
    "Cyrl": [(0x400, 0x52F)],
    "Armn": [(0x530, 0x58F)],
    "Hebr": [(0x590, 0x5FF)],
    "Arab": [(0x600, 0x6FF), (0x750, 0x77F), (0xFB50, 0xFDFF), (0xFE70, 0xFEFC)],
    "Syrc": [(0x700, 0x74F)],
    "Thaa": [(0x780, 0x7BF)],
    "Nkoo": [(0x7C0, 0x7FF)],
    "Deva": [(0x900, 0x97F)],
    "Beng": [(0x980, 0x9FF)],
    "Guru": [(0xA00, 0xA7F)],
    "Gujr": [(0xA80, 0xAFF)],
    "Orya": [(0xB00, 0xB7F)],
    "Taml": [(0xB80, 0xBFF)],
    "Telu": [(0xC00, 0xC7F)],
    "Knda": [(0xC80, 0xCFF)],
    "Mlym": [(0xD00, 0xD7F)],
    "Sinh": [(0xD80, 0xDFF)],
    "Thai": [(0xE00, 0xE7F)],
    "Laoo": [(0xE80, 0xEFF)],
    "Tibt": [(0xF00, 0xFFF)],
    "Mymr": [(0x1000, 0x109F)],
    "Geor": [(0x10A0, 0x10FF), (0x1C90, 0x1CBF)],
    "Hang": [(0x1100, 0x11FF), (0xAC00, 0xD7AF)],
    "Ethi": [(0x1200, 0x139F)],
    "Cher": [(0x13A0, 0x13FF)],
    "Cans": [(0x1400, 0x167F)],
    "Khmr": [(0x1780, 0x17FF)],
    "Mong": [(0x1800, 0x18AF)],
    "Olck": [(0x1C50, 0x1C7F)],
    "Tfng": [(0x2D30, 0x2D7F)],
    "Jpan": [(0x3040, 0x30FF)],
    HAN: [(0x3400, 0x9FFF)],
}
_NAMES = [None, *_BLOCKS, "Hans", "Hant"]
_HAN, _SIMPLIFIED, _TRADITIONAL = (_NAMES.index(name) for name in (HAN, "Hans", "Hant"))


def scripts_of(texts: Utf8, known: pl.Series) -> pl.Series:
    """The `known` script, or where that is null, the commonest in the text. Han becomes `Hans` or `Hant`."""
    rows = np.flatnonzero((known == HAN).fill_null(True).to_numpy())
    counts = np.zeros((len(rows), len(_NAMES)), np.int64)
    _count_bytes(*texts, rows, _script_table(), counts)
    han = np.where(counts[:, _TRADITIONAL] > counts[:, _SIMPLIFIED], _TRADITIONAL, _SIMPLIFIED)
    counts[:, _HAN] += counts[:, _SIMPLIFIED] + counts[:, _TRADITIONAL]
    counts[:, 0] = 0
    commonest = counts.argmax(axis=1)
    is_han = (commonest == _HAN) | known.gather(rows).is_not_null().to_numpy()
    return known.clone().scatter(rows, pl.Series(_NAMES).gather(np.where(is_han, han, commonest)))


@cache
def _script_table() -> np.ndarray:
    """By code point, its place in `_NAMES`."""
    table = np.zeros(0x10000, np.uint8)
    for name, blocks in _BLOCKS.items():
        for first, last in blocks:
            table[first : last + 1] = _NAMES.index(name)
    # A character tells the two apart if only one of their national character sets has it.
    simplified, traditional = _characters_of("gb2312"), _characters_of("big5")
    table[(table == _HAN) & simplified & ~traditional] = _SIMPLIFIED
    table[(table == _HAN) & traditional & ~simplified] = _TRADITIONAL
    return table


def _characters_of(encoding: str) -> np.ndarray:
    """By code point, whether the encoding has that character."""
    points = np.arange(0x3400, 0xA000, dtype="<u2")
    kept = points.tobytes().decode("utf-16-le").encode(encoding, "ignore").decode(encoding)
    has = np.zeros(0x10000, np.bool_)
    has[np.frombuffer(kept.encode("utf-16-le"), "<u2")] = True
    return has


@kernel
def _count_bytes(
    data: np.ndarray, offsets: np.ndarray, rows: np.ndarray, table: np.ndarray, counts: np.ndarray
) -> None:
    for place, row in enumerate(rows):
        at = offsets[row]
        while at < offsets[row + 1]:
            point, width = decode(data, at)
            if point < len(table):
                counts[place, table[point]] += width
            at += width
