"""How a text's prose falls into lines: an article has a run of paragraphs, and a listing has many scraps."""

from typing import NamedTuple

import numpy as np
from numba import njit

from datapipe_assets.text.kernels import as_int, find, is_alphanumeric, is_any, kernel, point_at, point_before
from datapipe_assets.text.utf8 import Utf8

LAYOUT_SIGNALS = (
    *("size", "lines", "longest_line", "paragraphs", "paragraph_size", "paragraph_share", "paragraph_spread"),
    *("runs", "longest_run", "longest_run_share", "share_before_paragraphs", "share_after_paragraphs"),
    *("short_line_size_share", "open_lines", "open_line_share", "repeated_starts", "numbered_lines"),
)
_PARAGRAPH_BYTES, _SHORT_BYTES, _START_BYTES = 100, 40, 6
_STOP, _TRAILS_OFF, _LETTER, _DIGIT = 1, 2, 3, 4


class ProseLines(NamedTuple):
    """The lines of text `i` that are not blank are items `offsets[i]:offsets[i + 1]` of the other arrays."""

    lengths: np.ndarray
    """In bytes."""
    endings: np.ndarray
    """A sentence's end, an ellipsis, a letter or a digit; else the last mark's code point."""
    starts: np.ndarray
    """A hash of the first few bytes, in one byte."""
    offsets: np.ndarray


def read_lines(prose: Utf8) -> ProseLines:
    room = len(prose.data) // 2 + len(prose.offsets)  # Untouched memory costs nothing.
    (lengths, endings, starts), offsets = np.empty((3, room), np.int32), np.zeros_like(prose.offsets)
    _read_lines(prose.data, prose.offsets, lengths, endings, starts, offsets)
    return ProseLines(lengths[: offsets[-1]], endings[: offsets[-1]], starts[: offsets[-1]], offsets)


def layout_signals(lines: ProseLines) -> np.ndarray:
    """A column for each of LAYOUT_SIGNALS. Sizes are in kB, and lines in tens.

    A paragraph is a long line that ends a sentence, an open line is a long one that does not, and a run is
    paragraphs that follow each other.
    """
    return _layout_signals(*lines)


@kernel
def _read_lines(
    data: np.ndarray,
    text_offsets: np.ndarray,
    lengths: np.ndarray,
    endings: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
) -> None:
    count = 0
    for text in range(len(offsets) - 1):
        own, at = data[text_offsets[text] : text_offsets[text + 1]], 0
        while at < len(own):
            end = find(own, at, len(own), "\n")
            if end > at:
                start = 0
                for byte in own[at : min(at + _START_BYTES, end)]:
                    start = (start * 167 + as_int(byte)) % 251
                lengths[count], endings[count], starts[count] = end - at, _ending(own[at:end]), start
                count += 1
            at = end + 1
        offsets[text + 1] = count


@kernel
def _ending(line: np.ndarray) -> int:
    end = len(line) - 1
    while line[end] >> 6 == 2:
        end -= 1
    last = point_at(line, end)[0]
    before = point_before(line, end) if end else 0
    if last == ord("…") or (is_any(last, ".])") and is_any(before, ".…") and (last != ord(")") or before != ord("."))):
        return _TRAILS_OFF
    if _is_stop(last) or (is_any(last, '"”’)»」') and _is_stop(before)):
        return _STOP
    if ord("0") <= last <= ord("9"):
        return _DIGIT
    is_mark = last < 0xC0 or 0x2000 <= last < 0x3040 or 0xFF00 <= last < 0xFF66
    return last if is_mark and not is_alphanumeric(last) else _LETTER


@kernel
def _is_stop(point: int) -> bool:
    return is_any(point, ".!?。！？।۔؟։።။។།")


@njit(cache=True)
def _layout_signals(lengths: np.ndarray, endings: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    signals, seen = np.empty((len(offsets) - 1, len(LAYOUT_SIGNALS))), np.zeros(256, np.int32)
    for text in range(len(signals)):
        size = longest_line = short_size = open_lines = open_size = numbered = commonest_start = 0
        paragraphs = paragraph_size = squares = runs = run = longest_run = before = after = 0
        seen[:] = 0
        for line in range(offsets[text], offsets[text + 1]):
            length = as_int(lengths[line])
            size, longest_line = size + length, max(longest_line, length)
            seen[starts[line]] += 1
            commonest_start = max(commonest_start, seen[starts[line]])
            if length >= _PARAGRAPH_BYTES and endings[line] == _STOP:
                paragraphs, paragraph_size, squares = paragraphs + 1, paragraph_size + length, squares + length**2
                runs, run, after = runs + (run == 0), run + length, 0
                longest_run = max(longest_run, run)
                continue
            run, before, after = 0, before + length * (paragraphs == 0), after + length
            short_size += length * (length < _SHORT_BYTES)
            if length >= _PARAGRAPH_BYTES:
                open_lines, open_size = open_lines + 1, open_size + length
            else:
                numbered += endings[line] == _DIGIT
        whole, spread = size + 1, np.sqrt(max(paragraphs * (squares / max(paragraph_size, 1) ** 2) - 1, 0))
        signals[text] = (
            *(size / 1e3, (offsets[text + 1] - offsets[text]) / 10, longest_line / 1e3),
            *(paragraphs / 10, paragraph_size / 1e3, paragraph_size / whole, spread),
            *(runs / 10, longest_run / 1e3, longest_run / whole, before / whole, after / whole),
            *(short_size / whole, open_lines / 10, open_size / whole, commonest_start / 10, numbered / 10),
        )
    return signals
