"""Writes a slim page, and takes back the elements that turn out to be empty, hidden or menus.

A slim tag has one attribute at most, `a`: a character for its flags, then three for each word of its class and id.
"""

import numpy as np

from datapipe_assets.stages.extract.fast import tags
from datapipe_assets.stages.extract.fast.attributes import HIDDEN, NO_SIZE, PREFORMATTED, SELF_CLOSED
from datapipe_assets.stages.extract.fast.cursor import GT, LT, SLASH, SPACE, find, helper, literal, put
from datapipe_assets.stages.extract.fates import MAX_DEPTH

ZERO = 63
"""The 64 characters from this one on need no quotes or escapes in an attribute."""
VEILED_PARAGRAPHS = 5
"""A hidden element with so many paragraphs may be the page's text, waiting for a script to show it."""
NOWHERE = MAX_DEPTH + 1

_FIELDS = "size plain linked links paragraphs in_line tag flags depth unshown_from preformatted_from keeps_menus"
STATE = np.dtype([(name, np.int64) for name in _FIELDS.split()])
"""The output's size; the bytes of plain and linked text, the links and the paragraphs so far; whether text has come
since the last block tag; and the depths at which an unshown or preformatted element was opened. The stack holds, for
each open element, its tag and flags and the counts at its start."""

_ATTRIBUTE, _TITLE_END, _RULE = map(literal, [" a=", "</title>", "<hr>"])
_MENU_LINKS, _MENU_LINK_BYTES, _MENU_PLAIN_BYTES = 5, 24, 200
_NOTICE_BYTES = 400  # A longer `noscript` may be the page itself, as some forums serve it to crawlers.


@helper
def write_text(state: np.void, out: np.ndarray, text: np.ndarray, after_space: bool, in_link: bool) -> None:
    if state["depth"] > state["unshown_from"]:
        return
    state["in_line"] |= len(text) > 0
    if after_space and state["in_line"]:
        out[state["size"]] = SPACE
        state["size"] += 1
    state["size"] = put(out, state["size"], text)
    state["linked"] += len(text) * in_link
    state["plain"] += len(text) * (not in_link)


@helper
def write_title(state: np.void, out: np.ndarray, text: np.ndarray, flags: int, no_words: np.ndarray) -> None:
    """What a page says about itself travels in `title` elements, told apart by their flags."""
    if state["depth"] <= state["unshown_from"]:
        size = _put_tag(out, state["size"], tags.TITLE, False, flags, no_words)
        state["size"] = put(out, put(out, size, text[: find(text, LT, 0)]), _TITLE_END)
        state["plain"] += 1


@helper
def write_tag(
    state: np.void,
    out: np.ndarray,
    stack: np.ndarray,
    open_counts: np.ndarray,
    tag: int,
    closing: bool,
    flags: int,
    words: np.ndarray,
) -> None:
    traits, depth = tags.TRAITS[tag], state["depth"]
    kept = _depth_after(stack, depth, open_counts, tag, closing)
    if depth > state["unshown_from"] and traits & tags.BLOCK and not closing and not open_counts[tags.FOREIGN]:
        outer = stack[state["unshown_from"]].tag  # A drawing or menu that is never closed must not swallow the page.
        kept = min(kept, state["unshown_from"]) if outer in (tags.SVG, tags.SELECT) else kept
    for level in range(kept, depth):
        open_counts[stack[level].tag] -= 1
    state["depth"] = kept
    if kept <= state["unshown_from"]:
        state["unshown_from"] = NOWHERE
    if kept <= state["preformatted_from"]:
        state["preformatted_from"] = NOWHERE

    is_shown = state["unshown_from"] == NOWHERE and not traits & tags.UNSHOWN
    if closing and is_shown and kept == depth - 1 and _take_back(state, out, stack[kept]):
        return
    if flags & NO_SIZE and (tag == tags.P or not traits & tags.BLOCK):  # On a container it only closes gaps.
        flags |= HIDDEN
    if tag == tags.PRE:
        flags |= PREFORMATTED
    elif tag != tags.DIV and tag != tags.CODE:  # Editors put that style on ordinary prose.
        flags &= ~PREFORMATTED
    if not closing and not traits & tags.VOID and (is_shown or not flags & SELF_CLOSED):
        stack[kept] = state
        stack[kept].tag, stack[kept].flags = tag, flags
        open_counts[tag] += 1
        state["depth"] += 1
        state["links"] += bool(traits & tags.LINK)
        if traits & tags.UNSHOWN:
            state["unshown_from"] = min(state["unshown_from"], kept)
        if flags & PREFORMATTED:
            state["preformatted_from"] = min(state["preformatted_from"], kept)
    if is_shown:
        is_bare = closing or traits & tags.VOID
        state["size"] = _put_tag(
            out, state["size"], tag, closing, 0 if is_bare else flags, words[: 0 if is_bare else len(words)]
        )
        state["in_line"] &= not traits & tags.BLOCK
        state["paragraphs"] += not closing and tag in (tags.P, tags.BR)


@helper
def _depth_after(stack: np.ndarray, depth: int, open_counts: np.ndarray, tag: int, closing: bool) -> int:
    """An estimate of what the parser will close, good enough to measure nesting and to see where a subtree ends."""
    if not open_counts[tag] or not (closing or tags.TRAITS[tag] & tags.ENDS_ITS_LIKE):
        return depth
    passes_blocks = closing and tags.TRAITS[tag] & (tags.BLOCK | tags.UNSHOWN)
    for level in range(depth - 1, -1 if passes_blocks else max(depth - 32, -1), -1):
        if stack[level].tag == tag:
            return level
        traits = tags.TRAITS[stack[level].tag]
        if traits & tags.BLOCK and not traits & tags.ENDS_ITS_LIKE and not passes_blocks:
            break
    return depth


@helper
def _take_back(state: np.void, out: np.ndarray, start: np.void) -> bool:
    """Decides for an element that has just been closed in good order."""
    tag, plain, linked = start["tag"], state["plain"] - start["plain"], state["linked"] - start["linked"]
    links = state["links"] - start["links"]
    is_hidden = start["flags"] & HIDDEN and state["paragraphs"] - start["paragraphs"] < VEILED_PARAGRAPHS
    is_hidden = is_hidden or (tag == tags.NOSCRIPT and plain < _NOTICE_BYTES)
    is_empty = not plain + linked and not start["in_line"] and not tags.TRAITS[tag] & tags.CELL
    is_link_list = tag == tags.UL and not plain and links >= _MENU_LINKS and linked < links * _MENU_LINK_BYTES
    is_menu = not state["keeps_menus"] and (is_link_list or (tag == tags.NAV and plain < _MENU_PLAIN_BYTES + linked))
    if tag == tags.BODY or not (is_hidden or ((is_empty or is_menu) and state["preformatted_from"] == NOWHERE)):
        return False
    state["size"], state["in_line"] = start["size"], start["in_line"]
    if is_menu and not is_hidden:
        state["size"], state["in_line"] = put(out, state["size"], _RULE), 0
    return True


@helper
def _put_tag(out: np.ndarray, size: int, tag: int, closing: bool, flags: int, words: np.ndarray) -> int:
    out[size], out[size + 1] = LT, SLASH
    size += 1 + closing
    for at in range(tags.LENGTHS[tag]):
        out[np.uintp(size + at)] = tags.SPELLINGS[tag, at]
    size += tags.LENGTHS[tag]
    if flags & 63 or len(words):
        size = put(out, size, _ATTRIBUTE) + 1
        out[size - 1] = ZERO + (flags & 63)
        for word in words:
            out[size], out[size + 1], out[size + 2] = ZERO + (word >> 12), ZERO + (word >> 6 & 63), ZERO + (word & 63)
            size += 3
    out[size] = GT
    return size + 1
