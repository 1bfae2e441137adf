"""Decides what an element is: left out, a formula, a listing, a line, or marked text."""

import numpy as np

from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.layout.listings import as_listing, is_gutter
from datapipe_assets.stages.extract.layout.styles import FOLDING_WORDS, flags_of, is_named
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import small_helper

INHERITED = flags.CODE | flags.KEEPS_LINES | flags.KEEPS_SPACES | flags.IN_PAGE | flags.ARIA_HIDDEN | flags.FOLDED
_MENU_LINKS, _MENU_LINK_BYTES, _MENU_PLAIN_BYTES = 5, 24, 200
_NOTICE_BYTES = 400  # A longer `noscript` may be the page itself, as some forums serve it to crawlers.
_MINOR_LINK_BYTES = 32
_LETTER_BYTES = 8  # Enough for a quotation mark and a letter, or for a character reference.


@small_helper
def is_menu(node: np.void, follows_prose: bool) -> bool:
    """Lists of short links are most of a page's elements. One that follows a paragraph is left to the model."""
    if node["tag"] == tags.NAV:
        return node["plain"] < _MENU_PLAIN_BYTES + node["linked"]
    if node["tag"] != tags.UL or node["plain"] or follows_prose:
        return False
    return node["links"] >= _MENU_LINKS and node["linked"] < node["links"] * _MENU_LINK_BYTES


@small_helper
def role_of(html: np.ndarray, nodes: np.ndarray, number: int, around: np.void, has_tex_scripts: bool) -> int:
    """The element's flags, with only those left that take effect here."""
    node = nodes[np.uintp(number)]
    own, traits, size = flags_of(html, node), tags.TRAITS[np.uintp(node.tag)], node.plain + node.linked
    if own & flags.NO_SIZE and (node.tag == tags.P or not traits & tags.BLOCK):  # On a container it only closes gaps.
        own |= flags.ORNAMENT
    if node.tag == tags.NOSCRIPT and node.plain < _NOTICE_BYTES:
        return flags.ORNAMENT
    if own & flags.HIDDEN and (own & flags.REVEALED or is_named(html, node, FOLDING_WORDS)):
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
    if node.holds & (tags.HEADING | tags.PARAGRAPH | tags.LIST) and size > _MINOR_LINK_BYTES:  # No formula, then.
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
        own = as_listing(html, nodes, number, own)
    if own & flags.GUTTER or nodes[np.uintp(node.parent)].holds & tags.PREFORMATTED:
        own |= flags.ORNAMENT * is_gutter(html, nodes, number, own, around["flags"] & flags.CODE > 0)
    return own


@small_helper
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
