"""Reads a tag's attributes into its node. Classes and styles are only located, since most are never looked at."""

import numpy as np

from datapipe_assets.stages.extract.cursor import (
    BACKSLASH,
    DOLLAR,
    EQUALS,
    GT,
    HASH_SIGN,
    SLASH,
    find_byte,
    is_space,
    literal,
    look_up,
    matches,
    name_table,
    read_name,
)
from datapipe_assets.stages.extract.scan import flags
from datapipe_assets.text.kernels import SPACE, is_any, is_letter, peek, small_helper

_HOLDERS = "latex tex math formula equation-content equation original-tex katex expr mathml"
FORMULA_ATTRIBUTES = [f"data-{name}" for name in _HOLDERS.split()]

_CLASS, _ID, _ROLE, _STYLE, _HIDDEN, _ARIA_HIDDEN, _HREF, _TYPE, _NAME, _CONTENT, _ALT, _SOURCE = range(-12, 0)
# A negative number names an attribute whose value is read; a positive one is the flags that its presence sets.
_ATTRIBUTES = name_table(
    {"class": _CLASS, "id": _ID, "style": _STYLE, "hidden": _HIDDEN, "aria-hidden": _ARIA_HIDDEN, "href": _HREF}
    | {"type": _TYPE, "name": _NAME, "property": _NAME, "content": _CONTENT, "alt": _ALT, "title": _ALT}
    | dict.fromkeys(["src", "data-src"], _SOURCE)
    | dict.fromkeys(["role", "itemprop", "rel", "data-testid"], _ROLE)
    | dict.fromkeys(["start", "reversed", "value", "rowspan", "colspan"], flags.COUNTED)
    | dict.fromkeys([*FORMULA_ATTRIBUTES, "data-cfemail", "eeimg"], flags.EMBEDDED)
    | {"onclick": flags.HAS_TARGET, "data-selectable-paragraph": flags.LINE, "shadowrootmode": flags.REVEALED}
)
_TRUE, _UNTIL, _TEX, _LINKED_DATA = map(literal, ["true", "until", "math/", "application/ld"])
_ARTICLE, _DESCRIPTION, _PRESENTATION = map(literal, ["article:", "description", "presentation"])
_STREAMED, _TEX_WORD, _MATH_WORD, _ESCAPED_BACKSLASH = map(literal, ["s:", "tex", "math", "%5c"])
_PERCENT, _QUERY, _CARET = b"%?^"
_MAX_ADDRESS = 2000


@small_helper
def read_attributes(html: np.ndarray, at: int, node: np.void, is_image: bool) -> int:
    """Returns where the tag's `>` stands. The `content` of a `meta` tag takes the place of the style."""
    node["classes"] = node["classes_end"] = node["id"] = node["id_end"] = 0
    node["role"] = node["role_end"] = node["style"] = node["style_end"] = found = 0
    while at < len(html) and peek(html, at) != GT:
        byte = peek(html, at)
        if byte <= SPACE or is_any(byte, "/="):
            at += 1
            if byte == SLASH and peek(html, at) == GT:
                found |= flags.SELF_CLOSED
            continue
        name, at = read_name(html, at)
        start, end, at = _read_value(html, at)
        attribute = look_up(_ATTRIBUTES, name)
        if attribute >= 0:
            found |= attribute
        elif attribute == _CLASS:
            if not node["classes_end"]:
                node["classes"], node["classes_end"] = start, end
        elif attribute == _HREF:
            found |= flags.HAS_TARGET | flags.IN_PAGE if peek(html, start) == HASH_SIGN else flags.HAS_TARGET
        elif attribute == _ID:
            node["id"], node["id_end"] = start, end
            found |= flags.REVEALED * matches(html, start, _STREAMED)  # React sends late parts of a page like this.
        elif attribute == _ROLE:
            if not node["role_end"]:
                node["role"], node["role_end"] = start, end
            found |= flags.FOR_LAYOUT * matches(html, start, _PRESENTATION)
        elif attribute in (_STYLE, _CONTENT):
            if attribute == _CONTENT or not node["style_end"]:
                node["style"], node["style_end"] = start, end
        elif attribute == _HIDDEN:
            found |= flags.HIDDEN * (not matches(html, start, _UNTIL))
        elif attribute == _ARIA_HIDDEN:
            found |= flags.ARIA_HIDDEN * matches(html, start, _TRUE)
        elif attribute == _TYPE:
            found |= flags.TEX_SCRIPT * matches(html, start, _TEX)
            found |= flags.LINKED_DATA * matches(html, start, _LINKED_DATA)
        elif attribute == _NAME:
            found |= flags.ARTICLE * matches(html, start, _ARTICLE)
            found |= flags.DESCRIPTION * matches(html, end - len(_DESCRIPTION), _DESCRIPTION)
        elif is_image and _may_be_tex(html, start, end, attribute == _SOURCE):
            found |= flags.EMBEDDED
    node["flags"] = found
    return at


@small_helper
def _read_value(html: np.ndarray, at: int) -> tuple[int, int, int]:
    while is_space(peek(html, at)):
        at += 1
    if peek(html, at) != EQUALS:
        return at, at, at
    at += 1
    while is_space(peek(html, at)):
        at += 1
    byte = peek(html, at)
    if is_any(byte, "\"'"):
        end = find_byte(html, byte, at + 1, len(html))
        return at + 1, end, end + 1
    end = at
    while peek(html, end) > SPACE and peek(html, end) != GT:
        end += 1
    return at, end, end


@small_helper
def _may_be_tex(html: np.ndarray, start: int, end: int, is_address: bool) -> bool:
    """A cheap first look at an image's text or address. `markdown/formulas.py` decides."""
    end = min(end, start + _MAX_ADDRESS)
    if not is_address:
        return (
            peek(html, start) == DOLLAR
            or min(find_byte(html, BACKSLASH, start, end), find_byte(html, _CARET, start, end)) < end
        )
    if min(find_byte(html, _QUERY, start, end), find_byte(html, _PERCENT, start, end)) == end:
        return False
    for at in range(start, end):
        byte = peek(html, at)
        if byte == BACKSLASH or (byte == _PERCENT and matches(html, at, _ESCAPED_BACKSLASH)):
            return True
        if matches(html, at, _MATH_WORD) or (matches(html, at, _TEX_WORD) and not is_letter(peek(html, at + 3))):
            return True
    return False
