"""What the network is told of each block: its own make-up and place, and those of the containers around it."""

from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.extractor_model import BLOCK_FEATURES, CONTAINER_FEATURES, CONTAINERS
from datapipe_assets.stages.extract.cursor import record
from datapipe_assets.stages.extract.layout import characters, layout
from datapipe_assets.stages.extract.layout.layout import LINKED, PROSE, SIZE, Layout
from datapipe_assets.stages.extract.model.words import GROUP, GROUPS, NOTE, SEEN_SLOTS, score_elements, score_wording
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import kernel, small_helper

_OWN = (
    "bytes_per_word share_of_prose depth ends_in_stop ends_in_comma is_cut_short "
    "is_code is_formula in_data_table in_item in_paragraph level is_aria_hidden is_folded "
    "purity path worst best wording heading_wording since_heading "
    "style_blocks style_prose twins twins_so_far position prose_before "
    "since_title prose_since_title from_richest title_container_prose title_container_score title_container_blocks "
    "steps_to_title page_prose page_blocks richest_prose is_article forum story prose has_title is_title"
)
OWN = np.dtype(
    [("counts", np.float32, layout.COUNTS), ("settings", np.float32, tags.SETTINGS)]
    + [(name, np.float32) for name in _OWN.split()]
)
"""`counts` are the layout's, most of them per word, and `settings` the traits of the tags around the block. The title
is the block most like the page's title, and the richest container is the one with most prose of its own."""

_AROUND = (
    "block_size linked prose markup images inputs wording opening_wording purity container own_prose "
    "blocks blocks_before holds_title look_alikes rank"
)
AROUND = record(_AROUND, np.float32)
"""A container: an element that holds more than one block. `look_alikes` have its style, as a thread's posts do."""
assert (OWN.itemsize, AROUND.itemsize) == (4 * BLOCK_FEATURES, 4 * CONTAINER_FEATURES)

PLACE = record("tag inner inner_end outer outer_end style shape mass")
"""Which blocks are a block's company: those of its two nearest containers and of its groups. `mass` is its weight."""

_MAX_STEPS, _MAX_MASS = 32, 100
_SUMMED = layout.INPUTS + 1
_WORDING = _SUMMED
_PER_WORD = np.zeros(layout.COUNTS, np.bool_)
_PER_WORD[[LINKED, PROSE, layout.COMMAS, layout.DIGITS, layout.CAPITALS, layout.SYMBOLS]] = True
_PER_WORD[[layout.EMPHASISED, layout.LINKED_IN_PAGE, layout.UNSPACED]] = True


class Features(NamedTuple):
    own: np.ndarray
    around: np.ndarray
    """Both have a row of numbers for each block."""
    places: np.ndarray


def describe(page: Layout, word_weights: np.ndarray) -> Features:
    count = len(page.blocks)
    own, around, places = np.empty(count, OWN), np.empty((count, CONTAINERS), AROUND), np.empty(count, PLACE)
    notes, groups, seen = np.zeros(len(page.elements), NOTE), np.zeros(GROUPS, GROUP), np.zeros(SEEN_SLOTS, np.bool_)
    sums = np.zeros((count + 1, _SUMMED + 1))
    _describe(
        *(page.elements, page.element_words, page.blocks, page.block_words, page.counts, page.tree.facts),
        *(word_weights, notes, groups, seen, sums, own, around, places),
    )
    return Features(own.view(np.float32).reshape(count, BLOCK_FEATURES), around.view(np.float32), places)


@kernel
def _describe(
    elements: np.ndarray,
    element_words: np.ndarray,
    blocks: np.ndarray,
    block_words: np.ndarray,
    counts: np.ndarray,
    facts: np.void,
    weights: np.ndarray,
    notes: np.ndarray,
    groups: np.ndarray,
    seen: np.ndarray,
    sums: np.ndarray,
    rows: np.ndarray,
    around: np.ndarray,
    places: np.ndarray,
) -> None:
    forum, story = score_elements(elements, element_words, weights, notes, groups, seen)
    total, richest, title, best_likeness = len(blocks), 0, 0, 0.0
    for number in range(total):
        block, own = blocks[number], counts[number]
        rows[number].wording = score_wording(block, block_words, weights)
        for column in range(_SUMMED):
            sums[number + 1, column] = sums[number, column] + own[column]
        sums[number + 1, _WORDING] = sums[number, _WORDING] + rows[number].wording
        group = groups[notes[block.element].style]
        group.blocks += 1
        group.prose += own[PROSE]
        groups[block.hash % GROUPS].twins += 1
        holder = _container_of(elements, notes, block.element)
        notes[holder].own_prose += own[PROSE]
        richest = holder if notes[holder].own_prose > notes[richest].own_prose else richest
        likeness = own[layout.LIKE_TITLE] / (4 + block.end_word - block.first_word)
        likeness = (likeness + 0.2) * 2 if elements[block.element].inside & tags.TOP_HEADING else likeness
        if likeness > best_likeness:
            title, best_likeness = number, likeness

    prose, heading, heading_wording = sums[total, PROSE] + 1, -1, 0.0
    for number in range(total):
        block, own, row, place = blocks[number], counts[number], rows[number], places[number]
        element, note = elements[block.element], notes[block.element]
        _describe_make_up(row, block, element, own)
        if block.level:
            heading, heading_wording = number, row.wording
        row.heading_wording, row.since_heading, row.share_of_prose = (
            heading_wording,
            number - heading,
            own[SIZE] / prose,
        )
        row.purity, row.path, row.worst, row.best = note.purity, note.path, note.worst, note.best
        group, twins = groups[note.style], groups[block.hash % GROUPS]
        twins.twins_so_far += 1
        row.style_blocks, row.style_prose = group.blocks - 1, group.prose / prose
        row.twins, row.twins_so_far = twins.twins - 1, twins.twins_so_far - 1
        row.position, row.prose_before = number / total, sums[number, PROSE] / prose
        row.since_title, row.prose_since_title = number - title, (sums[number, PROSE] - sums[title, PROSE]) / prose
        row.has_title, row.is_title = best_likeness, number == title
        row.from_richest, row.richest_prose = _distance(elements[richest], number), notes[richest].own_prose / prose
        row.page_prose, row.page_blocks = prose, total
        row.is_article, row.forum, row.story = facts["is_article"], forum, story

        shared, steps = np.int64(block.element), 0
        while shared and steps < _MAX_STEPS and _distance(elements[shared], title):
            shared, steps = notes[shared].outer, steps + 1
        first, end = elements[shared].first_block, elements[shared].end_block
        row.title_container_prose = (sums[end, PROSE] - sums[first, PROSE]) / prose
        row.title_container_score, row.title_container_blocks = notes[shared].container, (end - first) / total
        row.steps_to_title = steps

        holder = _container_of(elements, notes, block.element)
        inner, outer = elements[holder], elements[notes[holder].outer]
        place.tag, place.style, place.shape = element.tag, note.style, note.shape % GROUPS
        place.inner, place.inner_end = inner.first_block, inner.end_block
        place.outer, place.outer_end = outer.first_block, outer.end_block
        place.mass = min(own[SIZE], _MAX_MASS) + 2
        for level in range(CONTAINERS):
            about, container, note = around[number, level], elements[holder], notes[holder]
            _describe_span(about, sums[container.first_block], sums[container.end_block], container, prose)
            about.opening_wording = rows[container.first_block].wording
            about.purity, about.container, about.own_prose = note.purity, note.container, note.own_prose / prose
            about.blocks_before, about.holds_title = number - container.first_block, not _distance(container, title)
            about.look_alikes, about.rank = groups[note.style].elements - 1, note.rank - 1
            holder = note.outer


@small_helper
def _describe_make_up(row: np.void, block: np.void, element: np.void, own: np.ndarray) -> None:
    size, counts, settings = own[SIZE] + np.float32(0.01), row["counts"], row["settings"]
    for column in range(layout.COUNTS):
        counts[column] = own[column] / size if _PER_WORD[column] else own[column]
    for bit in range(tags.SETTINGS):
        settings[bit] = element["inside"] >> bit & 1
    row["bytes_per_word"], row["prose"] = (block["end"] - block["start"]) / (size + 1), own[PROSE]
    row["ends_in_stop"] = block["last_kind"] == characters.STOP
    row["ends_in_comma"] = block["last_kind"] == characters.COMMA
    row["is_cut_short"] = block["last_kind"] == characters.ELLIPSIS
    row["is_code"], row["is_formula"] = block["kind"] == layout.CODE_BLOCK, block["kind"] == layout.FORMULA_BLOCK
    row["in_data_table"], row["in_item"] = block["table"] > 0, element["item"] > 0
    row["level"], row["depth"] = block["level"], element["depth"]
    row["in_paragraph"] = element["inside"] & tags.PARAGRAPH > 0
    row["is_aria_hidden"] = element["flags"] & flags.ARIA_HIDDEN > 0
    row["is_folded"] = element["flags"] & flags.FOLDED > 0


@small_helper
def _describe_span(about: np.void, before: np.ndarray, after: np.ndarray, container: np.void, prose: float) -> None:
    size, blocks = after[SIZE] - before[SIZE] + 0.01, container["end_block"] - container["first_block"]
    about["blocks"], about["block_size"] = blocks, size / blocks
    about["linked"] = (after[LINKED] - before[LINKED]) / size
    about["prose"] = (after[PROSE] - before[PROSE]) / prose
    about["markup"] = (after[layout.TAGS] - before[layout.TAGS]) / size
    about["images"] = (after[layout.IMAGES] - before[layout.IMAGES]) / blocks
    about["inputs"] = after[layout.INPUTS] - before[layout.INPUTS]
    about["wording"] = (after[_WORDING] - before[_WORDING]) / blocks


@small_helper
def _container_of(elements: np.ndarray, notes: np.ndarray, number: int) -> int:
    """The element, or the nearest around it, that holds more than one block."""
    return number if elements[number].end_block - elements[number].first_block > 1 else notes[number].outer


@small_helper
def _distance(element: np.void, block: int) -> int:
    """In blocks: negative before the element, 0 inside it."""
    return min(block - element["first_block"], 0) + max(block + 1 - element["end_block"], 0)
