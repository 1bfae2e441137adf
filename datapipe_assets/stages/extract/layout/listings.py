"""Recognises listings of code, and the line numbers beside them."""

import numpy as np

from datapipe_assets.stages.extract.cursor import AMPERSAND, DIGIT_ZERO, find_byte, is_space, literal, matches
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import NEWLINE, as_int, is_any, is_digit, peek, small_helper

_NO_BREAK_SPACE, _LINE_CLASS = literal("&nbsp;"), literal('line"')
# Nested elements must not each read all that they hold.
_MAX_GUTTER_DEPTH, _MAX_SEARCHED_BYTES = 5, 10_000
_MAX_LINE_BYTES = 200


@small_helper
def as_listing(html: np.ndarray, nodes: np.ndarray, number: int, own: int) -> int:
    """Sets CODE if the element is a listing, and says how white space is kept."""
    node = nodes[np.uintp(number)]
    traits, has_breaks = tags.TRAITS[np.uintp(node.tag)], node.holds & (tags.BREAK | tags.BLOCK) > 0
    hints = flags.CODE | flags.KEEPS_SPACES | flags.MONOSPACE | flags.HIGHLIGHTED
    if not (traits & (tags.PREFORMATTED | tags.INLINE_CODE) or own & hints):
        return own
    is_listing = False
    if node.holds & tags.HEADING:
        own |= flags.KEEPS_LINES if traits & tags.PREFORMATTED else 0
    elif traits & tags.PREFORMATTED:
        is_listing, own = True, own | flags.KEEPS_SPACES
    elif own & flags.CODE:
        is_listing = traits & tags.BLOCK > 0 or node.tag == tags.CODE
    elif not node.holds & tags.PREFORMATTED:
        stop = min(as_int(node.stop), node.start + _MAX_SEARCHED_BYTES)
        second_line = find_byte(html, NEWLINE, as_int(node.start), stop) + 1
        parent = nodes[np.uintp(node.parent)]
        if node.tag == tags.CODE:
            is_styled = own & (flags.KEEPS_SPACES | flags.KEEPS_LINES | flags.LINE | flags.HIGHLIGHTED) > 0
            has_third_line = find_byte(html, NEWLINE, second_line, stop) < stop
            is_alone = parent.plain == node.plain and not tags.TRAITS[parent.tag] & (tags.HEADING | tags.LINK)
            is_listing = has_breaks or (is_styled and second_line < stop) or (is_alone and has_third_line)
        elif node.tag == tags.DIV:
            is_styled = own & (flags.KEEPS_SPACES | flags.MONOSPACE) > 0
            is_listing = is_styled and (has_breaks or second_line < stop)
            if own & flags.HIGHLIGHTED and not is_listing:
                is_listing = _opens_with_line(html, nodes, number) if node.holds & tags.BLOCK else has_breaks
    if not is_listing:
        return own & ~(flags.CODE | flags.KEEPS_SPACES)
    return own | flags.CODE | flags.KEEPS_SPACES * (own & flags.KEEPS_LINES > 0 or not node.holds & tags.BREAK)


@small_helper
def _opens_with_line(html: np.ndarray, nodes: np.ndarray, number: int) -> bool:
    """As Doxygen's listings do. The element holds another."""
    first = nodes[number + 1 + (nodes[number + 1].tag == tags.TEXT)]
    return first.tag == tags.DIV and matches(html, as_int(first.classes), _LINE_CLASS)


@small_helper
def is_gutter(html: np.ndarray, nodes: np.ndarray, number: int, own: int, in_code: bool) -> bool:
    """Line numbers are known by their class, or by counting up beside a listing."""
    node = nodes[np.uintp(number)]
    parent = nodes[np.uintp(node.parent)]
    count, counts_up = count_numbers(html, nodes, number)
    if not count:  # Where only some lines are numbered, the others get spaces.
        return in_code and own & flags.GUTTER > 0 and not node.plain + node.linked
    if own & flags.GUTTER:
        return in_code or parent.holds & tags.PREFORMATTED > 0 or (counts_up and count > 1)
    if node.tag == tags.TD:  # A table of examples may number its rows.
        return counts_up and (count > 1 or node.holds & tags.PREFORMATTED > 0) and node.end < parent.end
    is_first = number == node.parent + 1 + (nodes[node.parent + 1].tag == tags.TEXT)  # A program's output comes later.
    return counts_up and count > 1 and is_first and parent.plain < _MAX_LINE_BYTES * count and not own & flags.CODE


@small_helper
def count_numbers(html: np.ndarray, nodes: np.ndarray, number: int) -> tuple[int, bool]:
    """How many numbers an element holds, or 0 if it holds other text too; and whether they count up."""
    count, counts_up, last = 0, True, 0
    for inner in range(number + 1, nodes[number].end):
        node = nodes[np.uintp(inner)]
        if node.tag != tags.TEXT and node.depth > nodes[number].depth + _MAX_GUTTER_DEPTH:
            return 0, False
        at = as_int(node.start)
        while node.tag == tags.TEXT and at < node.stop:
            byte = peek(html, at)
            if is_digit(byte):
                value = 0
                while is_digit(peek(html, at)):
                    value, at = value * 10 + peek(html, at) - DIGIT_ZERO, at + 1
                count, counts_up, last = count + 1, counts_up and (not count or value == last + 1), value
                at += is_any(peek(html, at), ".:|")
            elif is_space(byte) or is_any(byte, "\xc2\xa0"):
                at += 1
            elif byte == AMPERSAND and matches(html, at, _NO_BREAK_SPACE):
                at += len(_NO_BREAK_SPACE)
            else:
                return 0, False
    return count, counts_up
