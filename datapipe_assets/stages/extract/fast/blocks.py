"""Cuts the parser's serialised tree into blocks of text. Every tag in it is closed, so one pass with no stack does."""

import numpy as np

from datapipe_assets.stages.extract.fast import attributes, layout, tags
from datapipe_assets.stages.extract.fast.block_text import (
    MAX_BLOCK_WORDS,
    PAIR_SLOTS,
    PEN,
    add_text,
    add_verbatim_space,
    pair_slot,
)
from datapipe_assets.stages.extract.fast.cursor import (
    LT,
    NEWLINE,
    SLASH,
    SPACE,
    as_int,
    extend_hash,
    find,
    helper,
    kernel,
    peek,
)
from datapipe_assets.stages.extract.fast.elements import find_spans, open_element, read_tag, skip_element
from datapipe_assets.stages.extract.fast.layout import Layout
from datapipe_assets.stages.extract.fast.slim_writer import VEILED_PARAGRAPHS, ZERO
from datapipe_assets.stages.extract.fates import MAX_DEPTH, TOO_DEEP, Refused

_NONE = -1
# A page that hides nearly all its paragraphs in one element shows them by script once it has loaded.
_VEILED_TO_SHOWN = 3


def read_layout(tree: bytes, unveil: int = _NONE) -> Layout:
    """`tree` is a slim page's body, as the parser serialises it. The hidden element at `unveil` counts as shown."""
    data = np.frombuffer(tree, np.uint8)
    most = int(np.count_nonzero(data == LT)) + 2
    elements, blocks = np.empty(most, layout.ELEMENT), np.empty(most, layout.BLOCK)
    counts, text = np.empty((most, layout.COUNTS), np.float32), np.empty(len(tree), np.uint8)
    element_words = np.empty(len(tree) // 3 + 1, np.int32)
    block_words = np.empty(min(len(tree), most * MAX_BLOCK_WORDS), np.int32)
    scratch = np.zeros(1, PEN), np.zeros(PAIR_SLOTS, np.uint8)
    element_count, block_count, depth, is_article, veil = _read(
        data, unveil, elements, blocks, counts, text, element_words, block_words, *scratch
    )
    if depth > MAX_DEPTH + 2:
        raise Refused(TOO_DEEP)
    if veil != _NONE and unveil == _NONE:
        return read_layout(tree, veil)
    return Layout(
        elements[:element_count],
        blocks[:block_count],
        counts[:block_count],
        text,
        element_words,
        block_words,
        is_article,
    )


@kernel
def _read(
    tree: np.ndarray,
    unveil: int,
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    text: np.ndarray,
    element_words: np.ndarray,
    block_words: np.ndarray,
    pens: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int, int, bool, int]:
    pen, at, current, element_count, block_count = pens[0], 0, 0, 0, 0
    holder = lowest = _NONE  # What holds all the open block's text, and the outermost element visited since.
    deepest = veil_size = shown_size = 0
    is_article, veil = False, _NONE
    _clear(counts[0])
    while at < len(tree):
        row = counts[block_count]
        if peek(tree, at) != LT:
            inside, flags, size_before = elements[current].inside, as_int(elements[current].flags), pen.size
            at, added = add_text(tree, at, flags, pen, text, block_words, row)
            row[layout.SIZE] += added
            row[layout.LINKED] += added if inside & tags.LINK else 0
            row[layout.EMPHASISED] += added if inside & tags.EMPHASIS else 0
            row[layout.LINKED_IN_PAGE] += added if flags & attributes.IN_PAGE else 0
            if pen.size > size_before:
                holder = lowest = current if holder == _NONE else lowest
                shown_size += 0 if inside & tags.LINK else pen.size - size_before
            continue

        start, closing = at, peek(tree, at + 1) == SLASH
        tag, code, at = read_tag(tree, at)
        traits, flags = tags.TRAITS[tag], peek(tree, code) - ZERO if code else 0
        if tag == tags.TITLE:
            is_article |= bool(flags & attributes.ARTICLE)
            if holder == _NONE and not flags & attributes.ARTICLE and not closing:
                add_text(tree, at, flags, pen, text, block_words, counts[block_count + 1])
                _note_title(flags, pen, block_words, pairs)
            at = at if closing else find(tree, LT, at)
            continue
        if flags & attributes.HIDDEN and tag != tags.BODY and start != unveil:
            at, size, paragraphs = skip_element(tree, at)
            if size > veil_size and paragraphs >= VEILED_PARAGRAPHS:
                veil, veil_size = start, size
            continue

        around = elements[current].parent if closing else current
        if element_count and elements[around].flags & attributes.PREFORMATTED:
            if tag == tags.BR or (traits & tags.BLOCK and pen.size > pen.start and text[pen.size - 1] != NEWLINE):
                pen.size = add_verbatim_space(text, pen.start, pen.size, NEWLINE)
        elif traits & tags.BLOCK or (tag == tags.BR and pen.gap == NEWLINE):
            if holder != _NONE and _close_block(blocks[block_count], holder, pen, text, block_words, row, pairs):
                block_count += 1
                row = counts[block_count]
                _clear(row)
            holder = _NONE
        elif tag == tags.BR:
            pen.gap = NEWLINE
            row[layout.BREAKS] += 1

        if closing:
            lowest = around if current == lowest else lowest
            current = around
            continue
        row[layout.TAGS] += 1
        row[layout.LINKS] += bool(traits & tags.LINK)
        row[layout.IMAGES] += tag == tags.IMG
        row[layout.INPUTS] += tag == tags.INPUT
        if not traits & tags.VOID:
            open_element(
                elements, element_count, current, tag, flags, tree[code + 1 : at - 2 if code else 0], element_words
            )
            current = element_count
            element_count += 1
            deepest = max(deepest, elements[current].depth)
    find_spans(elements[:element_count], blocks[:block_count])
    return element_count, block_count, deepest, is_article, veil if veil_size > _VEILED_TO_SHOWN * shown_size else _NONE


@helper
def _close_block(
    block: np.void, holder: int, pen: np.void, text: np.ndarray, words: np.ndarray, row: np.ndarray, pairs: np.ndarray
) -> bool:
    """False if it holds only white space."""
    while pen["size"] > pen["start"] and text[pen["size"] - 1] <= SPACE:
        pen["size"] -= 1
    start, end, first_word, end_word = pen["start"], pen["size"], pen["first_word"], pen["words"]
    value = end - start
    for at in range(start, min(end, start + 32)):
        value = extend_hash(value, text[at])
    block["element"], block["start"], block["end"], block["last_kind"] = holder, start, end, pen["kind"]
    block["first_word"], block["end_word"], block["hash"] = first_word, end_word, attributes.word_number(value)
    for at in range(first_word, end_word - 1):
        noted = pairs[pair_slot(words, at)]
        row[layout.LIKE_TITLE] += noted & 1
        row[layout.LIKE_DESCRIPTION] += noted >> 1
    unlinked = row[layout.SIZE] - row[layout.LINKED]
    row[layout.PROSE] = unlinked if unlinked >= 10 and row[layout.STOPS] + row[layout.COMMAS] else 0
    pen["start"], pen["first_word"], pen["gap"] = end, end_word, 0
    return end > start


@helper
def _note_title(flags: int, pen: np.void, words: np.ndarray, pairs: np.ndarray) -> None:
    """Remembers the word pairs of the text just added, and takes that text back."""
    for word in range(pen["first_word"], pen["words"] - 1):
        pairs[pair_slot(words, word)] |= 2 if flags & attributes.DESCRIPTION else 1
    pen["size"], pen["words"] = pen["start"], pen["first_word"]


@helper
def _clear(row: np.ndarray) -> None:
    for column in range(layout.COUNTS):
        row[column] = 0
