"""Tables whose cells are parted by bars, by tabs, or by spaces that line up."""

import numpy as np

from datapipe_assets.text.kernels import SPACE, find, has, helper, is_any, point_at, small_helper
from datapipe_assets.text.markup.line import (
    BLANK,
    CODE,
    FORMULA,
    HAS_BAR,
    HAS_GAP,
    TABLE_ROW,
    body_of,
    kind_at,
    set_kind,
    text_of,
)

_MAX_ALIGNED_BYTES = 400


@helper
def mark_tables(data: np.ndarray, lines: np.ndarray) -> None:
    for number in range(1, len(lines)):
        line = lines[number]
        if not _is_open(lines, number) or not _is_open(lines, number - 1):
            continue
        if _are_rows(data, lines[number - 1], line):
            set_kind(lines, number - 1, number + 1, TABLE_ROW)
        elif _is_open(lines, number - 2) and _are_three_rows(data, lines[number - 2], lines[number - 1], line):
            set_kind(lines, number - 2, number + 1, TABLE_ROW)


@small_helper
def _is_open(lines: np.ndarray, number: int) -> bool:
    return kind_at(lines, number) not in (BLANK, CODE, FORMULA)


@small_helper
def _is_framed(text: np.ndarray) -> bool:
    return has(text, 0, "+--") or has(text, 0, "+==") or is_any(point_at(text, 0)[0], "|│┌├└┃┏┣┗║╔╠╚")


@small_helper
def _are_rows(data: np.ndarray, above: np.void, below: np.void) -> bool:
    if _is_framed(text_of(data, below)) and _is_framed(text_of(data, above)):
        return True
    if (above["marks"] | below["marks"]) & HAS_BAR and _is_table_ruler(data, above) + _is_table_ruler(data, below) == 1:
        return True
    if above["marks"] & below["marks"] & HAS_BAR and above["kind"] == TABLE_ROW:
        return True
    return above["marks"] & below["marks"] & HAS_GAP != 0 and _are_aligned(data, above, below)


@small_helper
def _are_three_rows(data: np.ndarray, above: np.void, between: np.void, below: np.void) -> bool:
    """Menus have bars too, but seldom as many in three lines. An aligned row may have no gap, if its cells are full."""
    if above["marks"] & between["marks"] & below["marks"] & HAS_BAR:
        return 0 < _count_bars(data, above) == _count_bars(data, between) == _count_bars(data, below)
    fits = between["length"] <= max(above["length"], below["length"]) + 8
    return fits and above["marks"] & below["marks"] & HAS_GAP != 0 and _are_aligned(data, above, below)


@helper
def _is_table_ruler(data: np.ndarray, line: np.void) -> bool:
    text = text_of(data, line)
    return line["body"] == line["length"] and max(find(text, 0, len(text), "|+"), find(text, 0, len(text), "-=")) < len(
        text
    )


@helper
def _count_bars(data: np.ndarray, line: np.void) -> int:
    """Those between cells."""
    text = text_of(data, line)
    count, at = 0, find(text, 0, len(text), "|")
    while at < len(text) - 1:
        count, at = count + has(text, at, "| "), find(text, at + 1, len(text), "|")
    return count


@helper
def _are_aligned(data: np.ndarray, above: np.void, below: np.void) -> bool:
    upper, lower = body_of(data, above), body_of(data, below)
    if find(upper, 0, len(upper), "\t") < len(upper) and find(lower, 0, len(lower), "\t") < len(lower):
        return True
    if max(above["length"], below["length"]) > _MAX_ALIGNED_BYTES:
        return False
    for wide in range(1, 3):  # Tables are padded by characters, or by the two columns that a Han character fills.
        starts_above, ends_above = _cell_edges(data, above, wide)
        starts_below, ends_below = _cell_edges(data, below, wide)
        if starts_above & starts_below or ends_above & ends_below:
            return True
    return False


@helper
def _cell_edges(data: np.ndarray, line: np.void, wide: int) -> tuple[int, int]:
    """The columns where cells after the first start and end, as bits."""
    text = data[line["start"] : line["start"] + line["length"]]
    first = line["indent"] if line["body"] == line["length"] else line["body"]
    at = column = spaces = starts = ends = last = 0
    while at < len(text):
        point, after = point_at(text, at)
        if point == SPACE:
            spaces += 1
        else:
            # Typists put two spaces after a sentence.
            if at > first and spaces >= 2 + is_any(last, ".!?"):
                ends |= (starts != 0) << (column - spaces) % 63
                starts |= 1 << column % 63
            spaces, last = 0, point
        column += wide if point >= 0x2E80 else 1
        at = after
    return starts, ends | (starts != 0) << column % 63
