"""Walks the tree and cuts its shown text into blocks."""

import numpy as np

from datapipe_assets.stages.extract.cursor import (
    DIGIT_ZERO,
    NEWLINE,
    RETURN,
    SPACE,
    as_int,
    helper,
    is_digit,
    is_letter,
    kernel,
    peek,
    record,
)
from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.roles import INHERITED, count_numbers, is_menu, mark_of, role_of
from datapipe_assets.stages.extract.layout.text import LITERAL, copy_text, count_text
from datapipe_assets.stages.extract.scan import flags, tags

PEN = record("size start holder lowest blocks elements seam is_marked owes_line after_drop_cap hidden shown", np.int64)
"""The state of writing. `size` is the text's, and `start` the open block's. `holder` is the element that holds all of
that block's text so far, and `lowest` the outermost one visited since. `seam` says what lay between the last text and
the next. `owes_line` says that a newline was written for a line's end, so that one in the text would be the same.
`hidden` and `shown` are bytes of text outside links."""

_NONE = -1
_NO_SEAM, _AFTER_ELEMENT, _BETWEEN_ELEMENTS, _AFTER_LINK, _BETWEEN_LINKS, _AFTER_BLOCK = range(6)
_PARAGRAPH_BYTES = 150
_FORMULA_WORDS = 3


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
    text[0], pen.size, pen.start, pen.holder = NEWLINE, 1, 1, _NONE
    _open_root(elements[0], len(nodes))
    pen.elements = 1
    counts[0] = 0
    while True:
        around, row = elements[np.uintp(current)], counts[np.uintp(pen.blocks)]
        ends_block = False
        if number >= around.until:
            ends_block = _leave(pen, text, elements, current) or not current
            if not current:
                _close_block(pen, text, blocks, counts)
                return
            current = as_int(around.parent)
        elif nodes[np.uintp(number)].tag == tags.TEXT:
            _write_text(pen, text, html, nodes, number, around, current, row)
            number += 1
        else:
            node = nodes[np.uintp(number)]
            traits, in_code = tags.TRAITS[np.uintp(node.tag)], around.flags & flags.CODE > 0
            row[layout.TAGS] += 1
            is_empty = not node.plain + node.linked and not (node.holds | traits) & tags.PICTURE_OR_INPUT
            is_idle = is_empty and not in_code and not traits & (tags.CELL | tags.ROW | tags.BREAK | tags.FORMULA)
            if traits & tags.UNSHOWN and not node.flags & (flags.REVEALED | flags.EMBEDDED):
                own = flags.ORNAMENT
            elif (is_idle and traits & tags.BLOCK) or (not keeps_menus and is_menu(node, around, around.prose > 1)):
                own, ends_block = flags.ORNAMENT, not in_code and node.tag != tags.NOSCRIPT
            elif is_idle and node.end == number + 1 and not node.style_end:
                own = flags.ORNAMENT
            else:
                own = role_of(html, nodes, number, around, facts["has_tex_scripts"] > 0)
            if own & flags.HIDDEN and node.plain >= _PARAGRAPH_BYTES and not own & flags.ORNAMENT:
                pen.hidden += node.plain
                own = own & ~flags.HIDDEN | flags.FOLDED if unveils else own

            if own & (flags.HIDDEN | flags.ORNAMENT):
                number = as_int(node.end)
            elif node.tag == tags.BR:
                ends_block = _break_line(pen, text, around.flags, row)
                number += 1
            else:
                row[layout.LINKS] += node.tag == tags.A
                row[layout.IMAGES] += node.tag == tags.IMG
                row[layout.INPUTS] += node.tag == tags.INPUT
                if traits & tags.PICTURE_OR_INPUT and not own & flags.EMBEDDED:
                    number += 1
                    continue
                inner = _open_element(pen, elements, current, node, number, own)
                if _starts_block(elements[inner], in_code) and not pen.after_drop_cap:
                    _close_block(pen, text, blocks, counts)
                _enter(pen, text, html, nodes, elements, inner)
                current, number = inner, number + 1
                if own & flags.EMBEDDED:
                    _write_placeholder(pen, text, number - 1, inner, counts[np.uintp(pen.blocks)])
                    number = as_int(node.end)
        if ends_block and not pen.after_drop_cap:
            _close_block(pen, text, blocks, counts)


@helper
def _open_root(root: np.void, node_count: int) -> None:
    root["tag"], root["until"] = tags.BODY, node_count
    root["flags"] = root["inside"] = root["node"] = root["parent"] = root["depth"] = root["number"] = 0
    root["item"] = root["cell"] = root["table"] = root["frame"] = root["level"] = root["mark"] = root["start"] = 0
    root["children"] = root["first_block"] = root["end_block"] = root["prose"] = 0


@helper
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
    element.children = element.first_block = element.end_block = element.mark = element.prose = 0
    parent.children += traits & (tags.ITEM | tags.CELL) > 0
    parent.prose += tag == tags.P and node["plain"] >= _PARAGRAPH_BYTES // 2
    element.number = parent.children
    return number


@helper
def _starts_block(element: np.void, in_code: bool) -> bool:
    own = element["flags"]
    if in_code or own & flags.CODE:
        return not in_code
    if own & (flags.INLINE | flags.DROP_CAP) and element["tag"] == tags.DIV:
        return False
    return tags.TRAITS[np.uintp(element["tag"])] & tags.BLOCK > 0


@helper
def _is_code_line(element: np.void) -> bool:
    traits = tags.TRAITS[np.uintp(element["tag"])]
    return element["flags"] & flags.LINE > 0 or (traits & tags.BLOCK > 0 and not traits & tags.CELL)


@helper
def _enter(
    pen: np.void, text: np.ndarray, html: np.ndarray, nodes: np.ndarray, elements: np.ndarray, number: int
) -> None:
    element = elements[np.uintp(number)]
    around, own = elements[np.uintp(element.parent)], element.flags
    if around.flags & flags.CODE:
        if _is_code_line(element):
            _end_line(pen, text)
            pen["owes_line"] = False
        elif element.tag == tags.SUP or element.tag == tags.SUB:
            element.mark = marks.RAISED if element.tag == tags.SUP else marks.LOWERED
        elif text[pen["size"] - 1] == NEWLINE and not own & flags.NUMBER_LITERAL and around.mark != marks.LINE_NUMBER:
            is_short = element.until - element.node <= 3
            if is_short and count_numbers(html, nodes, as_int(element.node))[0] == 1:
                element.mark = marks.LINE_NUMBER
    elif not own & flags.CODE:
        if own & flags.LINE and not own & flags.DROP_CAP:
            _end_line(pen, text)
        elif around.flags & flags.SPACED:
            _put_space(pen, text)
        if pen["seam"] == _AFTER_ELEMENT or pen["seam"] == _AFTER_LINK:
            pen["seam"] = _BETWEEN_LINKS if pen["seam"] == _AFTER_LINK and element.tag == tags.A else _BETWEEN_ELEMENTS
        if not own & flags.EMBEDDED:
            element.mark = mark_of(nodes, as_int(element.node), own, around)
    if element.mark:
        _put(pen, text, element.mark)
        pen["is_marked"], pen["seam"] = True, _NO_SEAM
    element.start = pen["size"]


@helper
def _leave(pen: np.void, text: np.ndarray, elements: np.ndarray, number: int) -> bool:
    """Whether the block ends here."""
    element = elements[np.uintp(number)]
    around, own, traits = elements[np.uintp(element.parent)], element.flags, tags.TRAITS[np.uintp(element.tag)]
    if pen["lowest"] == number:
        pen["lowest"] = element.parent
    if element.mark:
        _put(pen, text, element.mark + 1)
    pen["seam"] = _AFTER_BLOCK if traits & tags.BLOCK else _AFTER_LINK if element.tag == tags.A else _AFTER_ELEMENT
    if around.flags & flags.CODE:
        is_always_a_line = own & flags.LINE or traits & (tags.ITEM | tags.ROW | tags.PREFORMATTED)
        if is_always_a_line and pen["size"] == element.start:
            _put(pen, text, NEWLINE)
            pen["owes_line"] = True
        elif _is_code_line(element):
            _end_line(pen, text)
        return False
    if own & flags.CODE:
        if pen["holder"] != _NONE:
            pen["holder"] = number
        return True
    if own & flags.DROP_CAP:
        pen["after_drop_cap"], pen["seam"] = True, _AFTER_BLOCK if traits & tags.BLOCK else _NO_SEAM
        pen["size"] -= text[pen["size"] - 1] == SPACE
    elif own & flags.LINE:
        _end_line(pen, text)
    elif around.flags & flags.SPACED:
        _put_space(pen, text)
    return _starts_block(element, False)


@helper
def _write_text(
    pen: np.void,
    text: np.ndarray,
    html: np.ndarray,
    nodes: np.ndarray,
    number: int,
    around: np.void,
    current: int,
    row: np.ndarray,
) -> None:
    node, mode = nodes[np.uintp(number)], around["flags"] & ~LITERAL
    at, seam = as_int(node.start), pen["seam"]
    if not node.plain and not mode & (flags.CODE | flags.KEEPS_LINES):
        if not (pen["after_drop_cap"] and seam == _AFTER_BLOCK):
            _put_space(pen, text)
        return
    pen["seam"] = _NO_SEAM
    if mode & flags.CODE:
        before_block = node.end < around["until"] and tags.TRAITS[nodes[node.end].tag] & tags.BLOCK
        is_between_lines = (seam == _AFTER_BLOCK or before_block) and not around["inside"] & tags.PREFORMATTED
        is_in_scaffold = tags.TRAITS[around["tag"]] & (tags.LIST | tags.IN_TABLE | tags.ROW_GROUP | tags.ROW)
        if not node.plain and (is_between_lines or is_in_scaffold):
            return
        if pen["owes_line"]:
            at += peek(html, at) == RETURN
            at += peek(html, at) == NEWLINE
        pen["owes_line"] = False
        mode |= LITERAL if around["tag"] == tags.XMP else 0
    elif _are_apart(text, pen["size"], peek(html, at), seam) and not around["inside"] & tags.INLINE_CODE:
        _put(pen, text, SPACE)
    start = pen["size"]
    pen["size"] = end = copy_text(html, at, as_int(node.stop), mode, text, start)
    while end > start and (text[end - 1] == SPACE or text[end - 1] == NEWLINE):
        end -= 1
    if end > start:
        added = count_text(text, start, end, row)
        row[layout.SIZE] += added
        row[layout.LINKED] += added if around["inside"] & tags.LINK else 0
        row[layout.EMPHASISED] += added if around["inside"] & tags.EMPHASIS else 0
        row[layout.LINKED_IN_PAGE] += added if mode & flags.IN_PAGE else 0
        pen["shown"] += 0 if around["inside"] & tags.LINK else end - start
        _hold(pen, current)


@helper
def _are_apart(text: np.ndarray, size: int, following: int, seam: int) -> bool:
    """Whether a style sheet must be parting two elements that no white space parts, as in `<b>Anna</b><i>Admin</i>`."""
    if seam not in (_BETWEEN_ELEMENTS, _BETWEEN_LINKS):
        return False
    last = as_int(text[size - 1])
    if not (is_letter(last) or is_digit(last)) or not (is_letter(following) or is_digit(following)):
        return False
    is_capital = is_letter(following) and following < 97
    return (is_capital and not (is_letter(last) and last < 97)) or (seam == _BETWEEN_LINKS and is_digit(following))


@helper
def _write_placeholder(pen: np.void, text: np.ndarray, node_number: int, element: int, row: np.ndarray) -> None:
    _put(pen, text, marks.EMBEDDED)
    unit = 100_000
    while unit:
        _put(pen, text, DIGIT_ZERO + node_number // unit % 10)
        unit //= 10
    _put(pen, text, marks.EMBEDDED + 1)
    pen["is_marked"], pen["owes_line"], pen["seam"] = True, False, _NO_SEAM
    row[layout.SIZE] += _FORMULA_WORDS
    _hold(pen, element)


@helper
def _hold(pen: np.void, element: int) -> None:
    pen["holder"] = pen["lowest"] = element if pen["holder"] == _NONE else pen["lowest"]
    pen["after_drop_cap"] = False


@helper
def _break_line(pen: np.void, text: np.ndarray, mode: int, row: np.ndarray) -> bool:
    """Whether this `<br>` is the second in a row, which ends a paragraph."""
    if mode & flags.CODE:
        if not pen["owes_line"] or pen["seam"] == _AFTER_BLOCK:
            _put(pen, text, NEWLINE)
        pen["owes_line"] = False
        return False
    row[layout.BREAKS] += 1
    is_second = text[pen["size"] - 1] == NEWLINE and not pen["owes_line"]
    _end_line(pen, text)
    pen["owes_line"] = False
    return is_second


@helper
def _end_line(pen: np.void, text: np.ndarray) -> None:
    if text[np.uintp(pen["size"] - 1)] != NEWLINE:
        _put(pen, text, NEWLINE)
        pen["owes_line"] = True


@helper
def _put_space(pen: np.void, text: np.ndarray) -> None:
    last = text[np.uintp(pen["size"] - 1)]
    if last != SPACE and last != NEWLINE:
        _put(pen, text, SPACE)


@helper
def _put(pen: np.void, text: np.ndarray, byte: int) -> None:
    text[np.uintp(pen["size"])] = byte
    pen["size"] += 1


@helper
def _close_block(pen: np.void, text: np.ndarray, blocks: np.ndarray, counts: np.ndarray) -> None:
    if pen["holder"] == _NONE:
        pen["size"] = pen["start"]
    else:
        while text[pen["size"] - 1] == SPACE or text[pen["size"] - 1] == NEWLINE:
            pen["size"] -= 1
        block = blocks[np.uintp(pen["blocks"])]
        block.element, block.start, block.end, block.is_marked = (
            pen["holder"],
            pen["start"],
            pen["size"],
            pen["is_marked"],
        )
        _put(pen, text, NEWLINE)
        pen["blocks"] += 1
        counts[np.uintp(pen["blocks"])] = 0
    pen["start"], pen["holder"], pen["is_marked"], pen["owes_line"] = pen["size"], _NONE, False, False
