"""Chooses the blocks to keep: the likely ones, and then what would leave a hole in the main text's structure."""

import numpy as np

from datapipe_assets.stages.extract.layout import layout
from datapipe_assets.stages.extract.layout.layout import LINKED, SIZE, Layout
from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.text.kernels import kernel, small_helper

# As a share of the best chance on the page. F1 is level from 0.45 to 0.65, and the higher, the less clutter is kept.
_BAR = 0.55
_MAIN_SHARE, _MAX_LINKED_SHARE = 0.6, 0.7
_MAX_LABELS = 2
_MAX_BLOCKS_AN_ITEM = 3  # Lists with more lay out threads and teasers.
_ALL, _KEPT, _LINKED = range(3)


def choose_blocks(page: Layout, chances: np.ndarray) -> np.ndarray:
    keep = chances > _BAR * chances.max()
    _fill_holes(page.elements, page.blocks, page.counts, np.zeros((len(keep) + 1, 3)), keep)
    return keep


@kernel
def _fill_holes(
    elements: np.ndarray, blocks: np.ndarray, counts: np.ndarray, sums: np.ndarray, keep: np.ndarray
) -> None:
    """A list or table that is mostly kept is kept whole. Inside main text, so are listings, formulas and headings."""
    first_kept, last_kept = len(keep), 0
    for number in range(len(keep)):
        size = counts[number, SIZE] + 1
        sums[number + 1, _ALL] = sums[number, _ALL] + size
        sums[number + 1, _KEPT] = sums[number, _KEPT] + size * keep[number]
        sums[number + 1, _LINKED] = sums[number, _LINKED] + counts[number, LINKED]
        if keep[number]:
            first_kept, last_kept = min(first_kept, number), number

    for number in range(len(elements) - 1, 0, -1):  # Backwards, so that a heading knows the fate of what follows it.
        element = elements[number]
        first, end, traits = element.first_block, element.end_block, tags.TRAITS[element.tag]
        if not end:
            continue
        is_list = traits & tags.LIST > 0 and end - first <= _MAX_BLOCKS_AN_ITEM * element.children
        if blocks[first].element == number and blocks[first].kind != layout.PROSE_BLOCK:
            fills = _is_in_main_text(elements, element, sums)
        elif traits & tags.CAPTION:
            after_label = min(end + _has_label(elements, element), last_kept)
            fills = first_kept < first < end <= last_kept and (keep[end] or keep[after_label])
            fills = fills and _is_in_main_text(elements, element, sums)
        elif is_list or element.tag == tags.DL or blocks[first].table == number:
            size, before, after = sums[end, _ALL] - sums[first, _ALL], sums[first], sums[end]
            fills = 2 * (after[_KEPT] - before[_KEPT]) > size
            is_links = after[_LINKED] - before[_LINKED] > _MAX_LINKED_SHARE * (size - (end - first))
            if first_kept < first <= last_kept + 1 and not is_links:
                fills = fills or _is_in_main_text(elements, element, sums)
        else:
            continue
        if fills:
            for inner in range(first, end):
                keep[inner] = True


@small_helper
def _has_label(elements: np.ndarray, heading: np.void) -> bool:
    """Whether it shares a wrapper with one block after it, such as an edit link."""
    wrapper = elements[heading["parent"]]
    return wrapper.first_block == heading["first_block"] and wrapper.end_block == heading["end_block"] + 1


@small_helper
def _is_in_main_text(elements: np.ndarray, element: np.void, sums: np.ndarray) -> bool:
    """Whether the rest of its container is mostly kept. A wrapper that adds only labels is no container."""
    first, end, around = element["first_block"], element["end_block"], elements[element["parent"]]
    while around.depth and around.end_block - around.first_block <= end - first + _MAX_LABELS:
        around = elements[around.parent]
    before, after = sums[around.first_block], sums[around.end_block]
    kept = after[_KEPT] - before[_KEPT] - (sums[end, _KEPT] - sums[first, _KEPT])
    return kept > _MAIN_SHARE * (after[_ALL] - before[_ALL] - (sums[end, _ALL] - sums[first, _ALL]))
