"""A page as the model sees it: its shown elements, and the blocks of text that lie in them."""

from typing import NamedTuple

import numpy as np


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int32) for name in fields.split()], align=True)


ELEMENT = _record("tag flags parent depth inside first_block end_block first_word end_word number children item cell")
"""In document order. `inside` joins the traits of the element and its ancestors; `number` counts list items and
cells among their siblings; `item` and `cell` are the nearest such elements around it, or 0."""

BLOCK = _record("element start end first_word end_word hash last_kind")
"""A paragraph, heading, item, cell or listing. `element` is the deepest that holds all of it."""

(
    SIZE,  # In words, of which a character of an unspaced script is a fraction.
    LINKED,
    PROSE,
    STOPS,
    COMMAS,
    LINKS,
    IMAGES,
    TAGS,
    INPUTS,
    DIGITS,
    CAPITALS,
    SYMBOLS,
    EMPHASISED,
    LINKED_IN_PAGE,
    BREAKS,
    LIKE_TITLE,
    LIKE_DESCRIPTION,
    COUNTS,
) = range(18)


class Layout(NamedTuple):
    elements: np.ndarray
    blocks: np.ndarray
    counts: np.ndarray
    """A row for each block. Tags, images and inputs between two blocks count for the second."""
    text: np.ndarray
    element_words: np.ndarray
    """Hashed: each element's tag, and the words of its class and id."""
    block_words: np.ndarray
    """Hashed: each block's first words."""
    is_article: bool
    """Whether the page's metadata calls it one."""
