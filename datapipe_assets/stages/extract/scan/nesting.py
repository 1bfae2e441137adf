"""Which open elements a tag closes, after HTML5's tree construction.

Two of its rules are left out, since they move or copy elements and change no text: stray content of a table stays
where it stands, and formatting that was left open is not carried into the next block.
"""

import numpy as np

from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import as_int, small_helper

NONE = 0
"""The root is never closed, so its number stands for no element."""
_IGNORE = -1
_ENDS_ITS_LIKE = tags.HEADING | tags.RUBY_TEXT


@small_helper
def closed_by_start(nodes: np.ndarray, current: int, open_counts: np.ndarray, tag: int, in_foreign: bool) -> int:
    """The outermost element that a start tag closes; or a negative number, if the tag is to be ignored."""
    traits = tags.TRAITS[tag]
    if traits & tags.TABLE_PART:
        holders = tags.IN_TABLE
        if traits & (tags.CELL | tags.ROW):
            holders |= tags.ROW_GROUP | tags.ROW if traits & tags.CELL else tags.ROW_GROUP
        inner = NONE
        while current and not tags.TRAITS[nodes[current].tag] & holders:
            inner, current = current, as_int(nodes[current].parent)
        return inner if current else _IGNORE
    if tag == tags.FORM and open_counts[tags.FORM]:
        return _IGNORE

    wanted = barriers = 0
    if traits & (tags.ITEM | tags.DEFINITION):
        wanted, barriers = traits & (tags.ITEM | tags.DEFINITION), tags.ENDS_ITEM_SEARCH
    elif tag == tags.TABLE:
        wanted, barriers = tags.IN_TABLE, tags.SCOPE
    elif tag == tags.BUTTON and open_counts[tags.BUTTON]:
        wanted, barriers = tags.IS_BUTTON, tags.SCOPE
    closed = _nearest(nodes, current, wanted, barriers) if wanted else NONE
    if not closed and traits & tags.ENDS_PARAGRAPH and open_counts[tags.P]:
        closed = _nearest(nodes, current, tags.PARAGRAPH, tags.SCOPE | tags.IS_BUTTON)
    left_open = as_int(nodes[closed].parent) if closed else current
    if tags.TRAITS[nodes[left_open].tag] & (tags.RUBY_TEXT if tag == tags.RB else traits & _ENDS_ITS_LIKE):
        closed = left_open
    # A drawing, formula or menu that is never closed must not swallow the page.
    if not closed and traits & tags.BLOCK and open_counts[tags.SELECT]:
        closed = _nearest(nodes, current, tags.UNSHOWN, tags.SPECIAL)
    if not closed and traits & tags.ENDS_FOREIGN and in_foreign:
        closed = _nearest(nodes, current, tags.FOREIGN, tags.SPECIAL)
    return closed


@small_helper
def closed_by_end(nodes: np.ndarray, current: int, tag: int, name: int) -> int:
    """The element that an end tag closes, with all that is open inside it."""
    traits = tags.TRAITS[tag]
    if traits & (tags.TABLE_PART | tags.IN_TABLE):
        barriers = tags.IN_TABLE
    elif traits & tags.UNSHOWN:
        barriers = 0
    elif traits & (tags.SPECIAL | tags.FORMATTING):
        barriers = tags.SCOPE | (tags.LIST if tag == tags.LI else tags.IS_BUTTON if tag == tags.P else 0)
    else:
        barriers = tags.SPECIAL
    passed = 0
    while current:
        node = nodes[current]
        own = tags.TRAITS[node.tag]
        if (node.name == name or own & traits & tags.HEADING) and not node.flags & flags.ENDED:
            break
        if own & barriers:
            return NONE
        current, passed = as_int(node.parent), passed | own
    if current and ((traits & tags.FORMATTING and passed & tags.SPECIAL) or (tag == tags.FORM and passed & tags.BLOCK)):
        nodes[current].flags |= flags.ENDED
        return NONE
    return current


@small_helper
def _nearest(nodes: np.ndarray, current: int, wanted: int, barriers: int) -> int:
    while current:
        traits = tags.TRAITS[nodes[current].tag]
        if traits & wanted:
            return current
        if traits & barriers:
            break
        current = as_int(nodes[current].parent)
    return NONE
