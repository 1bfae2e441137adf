"""Decides what an element is: left out, a formula, a listing, a line, or marked text."""

import numpy as np

from datapipe_assets.stages.extract.cursor import (
    AMPERSAND,
    DIGIT_ZERO,
    NEWLINE,
    as_int,
    find,
    helper,
    is_digit,
    is_space,
    literal,
    matches,
    peek,
)
from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.layout.styles import flags_of, is_folded
from datapipe_assets.stages.extract.scan import flags, tags

INHERITED = flags.CODE | flags.KEEPS_LINES | flags.KEEPS_SPACES | flags.IN_PAGE | flags.ARIA_HIDDEN | flags.FOLDED
_MENU_LINKS, _MENU_LINK_BYTES, _MENU_PLAIN_BYTES = 5, 24, 200
_NOTICE_BYTES = 400  # A longer `noscript` may be the page itself, as some forums serve it to crawlers.
_MINOR_LINK_BYTES = 32
_LETTER_BYTES = 8  # Enough for a quotation mark and a letter, or for a character reference.
_NO_BREAK_SPACE = literal("&nbsp;")


@helper
def is_menu(node: np.void, around: np.void, among_prose: bool) -> bool:
    """Lists of short links are most of a page's elements. One that stands among paragraphs is left to the model."""
    if node["tag"] == tags.NAV:
        return node["plain"] < _MENU_PLAIN_BYTES + node["linked"]
    if node["tag"] != tags.UL or node["plain"] or among_prose or around["flags"] & flags.CODE:
        return False
    return node["links"] >= _MENU_LINKS and node["linked"] < node["links"] * _MENU_LINK_BYTES


@helper
def role_of(html: np.ndarray, nodes: np.ndarray, number: int, around: np.void, has_tex_scripts: bool) -> int:
    """The element's flags, with only those left that take effect here."""
    node = nodes[np.uintp(number)]
    own, traits, size = flags_of(html, node), tags.TRAITS[np.uintp(node.tag)], node.plain + node.linked
    if own & flags.NO_SIZE and (node.tag == tags.P or not traits & tags.BLOCK):  # On a container it only closes gaps.
        own |= flags.ORNAMENT
    if node.tag == tags.NOSCRIPT and node.plain < _NOTICE_BYTES:
        return flags.ORNAMENT
    if own & flags.HIDDEN and (own & flags.REVEALED or is_folded(html, node)):
        own = own & ~flags.HIDDEN | flags.FOLDED * (not own & flags.REVEALED)
    is_generic = node.tag in (tags.SPAN, tags.DIV)
    if own & flags.MATHJAX_DRAWING and is_generic and not node.holds & tags.PARAGRAPH:
        own |= flags.ORNAMENT if has_tex_scripts else flags.EMBEDDED
    if own & flags.MATH_CLASS and is_generic and node.end == number + 2 and nodes[number + 1].tag == tags.TEXT:
        own |= flags.EMBEDDED
    if node.tag == tags.IMG:
        own |= around["flags"] & flags.MATH_CLASS
    if traits & tags.FORMULA or (node.tag == tags.IMG and own & (flags.MATH_CLASS | flags.DROP_CAP)):
        own |= flags.EMBEDDED
    if node.holds & (tags.HEADING | tags.PARAGRAPH | tags.LIST) and size > _MINOR_LINK_BYTES:
        own &= ~(flags.EMBEDDED | flags.MATH_CLASS)
    if size > _LETTER_BYTES:
        own &= ~flags.DROP_CAP
    if not own & flags.HAS_TARGET or node.tag != tags.A:
        own &= ~flags.IN_PAGE

    if around["flags"] & flags.CODE:
        if node.tag == tags.BUTTON or (own & flags.TOOLBAR and traits & (tags.BLOCK | tags.LINK)):
            return flags.ORNAMENT
        if own & flags.LINE or traits & tags.PREFORMATTED:
            own |= flags.KEEPS_SPACES
    else:
        own = _as_listing(html, nodes, number, own)
    if own & flags.GUTTER or nodes[np.uintp(node.parent)].holds & tags.PREFORMATTED:
        own |= flags.ORNAMENT * _is_gutter(html, nodes, number, own, around["flags"] & flags.CODE > 0)
    return own


@helper
def _as_listing(html: np.ndarray, nodes: np.ndarray, number: int, own: int) -> int:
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
        second_line = find(html, NEWLINE, as_int(node.start), as_int(node.stop)) + 1
        parent = nodes[np.uintp(node.parent)]
        if node.tag == tags.CODE:
            is_styled = own & (flags.KEEPS_SPACES | flags.KEEPS_LINES | flags.LINE | flags.HIGHLIGHTED) > 0
            has_third_line = find(html, NEWLINE, second_line, as_int(node.stop)) < node.stop
            is_alone = parent.plain == node.plain and not tags.TRAITS[parent.tag] & (tags.HEADING | tags.LINK)
            is_listing = has_breaks or (is_styled and second_line < node.stop) or (is_alone and has_third_line)
        elif node.tag == tags.DIV:
            is_styled = own & (flags.KEEPS_SPACES | flags.MONOSPACE) > 0
            is_listing = is_styled and (has_breaks or second_line < node.stop)
            # Doxygen, and many a blog: a line in each child.
            first = number + 1 + (nodes[number + 1].tag == tags.TEXT) if node.end > number + 2 else number
            if own & flags.HIGHLIGHTED and first > number and nodes[first].tag == tags.DIV:
                is_listing = is_listing or _is_code_line(html, nodes[first])
    if not is_listing:
        return own & ~(flags.CODE | flags.KEEPS_SPACES)
    return own | flags.CODE | flags.KEEPS_SPACES * (own & flags.KEEPS_LINES > 0 or not node.holds & tags.BREAK)


_LINE_CLASS = literal('line"')


@helper
def _is_code_line(html: np.ndarray, node: np.void) -> bool:
    return matches(html, as_int(node["classes"]), _LINE_CLASS)


@helper
def _is_gutter(html: np.ndarray, nodes: np.ndarray, number: int, own: int, in_code: bool) -> bool:
    """Line numbers are known by their class, or by counting up beside a listing."""
    node = nodes[np.uintp(number)]
    parent = nodes[np.uintp(node.parent)]
    count, counts_up = count_numbers(html, nodes, number)
    if not count:
        return False
    if own & flags.GUTTER:
        return in_code or parent.holds & tags.PREFORMATTED > 0 or (counts_up and count > 1)
    if node.tag == tags.TD:  # A table of examples may number its rows.
        return counts_up and (count > 1 or node.holds & tags.PREFORMATTED > 0) and node.end < parent.end
    is_beside_code = parent.plain > 2 * node.plain and parent.plain < 200 * count
    return counts_up and count > 1 and is_beside_code and not own & flags.CODE


@helper
def count_numbers(html: np.ndarray, nodes: np.ndarray, number: int) -> tuple[int, bool]:
    """How many numbers an element holds, or 0 if it holds other text too; and whether they count up."""
    count, counts_up, last = 0, True, 0
    for inner in range(number + 1, min(nodes[number].end, number + 1 + _MAX_GUTTER_NODES)):
        node = nodes[np.uintp(inner)]
        at = as_int(node.start)
        while node.tag == tags.TEXT and at < node.stop:
            byte = peek(html, at)
            if is_digit(byte):
                value = 0
                while is_digit(peek(html, at)):
                    value, at = value * 10 + peek(html, at) - DIGIT_ZERO, at + 1
                count, counts_up, last = count + 1, counts_up and (not count or value == last + 1), value
                at += peek(html, at) in (_DOT, _COLON, _BAR)
            elif is_space(byte) or byte == 0xC2 or byte == 0xA0:
                at += 1
            elif byte == AMPERSAND and matches(html, at, _NO_BREAK_SPACE):
                at += len(_NO_BREAK_SPACE)
            else:
                return 0, False
    return count, counts_up


_DOT, _COLON, _BAR = b".:|"
_MAX_GUTTER_NODES = 20_000


@helper
def mark_of(nodes: np.ndarray, number: int, own: int, around: np.void) -> int:
    """The mark that an element's text stands between, outside code; or 0."""
    node = nodes[np.uintp(number)]
    traits = tags.TRAITS[np.uintp(node.tag)]
    if traits & tags.BLOCK or node.holds & tags.BLOCK:
        return 0
    if node.tag == tags.SUP or own & flags.RAISED:
        return marks.RAISED
    if node.tag == tags.SUB or own & flags.LOWERED:
        return marks.LOWERED
    if traits & tags.INLINE_CODE:
        return 0 if around["inside"] & tags.INLINE_CODE else marks.INLINE_CODE
    if (node.tag == tags.A or node.tag == tags.BUTTON) and node.plain + node.linked <= _MINOR_LINK_BYTES:
        holds_raised = node.end > number + 1 and nodes[number + 1].tag == tags.SUP
        is_raised = around["mark"] == marks.RAISED or around["tag"] == tags.SUP
        if own & flags.IN_PAGE or around["inside"] & tags.HEADING or holds_raised or is_raised:
            return marks.MINOR_LINK
    return 0
