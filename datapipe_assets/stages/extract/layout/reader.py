"""Makes a page's layout: cuts its blocks, then notes what each block is and which blocks each element holds."""

import numpy as np

from datapipe_assets.stages.extract.cursor import BACKSLASH, DOLLAR, extend_hash, find_byte
from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.blocks import cut_blocks
from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.layout.pen import PEN
from datapipe_assets.stages.extract.layout.styles import MAX_WORDS, add_words, word_number
from datapipe_assets.stages.extract.layout.text import MAX_BLOCK_WORDS, copy_text, hash_words, last_kind
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.stages.extract.scan.nodes import Tree
from datapipe_assets.text.kernels import NEWLINE, as_int, find, is_any, is_digit, kernel, peek, small_helper

# A page that hides nearly all its text shows it by script once it has loaded.
_VEILED_TO_SHOWN = 3
_BYTES_ADDED_BY_NODE = 16
_MAX_TITLE_BYTES = 200
_PAIR_SLOTS = 1 << 13
_PLACEHOLDER_BYTES = 8
# Tables also lay out whole pages and forum threads. Real cells are short, unless a header vouches for them.
_MAX_CELL_BYTES, _MAX_CELL_BLOCKS, _WITH_HEADER = 600, 3, 4
_MAX_HEADING_BYTES, _MAX_EDIT_LINK_BYTES = 400, 16


def read_layout(tree: Tree, keeps_menus: bool = False) -> Layout:
    html, nodes, facts = np.frombuffer(tree.html, np.uint8), tree.nodes, tree.facts
    most = len(nodes) + 1
    elements, blocks = np.empty(most, layout.ELEMENT), np.empty(most, layout.BLOCK)
    counts = np.empty((most, layout.COUNTS), np.float32)
    # No character reference grows by more than a fifth.
    text = np.empty(len(html) * 5 // 4 + _BYTES_ADDED_BY_NODE * most + 2 * _MAX_TITLE_BYTES, np.uint8)
    for unveils in (False, True):
        pens = np.zeros(1, PEN)
        cut_blocks(html, nodes, facts, keeps_menus, unveils, elements, blocks, counts, text, pens)
        pen = pens[0]
        if pen["hidden"] <= _VEILED_TO_SHOWN * pen["shown"]:
            break
    elements, blocks, size = elements[: pen["elements"]], blocks[: pen["blocks"]], pen["size"]
    element_words = np.empty(len(elements) * (MAX_WORDS + 1), np.int32)
    block_words = np.empty((len(blocks) + 1) * MAX_BLOCK_WORDS, np.int32)
    pairs = np.zeros(_PAIR_SLOTS, np.uint8)
    _finish(html, nodes, facts, elements, blocks, counts, text, size, element_words, block_words, pairs)
    return Layout(tree, elements, blocks, counts[: len(blocks)], text[:size], element_words, block_words)


@kernel
def _finish(
    html: np.ndarray,
    nodes: np.ndarray,
    facts: np.void,
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    text: np.ndarray,
    size: int,
    element_words: np.ndarray,
    block_words: np.ndarray,
    pairs: np.ndarray,
) -> None:
    # To see whether a block repeats the page's title or description, their pairs of words are noted.
    for bit, start, end in (
        (1, facts["title"], facts["title_end"]),
        (2, facts["description"], facts["description_end"]),
    ):
        end = copy_text(html, start, min(end, start + _MAX_TITLE_BYTES), 0, text, size)
        for word in range(hash_words(text, size, end, block_words, 0) - 1):
            pairs[_pair_slot(block_words, word)] |= bit

    word_count = 0
    for number in range(len(blocks)):
        block, row = blocks[number], counts[number]
        start, end, element = as_int(block.start), as_int(block.end), elements[block.element]
        _widen(element, number, number + 1)
        _classify(block, element, text)
        follows_heading = number > 0 and blocks[number - 1].level > 0
        block.needs_care |= follows_heading and row[layout.LINKED] > 0 and end - start <= _MAX_EDIT_LINK_BYTES
        block.first_word, word_count = word_count, hash_words(text, start, end, block_words, word_count)
        block.end_word, block.last_kind = word_count, last_kind(text, start, end)
        value = end - start
        for word in range(block.first_word, word_count):
            value = extend_hash(value, as_int(block_words[word]))
            noted = pairs[_pair_slot(block_words, word)] if word + 1 < word_count else 0
            row[layout.LIKE_TITLE] += noted & 1
            row[layout.LIKE_DESCRIPTION] += noted >> 1
        block.hash = word_number(value)
        unlinked = row[layout.SIZE] - row[layout.LINKED]
        row[layout.PROSE] = unlinked if unlinked >= 10 and row[layout.STOPS] + row[layout.COMMAS] else 0

    for number in range(len(elements) - 1, 0, -1):
        element = elements[number]
        if element.end_block:
            _widen(elements[element.parent], as_int(element.first_block), as_int(element.end_block))
    word_count = 0
    for number in range(len(elements)):
        element = elements[number]
        element.first_word = word_count
        if element.end_block:
            element_words[word_count] = element.tag
            word_count = add_words(html, nodes[element.node], element_words, word_count + 1)
            if element.tag == tags.TABLE and _holds_data(elements, blocks, text, number, nodes[element.node].holds):
                for inner in range(element.first_block, element.end_block):
                    blocks[inner].table, blocks[inner].level = number, 0
        element.end_word = word_count


@small_helper
def _classify(block: np.void, element: np.void, text: np.ndarray) -> None:
    start, end = as_int(block["start"]), as_int(block["end"])
    first, second = peek(text, start), peek(text, start + 1)
    is_placeholder = first == marks.EMBEDDED and end - start == _PLACEHOLDER_BYTES
    is_tex = (first == BACKSLASH and is_any(second, "[b")) or first == second == DOLLAR
    block["kind"] = layout.PROSE_BLOCK
    if element["flags"] & flags.CODE:
        block["kind"] = layout.CODE_BLOCK
    elif is_placeholder or is_tex:
        block["kind"] = layout.FORMULA_BLOCK
    block["level"] = element["level"] if end - start <= _MAX_HEADING_BYTES and not element["flags"] & flags.CODE else 0
    block["frame"], block["table"] = element["frame"], 0
    # TeX, a sign of Markdown's, a heading of several lines, or an item that spells out its own bullet or number.
    has_sign = find(text, start, end, "\\$[#`~") < end
    has_sign |= block["level"] > 0 and find(text, start, end, "\n") < end
    has_sign |= element["item"] > 0 and (is_any(first, "*-\xc2\xe2") or is_digit(first))
    block["needs_care"] = has_sign or block["is_marked"] > 0 or block["kind"] != layout.PROSE_BLOCK


@small_helper
def _holds_data(elements: np.ndarray, blocks: np.ndarray, text: np.ndarray, number: int, holds: int) -> bool:
    table, slack = elements[number], _WITH_HEADER if holds & tags.HEADER_CELL else 1
    if table.flags & flags.FOR_LAYOUT:
        return False
    rows = full_rows = cells_in_row = last_cell = 0
    for inner in range(table.first_block, table.end_block):
        block = blocks[inner]
        element = elements[block.element]
        has_lines = find_byte(text, NEWLINE, as_int(block.start), as_int(block.end)) < block.end
        if element.table != number or (block.kind == layout.CODE_BLOCK and has_lines):
            return False
        if element.cell and element.cell != last_cell:
            cell = elements[element.cell]
            size = blocks[cell.end_block - 1].end - block.start
            if size > _MAX_CELL_BYTES * slack or cell.end_block - inner > _MAX_CELL_BLOCKS * slack:
                return False
            is_new_row = not last_cell or cell.parent != elements[last_cell].parent
            cells_in_row = 1 if is_new_row else cells_in_row + 1
            rows, full_rows, last_cell = rows + is_new_row, full_rows + (cells_in_row == 2), as_int(element.cell)
    return rows >= 2 and full_rows * 2 * slack >= rows


@small_helper
def _pair_slot(words: np.ndarray, at: int) -> int:
    return (as_int(words[at]) * 31 + words[at + 1]) & (_PAIR_SLOTS - 1)


@small_helper
def _widen(element: np.void, first: int, end: int) -> None:
    element["first_block"] = min(element["first_block"], first) if element["end_block"] else first
    element["end_block"] = max(element["end_block"], end)
