"""What the first forest knows of a block: its own make-up, its neighbours', its containers' and the page's."""

from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.extractor_model import FEATURES
from datapipe_assets.stages.extract.cursor import extend_hash, helper, kernel
from datapipe_assets.stages.extract.layout import layout
from datapipe_assets.stages.extract.layout.characters import ELLIPSIS
from datapipe_assets.stages.extract.layout.layout import LINKED, PROSE, SIZE, Layout
from datapipe_assets.stages.extract.scan import flags, tags

PURITY, CONTAINER, PATH, WORDING = range(4)
"""The linear models. From an element's words: how much of its text is main text, and whether it is the main text's
container. From the words of all the elements around a block, or from its own first words: whether it is main text."""

NOTE = np.dtype(
    [(name, np.float64) for name in ("purity", "container", "path", "worst", "best", "own_prose")]
    + [(name, np.int64) for name in ("outer", "style", "shape")]
)
"""About an element. `outer` is the nearest ancestor that holds more blocks; wrappers that hold no more lend it their
`purity` and `container` scores. `worst` and `best` are those scores' extremes over all ancestors. Elements with the
same tags above them share a `shape`, and a `style` if their own and their parent's first class words agree too."""

GROUPS = 1 << 10
_MAX_STEPS = 32
_SUMMED = layout.INPUTS + 1
_WORDING = _SUMMED


class Features(NamedTuple):
    rows: np.ndarray
    """A row for each block. Its first FIRST_FEATURES columns are filled."""
    notes: np.ndarray


FIRST_FEATURES = 142


def describe(page: Layout, word_weights: np.ndarray) -> Features:
    count = len(page.blocks)
    rows, notes = np.empty((count, FEATURES), np.float32), np.zeros(len(page.elements), NOTE)
    wording, sums, groups = np.zeros(count + 2), np.zeros((count + 1, _SUMMED + 1)), np.zeros((GROUPS, 4))
    _score_words(page.elements, page.element_words, page.blocks, page.block_words, word_weights, notes, wording)
    _describe(
        page.elements, page.blocks, page.counts, page.tree.facts["is_article"] > 0, notes, wording, sums, groups, rows
    )
    return Features(rows, notes)


@kernel
def _score_words(
    elements: np.ndarray,
    element_words: np.ndarray,
    blocks: np.ndarray,
    block_words: np.ndarray,
    weights: np.ndarray,
    notes: np.ndarray,
    wording: np.ndarray,
) -> None:
    for number in range(len(blocks)):
        for at in range(blocks[number].first_word, blocks[number].end_word):
            wording[number + 1] += weights[block_words[at], WORDING]
    for number in range(len(elements)):
        element = elements[number]
        if not element.end_block:
            continue
        note, above, parent = notes[number], notes[element.parent], elements[element.parent]
        purity, container, path = 0.0, 0.0, above.path
        for at in range(element.first_word, element.end_word):
            word = element_words[at]
            purity += weights[word, PURITY]
            container += weights[word, CONTAINER]
            path += weights[word, PATH]
        is_wrapped = parent.end_block - parent.first_block == element.end_block - element.first_block
        note.outer = above.outer if is_wrapped else element.parent
        note.purity = min(purity, above.purity) if is_wrapped and number else purity
        note.container = max(container, above.container) if is_wrapped and number else container
        note.worst = min(purity, above.worst) if element.parent else purity
        note.best = max(container, above.best) if number else container
        note.path = path
        note.shape = extend_hash(above.shape, element.tag << 6)
        own, parents = (
            min(element.first_word + 1, element.end_word - 1),
            min(parent.first_word + 1, parent.end_word - 1),
        )
        note.style = (note.shape + 31 * element_words[own] + element_words[parents]) % (GROUPS - 3)


@kernel
def _describe(
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    is_article: bool,
    notes: np.ndarray,
    wording: np.ndarray,
    sums: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
) -> None:
    total, richest, title, best_likeness = len(blocks), 0, 0, 0.0
    for number in range(total):
        block, own = blocks[number], counts[number]
        for column in range(_SUMMED):
            sums[number + 1, column] = sums[number, column] + own[column]
        sums[number + 1, _WORDING] = sums[number, _WORDING] + wording[number + 1]
        style = notes[block.element].style
        groups[style, 0] += 1
        groups[style, 1] += own[PROSE]
        groups[block.hash % GROUPS, 2] += 1
        holder = container_of(elements, notes, block.element)
        notes[holder].own_prose += own[PROSE]
        richest = holder if notes[holder].own_prose > notes[richest].own_prose else richest
        likeness = own[layout.LIKE_TITLE] / (4 + block.end_word - block.first_word)
        likeness = (likeness + 0.2) * 2 if elements[block.element].inside & tags.TOP_HEADING else likeness
        if likeness > best_likeness:
            title, best_likeness = number, likeness

    prose, heading = sums[total, PROSE] + 1, -1
    for number in range(total):
        block, own, row = blocks[number], counts[number], rows[number]
        element, note, size = elements[block.element], notes[block.element], own[SIZE] + 0.01
        heading = number if element.inside & tags.HEADING else heading
        groups[block.hash % GROUPS, 3] += 1
        for column in range(layout.COUNTS):
            row[column] = own[column] / size if _IS_RATE >> column & 1 else own[column]
        for bit in range(tags.SETTINGS):
            row[layout.COUNTS + bit] = element.inside >> bit & 1
        at = layout.COUNTS + tags.SETTINGS
        at = put(row, at, element.tag, block.last_kind, (block.end - block.start) / size, size / prose, element.depth)
        at = put(
            row,
            at,
            block.kind,
            block.table > 0,
            element.flags & flags.ARIA_HIDDEN,
            element.flags & flags.FOLDED,
            block.level,
        )
        at = put(row, at, note.purity, note.path, note.worst, note.best, wording[number + 1])
        at = put(row, at, wording[number], wording[number + 2], wording[heading + 1], number - heading, is_article)
        group, twins = groups[note.style], groups[block.hash % GROUPS]
        at = put(row, at, group[0], group[1] / prose, twins[2], twins[3], number / total)
        since_title = (sums[number, PROSE] - sums[title, PROSE]) / prose
        at = put(row, at, number - title, since_title, sums[number, PROSE] / prose, prose, total)
        outside = distance_from(elements[richest], number)
        at = put(
            row, at, outside, notes[richest].own_prose / prose, element.item > 0, element.tag == tags.P, own[PROSE]
        )
        shared, steps = common_container(elements, notes, block.element, title)
        first, end = elements[shared].first_block, elements[shared].end_block
        shared_prose, is_cut_short = sums[end, PROSE] - sums[first, PROSE], block.last_kind == ELLIPSIS
        at = put(row, at, shared_prose / prose, steps, notes[shared].container, (end - first) / total, is_cut_short)
        for reach in (-1, 1, -6, 6):
            first, end = (max(number + reach, 0), number) if reach < 0 else (number + 1, min(number + 1 + reach, total))
            at = _put_span(row, at, sums, first, end, prose)
        holder = container_of(elements, notes, block.element)
        for _ in range(3):
            around, about = elements[holder], notes[holder]
            first, end = around.first_block, around.end_block
            at = _put_span(row, at, sums, first, end, prose)
            at = put(row, at, about.purity, about.container, about.own_prose / prose, end - first, number - first)
            inputs = sums[end, layout.INPUTS] - sums[first, layout.INPUTS]
            at = put(row, at, end - number, wording[first + 1], around.tag, inputs, first <= title < end)
            holder = about.outer
        assert at == FIRST_FEATURES


_IS_RATE = sum(
    1 << column
    for column in (
        LINKED,
        PROSE,
        layout.COMMAS,
        layout.DIGITS,
        layout.CAPITALS,
        layout.SYMBOLS,
        layout.EMPHASISED,
        layout.LINKED_IN_PAGE,
    )
)


@helper
def container_of(elements: np.ndarray, notes: np.ndarray, number: int) -> int:
    """The element, or the nearest around it, that holds more than one block."""
    return number if elements[number].end_block - elements[number].first_block > 1 else notes[number].outer


@helper
def common_container(elements: np.ndarray, notes: np.ndarray, number: int, block: int) -> tuple[int, int]:
    """The nearest element around this one that holds the block too, and how many containers lie between."""
    steps = 0
    while number and steps < _MAX_STEPS and distance_from(elements[number], block):
        number, steps = notes[number].outer, steps + 1
    return number, steps


@helper
def distance_from(element: np.void, block: int) -> int:
    """In blocks: negative before the element, 0 inside it."""
    return min(block - element["first_block"], 0) + max(block + 1 - element["end_block"], 0)


@helper
def _put_span(row: np.ndarray, at: int, sums: np.ndarray, first: int, end: int, page_prose: float) -> int:
    after, before, blocks = sums[end], sums[first], end - first + 0.01
    size = after[SIZE] - before[SIZE] + 0.01
    linked, prose = (after[LINKED] - before[LINKED]) / size, (after[PROSE] - before[PROSE]) / page_prose
    markup, wording = (after[layout.TAGS] - before[layout.TAGS]) / size, (after[_WORDING] - before[_WORDING]) / blocks
    return put(row, at, size / blocks, linked, prose, markup, wording)


@helper
def put(row: np.ndarray, at: int, a: float, b: float, c: float, d: float, e: float) -> int:
    """Five at a time, because numba cannot loop over values of mixed types."""
    part = row[at:]
    part[0], part[1], part[2], part[3], part[4] = a, b, c, d, e
    return at + 5
