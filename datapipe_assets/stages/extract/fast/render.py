"""Writes the chosen blocks out: a line each, with list items marked and a table row's cells joined by bars."""

import numpy as np

from datapipe_assets.stages.extract.fast import attributes, tags
from datapipe_assets.stages.extract.fast.cursor import DIGIT_ZERO, NEWLINE, SPACE, helper, kernel, literal, put
from datapipe_assets.stages.extract.fast.layout import Layout

_BAR, _BULLET, _DOT, _INDENT = map(literal, ["| ", "- ", ". ", "  "])
_MAX_INDENTS = 6
_MAX_EMPTY_CELLS = 12
_MAX_PREFIX = 64
# Tables and lists also lay out whole pages and forum threads. Real cells and items are short.
_MAX_CELL_BYTES = 600
_MAX_ITEM_BLOCKS = 4


def render(page: Layout, keep: np.ndarray) -> str:
    out = np.empty(len(page.text) + _MAX_PREFIX * len(page.blocks), np.uint8)
    return out[: _render(page.elements, page.blocks, page.text, keep, out)].tobytes().decode()


@kernel
def _render(elements: np.ndarray, blocks: np.ndarray, text: np.ndarray, keep: np.ndarray, out: np.ndarray) -> int:
    size = number = 0
    while number < len(blocks):
        element = elements[blocks[number].element]
        row = elements[elements[element.cell].parent]
        is_row = element.cell > 0 and row.first_block == number and _is_data_row(elements, blocks, row)
        end = row.end_block if is_row else number + 1
        kept = column = 0
        for part in range(number, end):  # A row stays whole or goes whole.
            kept += (blocks[part].end - blocks[part].start) * (2 if keep[part] else -1)
        if kept > 0:
            size = size if is_row else _put_marker(elements, blocks, number, out, size)
            for part in range(number, end):
                if is_row:
                    cell = elements[elements[blocks[part].element].cell].number - 1
                    for _ in range(min(cell - column, _MAX_EMPTY_CELLS)):
                        size = put(out, size, _BAR)
                    column = cell
                start, size = size, put(out, size, text[blocks[part].start : blocks[part].end]) + 1
                out[size - 1] = NEWLINE
                for at in range(start, size if is_row else start):
                    out[at] = SPACE if out[at] == NEWLINE else out[at]
            out[size - 1] = NEWLINE
        number = end
    return max(size - 1, 0)


@helper
def _is_data_row(elements: np.ndarray, blocks: np.ndarray, row: np.void) -> bool:
    if row["children"] < 2 or row["end_block"] - row["first_block"] > 2 * row["children"]:
        return False
    first_cell = elements[elements[blocks[row["first_block"]].element].cell]
    for number in range(row["first_block"], row["end_block"]):
        block = blocks[number]
        element = elements[block.element]
        is_listing = element.flags & attributes.PREFORMATTED
        if (
            is_listing
            or block.end - block.start > _MAX_CELL_BYTES
            or elements[element.cell].parent != first_cell.parent
        ):
            return False
    return True


@helper
def _put_marker(elements: np.ndarray, blocks: np.ndarray, number: int, out: np.ndarray, size: int) -> int:
    element = elements[blocks[number].element]
    item = elements[element.item]
    if item.first_block != number or element.flags & attributes.PREFORMATTED:
        return size
    if not _is_real_item(elements, blocks, element.item):
        return size
    around = elements[item.parent]
    outer = around.item
    for _ in range(_MAX_INDENTS):
        if _is_real_item(elements, blocks, outer):
            size = put(out, size, _INDENT)
        outer = elements[elements[outer].parent].item
    if around.tag != tags.OL or around.flags & attributes.RENUMBERED:
        return put(out, size, _BULLET)
    unit = 1
    while unit * 10 <= item.number:
        unit *= 10
    while unit:
        out[size] = DIGIT_ZERO + item.number // unit % 10
        size, unit = size + 1, unit // 10
    return put(out, size, _DOT)


@helper
def _is_real_item(elements: np.ndarray, blocks: np.ndarray, item: int) -> bool:
    first, end = elements[item].first_block, elements[item].end_block
    return item > 0 and (end - first <= _MAX_ITEM_BLOCKS or elements[blocks[first + 1].element].item != item)
