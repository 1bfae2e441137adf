"""Cuts a page down to its shown tags and text, an eighth of its bytes, which the parser reads three times as fast.

A slim tag has one attribute at most, `a`: a character for its flags, then three for each word of its class and id.
"""

from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract.fast import attributes, tags
from datapipe_assets.stages.extract.fast.attributes import add_words, read_attributes
from datapipe_assets.stages.extract.fast.cursor import (
    BANG,
    GT,
    LT,
    SLASH,
    SPACE,
    find,
    helper,
    is_letter,
    is_space,
    kernel,
    literal,
    look_up,
    peek,
    put,
    read_name,
)
from datapipe_assets.stages.extract.fast.skipping import skip_comment, skip_raw_text
from datapipe_assets.stages.extract.fates import MAX_BYTES, MAX_DEPTH, MAX_ELEMENTS, TOO_DEEP, TOO_LARGE, Refused

ZERO = 63
"""The 64 characters from this one on need no quotes or escapes in an attribute."""
_OPENING, _ATTRIBUTE, _LESS_THAN, _TITLE_END = map(literal, ["<!doctype html><body>", " a=", "&lt;", "</title>"])
_NOWHERE = MAX_DEPTH + 1


class Slim(NamedTuple):
    html: bytes
    has_formulas: bool


def slim(html: bytes) -> Slim:
    """Also holds the page to the limits on size and nesting, in time linear in its size."""
    if len(html) > MAX_BYTES:
        raise Refused(TOO_LARGE)
    out = np.empty(4 * len(html) + 64, np.uint8)  # Nothing grows more than `<` does in becoming `&lt;`.
    stack, open_counts = np.empty(MAX_DEPTH + 1, np.int64), np.zeros(len(tags.NAMES), np.int64)
    words = np.empty(attributes.MAX_WORDS, np.int64)
    size, depth, elements, has_formulas = _slim(np.frombuffer(html, np.uint8), out, stack, open_counts, words)
    if depth > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    if elements > MAX_ELEMENTS:
        raise Refused(TOO_LARGE)
    return Slim(out[:size].tobytes(), has_formulas)


@kernel
def _slim(
    html: np.ndarray, out: np.ndarray, stack: np.ndarray, open_counts: np.ndarray, words: np.ndarray
) -> tuple[int, int, int, bool]:
    at, depth, elements, size = 0, 0, 0, put(out, 0, _OPENING)
    unshown_from = preformatted_from = _NOWHERE  # The depths at which such an element was opened.
    after_block, has_formulas = True, False
    while at < len(html) and depth <= MAX_DEPTH:
        if peek(html, at) != LT:
            start = at
            while depth <= preformatted_from and is_space(peek(html, at)):
                at += 1
            end = at if peek(html, at) == LT else find(html, LT, at)
            if depth <= unshown_from:
                if at > start and not after_block:
                    out[size] = SPACE
                    size += 1
                size = put(out, size, html[at:end])
                after_block &= end == at
            at = end
            continue

        following = peek(html, at + 1)
        closing = following == SLASH
        start = at + 1 + closing
        if not is_letter(peek(html, start)):
            if closing or following == BANG or following == ord("?"):
                at = skip_comment(html, at)
            else:
                size = put(out, size, _LESS_THAN) if depth <= unshown_from else size
                at, after_block = at + 1, False
            continue

        name, at = read_name(html, start)
        tag = look_up(tags.NUMBERS, name)
        traits = tags.TRAITS[tag]
        count = add_words(html, start, at, words, 0) if tag == tags.OTHER else 0
        at, flags, count, content, content_end = read_attributes(html, at, words, count)
        has_formulas |= bool(traits & tags.FORMULA or (tag == tags.SCRIPT and flags & attributes.TEX))

        if traits & (tags.RAW | tags.IGNORED):
            if traits & tags.RAW and not closing and not flags & attributes.SELF_CLOSED:
                content, at = at, skip_raw_text(html, at, tag)
                content_end = at
            is_about_page = tag == tags.META and flags & (attributes.DESCRIPTION | attributes.ARTICLE)
            if (is_about_page or (tag == tags.TITLE and not closing)) and depth <= unshown_from:
                size = _put_title(out, size, html[content:content_end], flags, words)
            continue

        kept_depth = _depth_after_closing(stack, depth, open_counts, tag, closing)
        if not closing and traits & tags.BLOCK and depth > unshown_from and _ends_at_block(stack[unshown_from]):
            kept_depth = kept_depth if open_counts[tags.FOREIGN] else min(kept_depth, unshown_from)
        while depth > kept_depth:
            depth -= 1
            open_counts[stack[depth]] -= 1
        unshown_from = unshown_from if depth > unshown_from else _NOWHERE
        preformatted_from = preformatted_from if depth > preformatted_from else _NOWHERE

        if not closing:
            elements += 1
            if tag == tags.PRE:
                flags |= attributes.PREFORMATTED
            elif tag != tags.DIV and tag != tags.CODE:  # Editors put that style on ordinary prose.
                flags &= ~attributes.PREFORMATTED
            is_empty = flags & attributes.SELF_CLOSED and (traits & tags.UNSHOWN or depth > unshown_from)
            if not traits & tags.VOID and not is_empty:
                unshown_from = min(unshown_from, depth) if traits & tags.UNSHOWN else unshown_from
                preformatted_from = (
                    min(preformatted_from, depth) if flags & attributes.PREFORMATTED else preformatted_from
                )
                stack[depth] = tag
                open_counts[tag] += 1
                depth += 1
        if depth <= unshown_from and not traits & tags.UNSHOWN:
            if closing or traits & tags.VOID:
                flags = count = 0
            size = _put_tag(out, size, tag, closing, flags, words[:count])
            after_block = bool(traits & tags.BLOCK)
    return size, depth, elements, has_formulas


@helper
def _depth_after_closing(stack: np.ndarray, depth: int, open_counts: np.ndarray, tag: int, closing: bool) -> int:
    """An estimate of what the parser will do, good enough to measure nesting and to see where a subtree ends."""
    if not open_counts[tag] or not (closing or tags.TRAITS[tag] & tags.ENDS_ITS_LIKE):
        return depth
    for level in range(depth - 1, -1 if closing else max(depth - 16, -1), -1):
        if stack[level] == tag:
            return level
        traits = tags.TRAITS[stack[level]]
        is_inline_end = closing and not tags.TRAITS[tag] & (tags.BLOCK | tags.UNSHOWN)
        if traits & tags.BLOCK and (is_inline_end or not (closing or traits & tags.ENDS_ITS_LIKE)):
            break
    return depth


@helper
def _ends_at_block(tag: int) -> bool:
    """So that a drawing or menu that is never closed does not swallow the page."""
    return tag == tags.SVG or tag == tags.SELECT


@helper
def _put_tag(out: np.ndarray, size: int, tag: int, closing: bool, flags: int, words: np.ndarray) -> int:
    out[size], out[size + 1] = LT, SLASH
    size += 1 + closing
    for byte in tags.SPELLINGS[tag]:
        if not byte:
            break
        out[np.uintp(size)] = byte
        size += 1
    if flags & 63 or len(words):
        size = put(out, size, _ATTRIBUTE) + 1
        out[size - 1] = ZERO + (flags & 63)
        for word in words:
            out[size], out[size + 1], out[size + 2] = ZERO + (word >> 12), ZERO + (word >> 6 & 63), ZERO + (word & 63)
            size += 3
    out[size] = GT
    return size + 1


@helper
def _put_title(out: np.ndarray, size: int, text: np.ndarray, flags: int, words: np.ndarray) -> int:
    """What a page says about itself travels in `title` elements, told apart by their flags."""
    size = _put_tag(out, size, tags.TITLE, False, flags, words[:0])
    size = put(out, size, text[: find(text, LT, 0)])
    return put(out, size, _TITLE_END)
