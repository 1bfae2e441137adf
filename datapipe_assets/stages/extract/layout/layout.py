"""A page as the model and the Markdown writer see it: its shown elements, and the blocks of text that lie in them."""

from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract.cursor import record
from datapipe_assets.stages.extract.scan.nodes import Tree

_FIELDS = (
    "tag node until parent depth first_block end_block first_word end_word number children "
    "item cell table frame level mark start follows_prose"
)
ELEMENT = np.dtype(
    [("flags", np.int64), ("inside", np.int64)] + [(name, np.int32) for name in _FIELDS.split()], align=True
)
"""In document order. `node` and `until` are its range of nodes, and `inside` joins its traits and its ancestors'.

`number` counts list items and cells among their siblings. `item`, `cell` and `table` are the nearest such elements,
itself included, or 0; `frame` is the nearest item, term, definition or quote; `level` is the nearest heading's.
`mark` is the mark that its text stands between, and `start` is where that text starts. `follows_prose` says that
it, or an element around it, has had a paragraph of some length as a child."""

PROSE_BLOCK, CODE_BLOCK, FORMULA_BLOCK = range(3)


class Block(NamedTuple):
    """A paragraph, heading, item, cell, listing or formula."""

    element: int
    """The deepest that holds all of it."""
    start: int
    end: int
    kind: int
    level: int
    frame: int
    table: int
    """0, unless it is in a table of data."""
    is_marked: int
    needs_care: int
    """Its text cannot be copied into Markdown as it stands."""
    first_word: int
    end_word: int
    hash: int
    last_kind: int


BLOCK = record(" ".join(Block._fields))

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
    UNSPACED,
    COUNTS,
) = range(19)


class Layout(NamedTuple):
    tree: Tree
    elements: np.ndarray
    blocks: np.ndarray
    counts: np.ndarray
    """A row for each block. Tags, images and inputs between two blocks count for the second."""
    text: np.ndarray
    element_words: np.ndarray
    """Hashed: the tag, and the words of the class and id, of each element that holds a block."""
    block_words: np.ndarray
    """Hashed: each block's first words."""
