"""Boils a tag's attributes down to a few flags and the hashed words of its class, id and role."""

import numpy as np

from datapipe_assets.resources.extractor_model import WORD_BITS
from datapipe_assets.stages.extract.fast.cursor import (
    APOSTROPHE,
    BANG,
    EQUALS,
    GT,
    HASH_SIGN,
    QUOTE,
    SEMICOLON,
    SLASH,
    SPACE,
    as_int,
    extend_hash,
    find,
    helper,
    is_letter,
    is_space,
    literal,
    look_up,
    matches,
    name_table,
    peek,
    read_name,
)

# The first six flags reach the parsed tree.
HIDDEN, PREFORMATTED, RENUMBERED, DESCRIPTION, ARTICLE, IN_PAGE, SELF_CLOSED, TEX, NO_SIZE = (
    1 << bit for bit in range(9)
)
MAX_WORDS = 10

_CLASS, _WORDS, _STYLE, _HIDDEN, _ARIA_HIDDEN, _HREF, _START, _TYPE, _NAME, _CONTENT = range(1, 11)
_ATTRIBUTES = name_table(
    {"class": _CLASS, "style": _STYLE, "hidden": _HIDDEN, "aria-hidden": _ARIA_HIDDEN, "href": _HREF}
    | {"start": _START, "reversed": _START, "type": _TYPE, "name": _NAME, "property": _NAME, "content": _CONTENT}
    | dict.fromkeys(["id", "role", "itemprop", "rel", "data-testid"], _WORDS)
)
_HIDING = (
    "hidden hide is-hidden d-none sr-only visually-hidden visuallyhidden screen-reader-text element-invisible "
    "headerlink mw-editsection linenos lineno jammer"
)
_SHOWING = " ".join(
    f"{size}:{display} d-{size}-{display}"
    for size in ("sm", "md", "lg", "xl")
    for display in ("block", "flex", "grid", "inline", "inline-block", "table-cell")
)
_SHOWN_WHEN_WIDE = 1 << 9
_CLASSES = name_table(dict.fromkeys(_HIDING.split(), HIDDEN) | dict.fromkeys(_SHOWING.split(), _SHOWN_WHEN_WIDE))
_DECLARATIONS = name_table(
    dict.fromkeys(["display:none", "visibility:hidden", "visibility:collapse"], HIDDEN)
    | dict.fromkeys([f"{side}:-{far}px" for side in ("left", "top", "text-indent") for far in (9999, 10000)], HIDDEN)
    | dict.fromkeys(["font-size:0", "font-size:0px"], NO_SIZE)
    | dict.fromkeys(["white-space:pre", "white-space:pre-wrap"], PREFORMATTED)
)
_TRUE, _UNTIL, _TEX, _ARTICLE, _DESCRIPTION = map(literal, ["true", "until", "math/", "article:", "description"])


@helper
def read_attributes(html: np.ndarray, at: int, words: np.ndarray, count: int) -> tuple[int, int, int, int, int]:
    """Adds to the `count` words. Returns where the tag ends, its flags, the new count, and the span of `content`."""
    flags = content = content_end = 0
    while at < len(html) and peek(html, at) != GT:
        byte = peek(html, at)
        if byte <= SPACE or byte in (SLASH, EQUALS):
            at += 1
            flags |= SELF_CLOSED if byte == SLASH and peek(html, at) == GT else 0
            continue
        name, at = read_name(html, at)
        start, end, at = _read_value(html, at)
        attribute = look_up(_ATTRIBUTES, name)
        if attribute in (_CLASS, _WORDS):
            count = add_words(html, start, end, words, count)
            if attribute == _CLASS:
                flags |= _class_flags(html, start, end)
        elif attribute == _STYLE:
            flags |= _style_flags(html, start, end)
        elif attribute == _HREF:
            flags |= IN_PAGE if peek(html, start) == HASH_SIGN else 0
        elif attribute == _HIDDEN:
            flags |= 0 if matches(html, start, _UNTIL) else HIDDEN
        elif attribute == _ARIA_HIDDEN:
            flags |= HIDDEN if matches(html, start, _TRUE) else 0
        elif attribute == _START:
            flags |= RENUMBERED
        elif attribute == _TYPE:
            flags |= TEX if matches(html, start, _TEX) else 0
        elif attribute == _NAME:
            flags |= ARTICLE if matches(html, start, _ARTICLE) else 0
            flags |= DESCRIPTION if matches(html, end - len(_DESCRIPTION), _DESCRIPTION) else 0
        elif attribute == _CONTENT:
            content, content_end = start, end
    return at + 1, flags, count, content, content_end


@helper
def _read_value(html: np.ndarray, at: int) -> tuple[int, int, int]:
    while is_space(peek(html, at)):
        at += 1
    if peek(html, at) != EQUALS:
        return at, at, at
    at += 1
    while is_space(peek(html, at)):
        at += 1
    byte = peek(html, at)
    if byte in (QUOTE, APOSTROPHE):
        end = find(html, byte, at + 1)
        return at + 1, end, end + 1
    end = at
    while peek(html, end) > SPACE and peek(html, end) != GT:
        end += 1
    return at, end, end


@helper
def add_words(html: np.ndarray, at: int, end: int, words: np.ndarray, count: int) -> int:
    """`post-body`, `post_body2` and `postBody` all give the same two words."""
    while at < end and count < MAX_WORDS:
        start, value = at, 0
        while at < end and is_letter(peek(html, at)):
            byte = peek(html, at)
            value = extend_hash(value, byte)
            at += 1
            if byte >= 97 and peek(html, at) < 97:
                break
        if at - start > 1:
            words[count] = word_number(value)
            count += 1
        at = max(at, start + 1)
    return count


@helper
def word_number(value: int) -> int:
    return as_int((np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - WORD_BITS))


@helper
def _class_flags(html: np.ndarray, start: int, end: int) -> int:
    flags = value = 0
    for at in range(start, end):
        byte = peek(html, at)
        if byte > SPACE:
            value = extend_hash(value, byte)
        else:
            flags |= look_up(_CLASSES, value)
            value = 0
    flags |= look_up(_CLASSES, value)
    return 0 if flags & _SHOWN_WHEN_WIDE else flags


@helper
def _style_flags(html: np.ndarray, start: int, end: int) -> int:
    flags = value = 0
    for at in range(start, end):
        byte = peek(html, at)
        if byte in (SEMICOLON, BANG):
            flags |= look_up(_DECLARATIONS, value)
            value = 0
        elif byte > SPACE:
            value = extend_hash(value, byte)
    return flags | look_up(_DECLARATIONS, value)
