"""Walks the tree and cuts its shown text into blocks."""

import numpy as np

from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.listings import count_numbers
from datapipe_assets.stages.extract.layout.pen import (
    AFTER_BLOCK,
    AFTER_ELEMENT,
    AFTER_LINK,
    BETWEEN_ELEMENTS,
    BETWEEN_LINKS,
    NO_SEAM,
    NONE,
    break_line,
    close_block,
    end_line,
    put,
    put_space,
    write_placeholder,
    write_text,
)
from datapipe_assets.stages.extract.layout.roles import INHERITED, is_menu, mark_of, role_of
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import NEWLINE, SPACE, as_int, kernel, small_helper

_PARAGRAPH_BYTES = 150
_MAIN_TAGS = tags.MAIN | tags.ARTICLE | tags.TOP_HEADING
_SIGN_OF_MAIN_TEXT = 3  # Hidden text with one of those tags counts so many times.


@kernel
def cut_blocks(
    html: np.ndarray,
    nodes: np.ndarray,
    facts: np.void,
    keeps_menus: bool,
    unveils: bool,
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    text: np.ndarray,
    pens: np.ndarray,
) -> None:
    """With `unveils`, hidden elements that hold as much as a paragraph count as shown."""
    pen, number, current = pens[0], 1, 0
    text[0], pen.size, pen.start, pen.holder = NEWLINE, 1, 1, NONE
    _open_root(elements[0], len(nodes))
    pen.elements = 1
    counts[0] = 0
    while True:
        around, row = elements[np.uintp(current)], counts[np.uintp(pen.blocks)]
        if number >= around.until:
            if not current or (_leave(pen, text, elements, current) and not pen.after_drop_cap):
                close_block(pen, text, blocks, counts)
            if not current:
                return
            current = as_int(around.parent)
            continue
        node = nodes[np.uintp(number)]
        if node.tag == tags.TEXT:
            write_text(pen, text, html, nodes, number, around, current, row)
            number += 1
            continue

        traits, in_code = tags.TRAITS[np.uintp(node.tag)], around.flags & flags.CODE > 0
        if _is_passed_over(node, number, around, keeps_menus):
            own, ends_block = flags.ORNAMENT, traits & tags.BLOCK > 0 and node.tag != tags.NOSCRIPT and not in_code
        else:
            own, ends_block = role_of(html, nodes, number, around, facts["has_tex_scripts"] > 0), False
        if own & flags.HIDDEN and node.plain >= _PARAGRAPH_BYTES and not own & flags.ORNAMENT:
            pen.hidden += node.plain * (_SIGN_OF_MAIN_TEXT if (node.holds | traits) & _MAIN_TAGS else 1)
            own = own & ~flags.HIDDEN | flags.FOLDED if unveils else own
        is_shown = not own & (flags.HIDDEN | flags.ORNAMENT)
        row[layout.TAGS] += 1
        if is_shown and traits & (tags.LINK | tags.PICTURE_OR_INPUT):
            row[layout.LINKS if node.tag == tags.A else layout.IMAGES if node.tag == tags.IMG else layout.INPUTS] += 1
        opens = is_shown and (own & flags.EMBEDDED > 0 or not traits & tags.VOID)
        if opens:
            current = _open_element(pen, elements, current, node, number, own)
            ends_block = _is_block(elements[np.uintp(current)], in_code)
        elif is_shown and node.tag == tags.BR:
            ends_block = break_line(pen, text, around.flags, row)
        if ends_block and not pen.after_drop_cap:
            close_block(pen, text, blocks, counts)
        if opens:
            _enter(pen, text, html, nodes, elements, current)
        if opens and own & flags.EMBEDDED:
            write_placeholder(pen, text, number, current, counts[np.uintp(pen.blocks)])
        number = number + 1 if opens and not own & flags.EMBEDDED else as_int(node.end)


@small_helper
def _is_passed_over(node: np.void, number: int, around: np.void, keeps_menus: bool) -> bool:
    """Most elements are empty or in menus, and need no look at their classes."""
    traits = tags.TRAITS[np.uintp(node["tag"])]
    if traits & tags.UNSHOWN:
        return not node["flags"] & (flags.REVEALED | flags.EMBEDDED)
    if around["flags"] & flags.CODE or traits & (tags.CELL | tags.ROW | tags.BREAK | tags.FORMULA):
        return False
    if node["plain"] or node["linked"] or (node["holds"] | traits) & tags.PICTURE_OR_INPUT:
        return not keeps_menus and is_menu(node, around["follows_prose"] > 0)
    return traits & tags.BLOCK > 0 or (node["end"] == number + 1 and not node["style_end"])


@small_helper
def _open_root(root: np.void, node_count: int) -> None:
    root["tag"], root["until"] = tags.BODY, node_count
    root["flags"] = root["inside"] = root["node"] = root["parent"] = root["depth"] = root["number"] = 0
    root["item"] = root["cell"] = root["table"] = root["frame"] = root["level"] = root["mark"] = root["start"] = 0
    root["children"] = root["first_block"] = root["end_block"] = root["follows_prose"] = 0


@small_helper
def _open_element(pen: np.void, elements: np.ndarray, parent_number: int, node: np.void, at: int, own: int) -> int:
    number, tag = pen["elements"], as_int(node["tag"])
    element, parent, traits = elements[np.uintp(number)], elements[np.uintp(parent_number)], tags.TRAITS[np.uintp(tag)]
    pen["elements"] += 1
    if (tag == tags.A and not own & flags.HAS_TARGET) or (own & flags.ENDED and traits & tags.FORMATTING):
        tag, traits = tags.SPAN, 0
    elif tag == tags.BLOCKQUOTE and own & flags.FOR_LAYOUT:
        tag, traits = tags.DIV, tags.BLOCK
    element.tag, element.node, element.until = tag, at, node["end"]
    element.parent, element.depth = parent_number, parent.depth + 1
    element.flags, element.inside = own | parent.flags & INHERITED, parent.inside | traits
    if tag == tags.P or tag == tags.A:  # Sphinx puts a formula's image in a paragraph of its own.
        element.flags |= parent.flags & flags.MATH_CLASS
    element.item = number if tag == tags.LI else parent.item
    element.table = number if tag == tags.TABLE else parent.table
    element.cell = number if traits & tags.CELL else 0 if tag == tags.TABLE else parent.cell
    element.frame = number if traits & (tags.ITEM | tags.DEFINITION | tags.QUOTE) else parent.frame
    element.level = tag - tags.H1 + 1 if traits & tags.HEADING else parent.level
    element.children = element.first_block = element.end_block = element.mark = 0
    element.follows_prose = parent.follows_prose
    parent.children += traits & (tags.ITEM | tags.CELL) > 0
    parent.follows_prose |= tag == tags.P and node["plain"] >= _PARAGRAPH_BYTES // 2
    element.number = parent.children
    return number


@small_helper
def _is_block(element: np.void, in_code: bool) -> bool:
    own = element["flags"]
    if in_code or own & flags.CODE:
        return not in_code
    if own & (flags.INLINE | flags.DROP_CAP) and element["tag"] == tags.DIV:
        return False
    return tags.TRAITS[np.uintp(element["tag"])] & tags.BLOCK > 0


@small_helper
def _is_code_line(element: np.void) -> bool:
    traits = tags.TRAITS[np.uintp(element["tag"])]
    return element["flags"] & flags.LINE > 0 or (traits & tags.BLOCK > 0 and not traits & tags.CELL)


@small_helper
def _enter(
    pen: np.void, text: np.ndarray, html: np.ndarray, nodes: np.ndarray, elements: np.ndarray, number: int
) -> None:
    element = elements[np.uintp(number)]
    around, own = elements[np.uintp(element.parent)], element.flags
    if around.flags & flags.CODE:
        if _is_code_line(element):
            end_line(pen, text, True)
            pen["owes_line"] = False
        elif element.tag == tags.SUP or element.tag == tags.SUB:
            element.mark = marks.RAISED if element.tag == tags.SUP else marks.LOWERED
        elif text[pen["size"] - 1] == NEWLINE and not own & flags.NUMBER_LITERAL and around.mark != marks.LINE_NUMBER:
            is_short = element.until - element.node <= 3
            if is_short and count_numbers(html, nodes, as_int(element.node))[0] == 1:
                element.mark = marks.LINE_NUMBER
    elif not own & flags.CODE:
        if own & flags.LINE and not own & flags.DROP_CAP:
            end_line(pen, text, False)
        elif around.flags & flags.SPACED or own & flags.APART:
            put_space(pen, text)
        if pen["seam"] == AFTER_ELEMENT or pen["seam"] == AFTER_LINK:
            pen["seam"] = BETWEEN_LINKS if pen["seam"] == AFTER_LINK and element.tag == tags.A else BETWEEN_ELEMENTS
        if not own & flags.EMBEDDED:
            element.mark = mark_of(nodes, as_int(element.node), own, around)
    if element.mark:
        put(pen, text, element.mark)
        pen["is_marked"], pen["seam"] = True, NO_SEAM
    element.start = pen["size"]


@small_helper
def _leave(pen: np.void, text: np.ndarray, elements: np.ndarray, number: int) -> bool:
    """Whether the block ends here."""
    element = elements[np.uintp(number)]
    around, own, traits = elements[np.uintp(element.parent)], element.flags, tags.TRAITS[np.uintp(element.tag)]
    if pen["lowest"] == number:
        pen["lowest"] = element.parent
    if element.mark:
        put(pen, text, element.mark + 1)
        pen["is_marked"] = True
    pen["seam"] = AFTER_BLOCK if traits & tags.BLOCK else AFTER_LINK if element.tag == tags.A else AFTER_ELEMENT
    if around.flags & flags.CODE:
        is_always_a_line = own & flags.LINE or traits & (tags.ITEM | tags.ROW | tags.PREFORMATTED)
        if is_always_a_line and pen["size"] == element.start:
            put(pen, text, NEWLINE)
            pen["owes_line"] = True
        elif _is_code_line(element):
            end_line(pen, text, True)
        return False
    if own & flags.CODE:
        if pen["holder"] != NONE:
            pen["holder"] = number
        return True
    if own & flags.DROP_CAP:
        pen["after_drop_cap"], pen["seam"] = True, AFTER_BLOCK if traits & tags.BLOCK else NO_SEAM
        pen["size"] -= text[pen["size"] - 1] == SPACE
    elif own & flags.LINE:
        end_line(pen, text, False)
    elif around.flags & flags.SPACED:
        put_space(pen, text)
    return _is_block(element, False)
