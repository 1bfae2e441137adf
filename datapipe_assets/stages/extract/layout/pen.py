"""Writes text into the open block, and keeps the state of writing."""

import numpy as np

from datapipe_assets.stages.extract.cursor import DIGIT_ZERO, RETURN, record
from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.text import copy_text, count_text
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import NEWLINE, SPACE, as_int, is_any, is_digit, is_letter, peek, small_helper

PEN = record("size start holder lowest blocks elements seam is_marked owes_line after_drop_cap hidden shown", np.int64)
"""The state of writing. `size` is the text's, and `start` the open block's. `holder` is the element that holds all of
that block's text so far, and `lowest` the outermost one visited since. `seam` says what lay between the last text and
the next. `owes_line` says that a newline was written for a line's end, so that one in the text would be the same.
`hidden` and `shown` are bytes of text outside links."""

NONE = -1
NO_SEAM, AFTER_ELEMENT, BETWEEN_ELEMENTS, AFTER_LINK, BETWEEN_LINKS, AFTER_BLOCK = range(6)
_FORMULA_WORDS = 3


@small_helper
def write_text(
    pen: np.void,
    text: np.ndarray,
    html: np.ndarray,
    nodes: np.ndarray,
    number: int,
    around: np.void,
    current: int,
    row: np.ndarray,
) -> None:
    node, mode = nodes[np.uintp(number)], around["flags"]
    at, seam = as_int(node.start), pen["seam"]
    if not node.plain and not mode & (flags.CODE | flags.KEEPS_LINES):
        if not (pen["after_drop_cap"] and seam == AFTER_BLOCK):
            put_space(pen, text)
        return
    pen["seam"] = NO_SEAM
    if mode & flags.CODE:
        before_block = node.end < around["until"] and tags.TRAITS[nodes[node.end].tag] & tags.BLOCK
        is_between_lines = (seam == AFTER_BLOCK or before_block) and not around["inside"] & tags.PREFORMATTED
        is_in_scaffold = tags.TRAITS[around["tag"]] & (tags.LIST | tags.IN_TABLE | tags.ROW_GROUP | tags.ROW)
        if not node.plain and (is_between_lines or is_in_scaffold):
            return
        if pen["owes_line"]:
            at += peek(html, at) == RETURN
            at += peek(html, at) == NEWLINE
        pen["owes_line"] = False
        mode |= flags.LITERAL if around["tag"] == tags.XMP else 0
    elif _are_apart(text, pen["size"], peek(html, at), seam) and not around["inside"] & tags.INLINE_CODE:
        put(pen, text, SPACE)
    start = pen["size"]
    pen["size"] = end = copy_text(html, at, as_int(node.stop), mode, text, start)
    while end > start and is_any(text[end - 1], " \n"):
        end -= 1
    if end > start:
        added = count_text(text, start, end, row)
        row[layout.SIZE] += added
        row[layout.LINKED] += added if around["inside"] & tags.LINK else 0
        row[layout.EMPHASISED] += added if around["inside"] & tags.EMPHASIS else 0
        row[layout.LINKED_IN_PAGE] += added if mode & flags.IN_PAGE else 0
        pen["shown"] += 0 if around["inside"] & tags.LINK else end - start
        _hold(pen, current)


@small_helper
def _are_apart(text: np.ndarray, size: int, following: int, seam: int) -> bool:
    """Whether a style sheet must be parting two elements that no white space parts, as in `<b>Anna</b><i>Admin</i>`."""
    if seam not in (BETWEEN_ELEMENTS, BETWEEN_LINKS):
        return False
    last = as_int(text[size - 1])
    if not (is_letter(last) or is_digit(last)) or not (is_letter(following) or is_digit(following)):
        return False
    is_capital = is_letter(following) and following < 97
    return (is_capital and not (is_letter(last) and last < 97)) or seam == BETWEEN_LINKS


@small_helper
def write_placeholder(pen: np.void, text: np.ndarray, node_number: int, element: int, row: np.ndarray) -> None:
    put(pen, text, marks.EMBEDDED)
    unit = 100_000
    while unit:
        put(pen, text, DIGIT_ZERO + node_number // unit % 10)
        unit //= 10
    put(pen, text, marks.EMBEDDED + 1)
    pen["is_marked"], pen["owes_line"], pen["seam"] = True, False, NO_SEAM
    row[layout.SIZE] += _FORMULA_WORDS
    _hold(pen, element)


@small_helper
def _hold(pen: np.void, element: int) -> None:
    pen["holder"] = pen["lowest"] = element if pen["holder"] == NONE else pen["lowest"]
    pen["after_drop_cap"] = False


@small_helper
def break_line(pen: np.void, text: np.ndarray, mode: int, row: np.ndarray) -> bool:
    """Whether this `<br>` is the second in a row, which ends a paragraph."""
    if mode & flags.CODE:
        if not pen["owes_line"] or pen["seam"] == AFTER_BLOCK:
            put(pen, text, NEWLINE)
        pen["owes_line"] = False
        return False
    row[layout.BREAKS] += 1
    is_second = text[pen["size"] - 1] == NEWLINE and not pen["owes_line"]
    end_line(pen, text, False)
    pen["owes_line"] = False
    return is_second


@small_helper
def end_line(pen: np.void, text: np.ndarray, in_code: bool) -> None:
    pen["size"] -= text[np.uintp(pen["size"] - 1)] == SPACE and not in_code
    if text[np.uintp(pen["size"] - 1)] != NEWLINE:
        put(pen, text, NEWLINE)
        pen["owes_line"] = True


@small_helper
def put_space(pen: np.void, text: np.ndarray) -> None:
    last = text[np.uintp(pen["size"] - 1)]
    if not is_any(last, " \n"):
        put(pen, text, SPACE)


@small_helper
def put(pen: np.void, text: np.ndarray, byte: int) -> None:
    text[np.uintp(pen["size"])] = byte
    pen["size"] += 1


@small_helper
def close_block(pen: np.void, text: np.ndarray, blocks: np.ndarray, counts: np.ndarray) -> None:
    if pen["holder"] == NONE:
        pen["size"] = pen["start"]
    else:
        while is_any(text[pen["size"] - 1], " \n"):
            pen["size"] -= 1
        block = blocks[np.uintp(pen["blocks"])]
        block.element, block.is_marked = pen["holder"], pen["is_marked"]
        block.start, block.end = pen["start"], pen["size"]
        put(pen, text, NEWLINE)
        pen["blocks"] += 1
        counts[np.uintp(pen["blocks"])] = 0
    pen["start"], pen["holder"], pen["is_marked"], pen["owes_line"] = pen["size"], NONE, False, False
