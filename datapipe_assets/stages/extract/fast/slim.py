"""Cuts a page down to its shown tags and text, a tenth of its bytes, which the parser reads several times as fast."""

from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract.fast import attributes, tags
from datapipe_assets.stages.extract.fast.attributes import add_words, read_attributes
from datapipe_assets.stages.extract.fast.cursor import (
    BANG,
    LT,
    QUESTION_MARK,
    SLASH,
    find,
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
from datapipe_assets.stages.extract.fast.slim_writer import NOWHERE, STATE, write_tag, write_text, write_title
from datapipe_assets.stages.extract.fates import MAX_BYTES, MAX_DEPTH, MAX_ELEMENTS, TOO_DEEP, TOO_LARGE, Refused

_OPENING, _LESS_THAN = map(literal, ["<!doctype html><body>", "&lt;"])


class Slim(NamedTuple):
    html: bytes
    has_formulas: bool
    title: bytes
    """As the page spells it, with its character references."""


def slim(html: bytes, keep_menus: bool = False) -> Slim:
    """Also holds the page to the limits on size and nesting, in time linear in its size."""
    if len(html) > MAX_BYTES:
        raise Refused(TOO_LARGE)
    out = np.empty(4 * len(html) + 64, np.uint8)  # Nothing grows more than `<` does in becoming `&lt;`.
    stack, open_counts = np.empty(MAX_DEPTH + 2, STATE), np.zeros(len(tags.NAMES), np.int64)
    words = np.empty(attributes.MAX_WORDS, np.int64)
    size, depth, elements, has_formulas, title, title_end = _slim(
        np.frombuffer(html, np.uint8), keep_menus, out, stack, open_counts, words
    )
    if depth > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    if elements > MAX_ELEMENTS:
        raise Refused(TOO_LARGE)
    return Slim(out[:size].tobytes(), has_formulas, html[title:title_end])


@kernel
def _slim(
    html: np.ndarray, keep_menus: bool, out: np.ndarray, stack: np.ndarray, open_counts: np.ndarray, words: np.ndarray
) -> tuple[int, int, int, bool, int, int]:
    state, at, starts, ends, has_formulas = stack[-1], 0, 0, 0, False
    title = title_end = 0
    state.depth = state.plain = state.linked = state.links = state.paragraphs = state.in_line = 0
    state.unshown_from = state.preformatted_from = NOWHERE
    state.size, state.keeps_menus = put(out, 0, _OPENING), keep_menus
    while at < len(html) and state.depth <= MAX_DEPTH:
        if peek(html, at) != LT:
            start = at
            while state.preformatted_from == NOWHERE and is_space(peek(html, at)):
                at += 1
            end = at if peek(html, at) == LT else find(html, LT, at)
            write_text(state, out, html[at:end], at > start, open_counts[tags.A] > 0)
            at = end
            continue

        following = peek(html, at + 1)
        closing = following == SLASH
        start = at + 1 + closing
        if not is_letter(peek(html, start)):
            if following in (SLASH, BANG, QUESTION_MARK):
                at = skip_comment(html, at)
            else:
                write_text(state, out, _LESS_THAN, False, False)
                at += 1
            continue

        name, at = read_name(html, start)
        tag = look_up(tags.NUMBERS, name)
        traits = tags.TRAITS[tag]
        count = add_words(html, start, at, words, 0) if tag == tags.OTHER else 0
        at, flags, count, content, content_end = read_attributes(html, at, words, count)
        starts, ends = starts + (not closing), ends + closing
        has_formulas |= bool(traits & tags.FORMULA or (tag == tags.SCRIPT and flags & attributes.TEX))
        if not traits & (tags.RAW | tags.IGNORED):
            write_tag(state, out, stack, open_counts, tag, closing, flags, words[:count])
        elif not closing:
            if traits & tags.RAW and not flags & attributes.SELF_CLOSED:
                content, at = at, skip_raw_text(html, at, tag)
                content_end = at
            if tag == tags.TITLE and title == title_end and state.unshown_from == NOWHERE:
                title, title_end = content, content_end
            if tag == tags.TITLE or (tag == tags.META and flags & (attributes.DESCRIPTION | attributes.ARTICLE)):
                write_title(state, out, html[content:content_end], flags, words[:0])
    return state.size, state.depth, max(starts, ends), has_formulas, title, title_end
