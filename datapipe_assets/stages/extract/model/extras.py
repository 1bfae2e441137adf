"""Drops prose that the network mistakes for main text: comments and teasers under a brief, and a page's second copy."""

import numpy as np

from datapipe_assets.stages.extract.cursor import name_table
from datapipe_assets.stages.extract.layout.layout import LINKED, LINKED_IN_PAGE, PROSE, SIZE, Layout
from datapipe_assets.stages.extract.layout.styles import is_named
from datapipe_assets.stages.extract.model.features import OWN, Features
from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.text.kernels import as_int, kernel, small_helper

_SURELY_A_STORY = 1.0  # In log-odds.
_OPENING_WORDS = 40
_COMMENT_WORDS = name_table(dict.fromkeys(["comment", "comments", "commentlist", "pinglun"], 1))
_COMMENT_BAR = 0.9  # What the network is surer of stays, since the body of an opinion piece may be named `comment`.
_MIN_TEASERS, _MAX_TEASER_BLOCKS, _MIN_HEADLINE_WORDS, _HEADLINE_LINKED_SHARE = 3, 8, 4, 0.9


def drop_extras(page: Layout, features: Features, chances: np.ndarray, keep: np.ndarray) -> None:
    html, rows = np.frombuffer(page.tree.html, np.uint8), features.own.view(OWN)[:, 0]
    _drop_after_article(html, page.tree.nodes, page.elements, page.blocks, page.counts, rows[0], chances, keep)
    _drop_copy_without_scripts(page, keep)


def _drop_copy_without_scripts(page: Layout, keep: np.ndarray) -> None:
    """A page saved from a browser holds what its scripts drew, and the same text again in `noscript`."""
    in_noscript = page.elements["inside"][page.blocks["element"]] & tags.WITHOUT_SCRIPTS > 0
    if in_noscript.any():
        hashes, sizes = page.blocks["hash"], page.counts[:, SIZE] * (keep & in_noscript)
        if 2 * sizes[np.isin(hashes, hashes[keep & ~in_noscript])].sum() > sizes.sum():
            keep[in_noscript] = False


@kernel
def _drop_after_article(
    html: np.ndarray,
    nodes: np.ndarray,
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    first_row: np.void,
    chances: np.ndarray,
    keep: np.ndarray,
) -> None:
    if first_row["story"] <= _SURELY_A_STORY or first_row["forum"] >= 0 or not first_row["has_title"]:
        return
    end = _end_of_article(elements, blocks, counts, keep, -as_int(first_row["since_title"]))
    last_kept, teasers = 0, 0
    for number in range(end, len(blocks)):
        last_kept = number if keep[number] else last_kept
        teasers += _teaser_under(elements, blocks, counts, number, end) > 0
    if not last_kept:
        return

    for number in range(end, last_kept + 1):
        teaser = _teaser_under(elements, blocks, counts, number, end)
        if teaser and teasers >= _MIN_TEASERS:
            for inner in range(elements[teaser].first_block, elements[teaser].end_block):
                keep[inner] = False
    for number in range(len(elements)):
        element = elements[number]
        if element.first_block >= end and is_named(html, nodes[element.node], _COMMENT_WORDS):
            for inner in range(max(element.first_block, end), element.end_block):
                keep[inner] &= chances[inner] > _COMMENT_BAR
            end = as_int(element.end_block)


@small_helper
def _end_of_article(elements: np.ndarray, blocks: np.ndarray, counts: np.ndarray, keep: np.ndarray, title: int) -> int:
    """The block after the smallest element that holds the title and the opening of the kept prose."""
    words, number = 0.0, title
    while number < len(blocks) and words < _OPENING_WORDS:
        words, number = words + counts[number, PROSE] * keep[number], number + 1
    return as_int(elements[_reaching(elements, as_int(blocks[title].element), number)].end_block)


@small_helper
def _teaser_under(elements: np.ndarray, blocks: np.ndarray, counts: np.ndarray, number: int, after: int) -> int:
    """The element that has this block as a headline linked to another page, and at most one paragraph; or 0."""
    own = counts[number]
    is_link = own[LINKED] > _HEADLINE_LINKED_SHARE * own[SIZE] and not own[LINKED_IN_PAGE]
    if blocks[number].level < 2 or not is_link or own[SIZE] < _MIN_HEADLINE_WORDS:
        return 0
    holder = _reaching(elements, as_int(blocks[number].element), number + 2)
    first, end, paragraphs = elements[holder].first_block, elements[holder].end_block, 0
    if first < after or end - first > _MAX_TEASER_BLOCKS:
        return 0
    for inner in range(first, end):
        paragraphs += counts[inner, PROSE] > 0
    return holder if paragraphs <= 1 else 0


@small_helper
def _reaching(elements: np.ndarray, number: int, end_block: int) -> int:
    """The element, or the nearest around it, whose blocks reach that far."""
    while number and elements[number].end_block < end_block:
        number = as_int(elements[number].parent)
    return number
