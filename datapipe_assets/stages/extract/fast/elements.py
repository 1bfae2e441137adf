"""Reads the tags of a serialised tree into the layout's elements."""

import numpy as np

from datapipe_assets.stages.extract.fast import attributes, tags
from datapipe_assets.stages.extract.fast.cursor import GT, LT, SLASH, SPACE, find, helper, look_up, peek, read_name
from datapipe_assets.stages.extract.fast.slim_writer import ZERO

_BEFORE_CODE = len(' a="')


@helper
def read_tag(tree: np.ndarray, at: int) -> tuple[int, int, int]:
    """The tag's number, where its attribute's value starts (or 0), and where the tag ends."""
    name, at = read_name(tree, at + 1 + (peek(tree, at + 1) == SLASH))
    code = at + _BEFORE_CODE if peek(tree, at) == SPACE else 0
    while peek(tree, at) != GT and at < len(tree):
        at += 1
    return look_up(tags.NUMBERS, name), code, at + 1


@helper
def skip_element(tree: np.ndarray, at: int) -> tuple[int, int, int]:
    """Where the element that is open at `at` ends, the bytes of its text outside links, and its paragraphs."""
    depth, size, paragraphs, in_link = 1, 0, 0, False
    while depth and at < len(tree):
        start = find(tree, LT, at)
        size += 0 if in_link else start - at
        closing = peek(tree, start + 1) == SLASH
        tag, _, at = read_tag(tree, start)
        depth += -1 if closing else 0 if tags.TRAITS[tag] & tags.VOID else 1
        paragraphs += tag == (tags.P if closing else tags.BR)
        in_link = not closing if tags.TRAITS[tag] & tags.LINK else in_link
    return at, size, paragraphs


@helper
def open_element(
    elements: np.ndarray, number: int, parent_number: int, tag: int, flags: int, code: np.ndarray, words: np.ndarray
) -> None:
    element, parent, traits = elements[number], elements[parent_number], tags.TRAITS[tag]
    if not number:  # The body is its own parent.
        element.depth = element.inside = element.flags = element.item = element.cell = element.end_word = 0
    element.tag, element.parent, element.depth = tag, parent_number, parent.depth + 1
    element.inside = parent.inside | traits
    element.flags = flags | parent.flags & (attributes.PREFORMATTED | attributes.IN_PAGE)
    element.item = number if tag == tags.LI else parent.item
    element.cell = number if traits & tags.CELL else parent.cell
    element.children = element.first_block = element.end_block = 0
    parent.children += bool(tag == tags.LI or traits & tags.CELL)
    element.number = parent.children
    size = element.first_word = elements[max(number - 1, 0)].end_word
    words[size] = tag
    for at in range(0, len(code) - 2, 3):
        size += 1
        words[size] = (code[at] - ZERO) << 12 | (code[at + 1] - ZERO) << 6 | code[at + 2] - ZERO
    element.end_word = size + 1


@helper
def find_spans(elements: np.ndarray, blocks: np.ndarray) -> None:
    """Gives each element the range of blocks that lie wholly inside it."""
    for number in range(len(blocks)):
        _widen(elements[blocks[number].element], number, number + 1)
    for number in range(len(elements) - 1, 0, -1):
        element = elements[number]
        if element.end_block:
            _widen(elements[element.parent], element.first_block, element.end_block)


@helper
def _widen(element: np.void, first: int, end: int) -> None:
    element["first_block"] = min(element["first_block"], first) if element["end_block"] else first
    element["end_block"] = max(element["end_block"], end)
