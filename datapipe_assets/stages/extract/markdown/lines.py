"""Joins blocks into one text, and begins each line with the marks of the heading, items and quotes that it is in."""

import numpy as np

from datapipe_assets.stages.extract.cursor import DASH, DIGIT_ZERO, GT, HASH_SIGN
from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.layout.layout import SIZE, Layout
from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.text.kernels import NEWLINE, SPACE, as_int, find, kernel, put, small_helper

_MAX_NESTING = 6
_MAX_PREFIX = 18 * _MAX_NESTING + 8  # For each frame an indent, a number and its dot; then a heading's marks.
_MAX_ITEM_BLOCKS, _MIN_OPENING_WORDS = 4, 5
_UNOPENED, _OPENED, _AT_MARGIN = range(3)
"""The states of a list item. Once a block has had to start at the margin, indented text would read as code."""
_DOT = ord(".")
_ENDS_A_STRETCH = f"\n{chr(marks.APART)}"


def join_blocks(
    page: Layout, keep: np.ndarray, text: np.ndarray, starts: np.ndarray, ends: np.ndarray, numbers: np.ndarray
) -> str:
    """Each block lies in `text` from its start to its end. `numbers` has the number of each list item, by element."""
    lines = np.count_nonzero(text < SPACE) + 2 * (np.count_nonzero(text == marks.APART) + len(keep))
    out = np.empty(len(text) + _MAX_PREFIX * lines, np.uint8)
    scratch = np.zeros(len(numbers), np.uint8), np.zeros((2, _MAX_NESTING + 1), np.int64)
    size = _join(page.elements, page.blocks, page.counts, keep, text, starts, ends, numbers, *scratch, out)
    return str(out[:size].data, errors="ignore")


@kernel
def _join(
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    keep: np.ndarray,
    text: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    states: np.ndarray,
    chains: np.ndarray,
    out: np.ndarray,
) -> int:
    # The frames around this block and around the last one written, outermost first, and ended by a 0.
    frames, last_frames, size = chains[0], chains[1], 0
    for number in range(len(blocks)):
        if not keep[number]:
            continue
        block, at, stop = blocks[number], as_int(starts[number]), as_int(ends[number])
        depth = _find_frames(elements, blocks, counts, as_int(block.frame), frames)
        is_apart, is_new = False, True
        while at < stop:
            end = find(text, at, stop, _ENDS_A_STRETCH)
            at_margin = is_apart or block.level > 0
            if end > at or not (is_new or depth) or (is_apart and not is_new):
                shared = marked = 0
                while not at_margin and frames[shared] and frames[shared] == last_frames[shared]:
                    shared += 1
                is_gap = is_new and size > 0 and (at_margin or not _is_next_line(elements, last_frames, frames, shared))
                for line in range(is_gap + 1):
                    out[size] = NEWLINE
                    size += size > 0
                    marked = shared if line < is_gap else 0 if at_margin else depth
                    size = _put_prefix(elements, frames, marked, numbers, states, out, size)
                    size -= line < is_gap and out[size - 1] == SPACE
                for _ in range(block.level):
                    out[size], out[size + 1] = HASH_SIGN, SPACE
                    size += 1
                size, is_new = put(out, size + (block.level > 0), text[at:end]), False
                for level in range(depth + 1):
                    last_frames[level] = 0 if at_margin else frames[level]
                    if at_margin and states[frames[level]] == _OPENED:
                        states[frames[level]] = _AT_MARGIN
            if end < stop and text[end] == marks.APART:
                is_apart, is_new = not is_apart, True
            at = end + 1
    return size


@small_helper
def _find_frames(elements: np.ndarray, blocks: np.ndarray, counts: np.ndarray, frame: int, frames: np.ndarray) -> int:
    """Of very many, the innermost. Returns their number."""
    depth = 0
    for _ in range(2 * _MAX_NESTING):
        if not frame or depth == _MAX_NESTING:
            break
        if elements[frame].tag != tags.LI or _is_real_item(elements, blocks, counts, frame):
            for level in range(depth, 0, -1):
                frames[level] = frames[level - 1]
            frames[0] = frame
            depth += 1
        frame = as_int(elements[elements[frame].parent].frame)
    frames[depth] = 0
    return depth


@small_helper
def _is_real_item(elements: np.ndarray, blocks: np.ndarray, counts: np.ndarray, item: int) -> bool:
    """Lists also lay out forum threads and teasers. A real item is short, or starts with its own text."""
    first = elements[item].first_block
    if elements[item].end_block - first <= _MAX_ITEM_BLOCKS or blocks[first + 1].frame != item:
        return True
    holder = blocks[first].element
    for _ in range(_MAX_NESTING):
        if not tags.TRAITS[elements[holder].tag] & tags.BLOCK:
            holder = elements[holder].parent
    is_paragraph = elements[holder].tag == tags.P or counts[first, SIZE] >= _MIN_OPENING_WORDS
    return holder == item or (elements[holder].parent == item and is_paragraph)


@small_helper
def _is_next_line(elements: np.ndarray, before: np.ndarray, after: np.ndarray, shared: int) -> bool:
    """No blank line parts the lines of one list, or a term from its definition."""
    for level in range(shared):
        if elements[after[level]].tag == tags.LI:
            return True
    one, other = elements[before[shared]], elements[after[shared]]
    if one.tag == tags.LI and other.tag == tags.LI:
        return _outermost_list(elements, one)[0] == _outermost_list(elements, other)[0]
    return one.tag == tags.DT and tags.TRAITS[other.tag] & tags.DEFINITION > 0


@small_helper
def _outermost_list(elements: np.ndarray, item: np.void) -> tuple[int, int]:
    """Pages often nest a list right inside another, with no item between. Also gives the indentation for that."""
    holder, indent = as_int(item["parent"]), 0
    while tags.TRAITS[elements[elements[holder].parent].tag] & tags.LIST and indent < _MAX_NESTING:
        holder = as_int(elements[holder].parent)
        indent += 2 + (elements[holder].tag == tags.OL)
    return holder, indent


@small_helper
def _put_prefix(
    elements: np.ndarray,
    frames: np.ndarray,
    depth: int,
    numbers: np.ndarray,
    states: np.ndarray,
    out: np.ndarray,
    size: int,
) -> int:
    for level in range(depth):
        frame = frames[level]
        element = elements[frame]
        is_numbered = elements[element.parent].tag == tags.OL
        if element.tag == tags.BLOCKQUOTE:
            out[size], out[size + 1] = GT, SPACE
            size += 2
        if element.tag != tags.LI:
            continue
        if states[frame] == _UNOPENED and not is_numbered and elements[frames[level + 1]].tag == tags.LI:
            states[frame] = _AT_MARGIN  # It only wraps another list.
        if states[frame] == _AT_MARGIN:
            continue
        number, digits = as_int(numbers[frame]), 0
        while is_numbered and (not digits or number >= 10**digits):
            digits += 1
        start, size = size, size + _outermost_list(elements, element)[1] + digits + 2
        for at in range(start, size):
            out[at] = SPACE
        if states[frame] == _UNOPENED:
            states[frame], out[size - 2] = _OPENED, _DOT if is_numbered else DASH
            for place in range(digits):
                out[size - 3 - place], number = DIGIT_ZERO + number % 10, number // 10
    return size
