"""Blocks whose ends are written out: fenced code, front matter, display maths and LaTeX environments."""

import numpy as np

from datapipe_assets.text.kernels import (
    after_run,
    find,
    has,
    helper,
    is_any,
    is_in,
    is_letter,
    is_lower,
    peek,
    vocabulary,
    word_at,
)
from datapipe_assets.text.markup.inline import MATH_SPAN, read_span
from datapipe_assets.text.markup.line import (
    BLANK,
    CODE,
    FORMULA,
    HAS_MARKUP,
    HEADING,
    PROSE,
    TABLE_ROW,
    body_of,
    kind_at,
    set_kind,
    text_of,
)

_MATH = vocabulary(
    "equation align aligned alignat flalign gather gathered multline eqnarray displaymath math split cases array"
    " matrix pmatrix bmatrix vmatrix Bmatrix Vmatrix subequations mathpar tikzcd CD"
)
_LISTINGS = vocabulary("verbatim Verbatim lstlisting minted alltt algorithmic tikzpicture")
_TABLES = vocabulary("tabular tabularx longtable")
_MAX_LINES = 200
"""How far to look for the end of anything but a fence, so that a stray sign costs little."""
_SENTENCE_BYTES = 120


@helper
def mark_blocks(data: np.ndarray, lines: np.ndarray) -> None:
    number = _front_matter_end(data, lines)
    set_kind(lines, 0, number, CODE)
    while number < len(lines):
        line, end = lines[number], number + 1
        text = body_of(data, line)
        if has(text, 0, "```") or has(text, 0, "~~~"):
            end = _mark_fence(data, lines, number)
        elif line.marks & HAS_MARKUP and line.kind != HEADING:
            end = _mark_latex(data, lines, number)
        number = end


@helper
def _front_matter_end(data: np.ndarray, lines: np.ndarray) -> int:
    if len(lines) > 2 and lines[0].length == 3 and has(data, lines[0].start, "---"):
        field = text_of(data, lines[1])
        if is_lower(peek(field, 0)) and find(field, 0, len(field), ":") < find(field, 0, len(field), " "):
            for number in range(2, min(len(lines), _MAX_LINES)):
                if lines[number].length == 3 and has(data, lines[number].start, "---"):
                    return number + 1
    return 0


@helper
def _mark_fence(data: np.ndarray, lines: np.ndarray, first: int) -> int:
    """Gives the line to go on from. A fence that is never closed runs to the end of the text."""
    opener = body_of(data, lines[first])
    width = after_run(opener, 0)
    if find(opener, width, len(opener), "`~") < len(opener):
        return first + 1
    if has(opener, 0, "~") and not _is_tilde_fence(data, lines, first):
        return first + 1
    end = first + 1
    while end < len(lines):
        line = lines[end]
        closer = body_of(data, line)
        end += 1
        is_fence = len(closer) >= width and closer[0] == opener[0] and after_run(closer, 0) == len(closer)
        if is_fence and line.body <= lines[first].body + 3 and (line.body == line.indent or lines[first].body > 0):
            break
    set_kind(lines, first, end, CODE)
    return end


@helper
def _is_tilde_fence(data: np.ndarray, lines: np.ndarray, first: int) -> bool:
    """Tildes also part the scenes of a story, and underline headings."""
    opener = body_of(data, lines[first])
    width = after_run(opener, 0)
    if width < len(opener):
        name = width + has(opener, width, " ")
        is_one_word = is_letter(peek(opener, name)) and find(opener, name, len(opener), " ") == len(opener)
        return is_one_word or is_lower(peek(opener, width)) or has(opener, name, "{")
    if kind_at(lines, first + 1) == BLANK or width > 6:
        return False
    if kind_at(lines, first - 1) == PROSE and lines[first - 1].length == width:
        return False
    content = text_of(data, lines[first + 1])
    ends_a_sentence = is_any(peek(content, len(content) - 1), ".!?") or peek(content, len(content) - 1) >= 0x80
    starts_a_sentence = not is_lower(peek(content, 0)) and not is_any(peek(content, 0), "#/$<-")
    return not (starts_a_sentence and (ends_a_sentence or len(content) > _SENTENCE_BYTES))


@helper
def _mark_latex(data: np.ndarray, lines: np.ndarray, first: int) -> int:
    """Marks a line that is a formula, and the block that a line opens. Gives the line to go on from."""
    text = body_of(data, lines[first])
    at = find(text, 0, len(text), "$\\`")
    while at < len(text):
        span, end = read_span(text, at)
        if span == MATH_SPAN and at == 0 and end >= len(text) - 1 and lines[first].kind == PROSE:
            lines[first].kind = FORMULA
        elif span != MATH_SPAN and _kind_opened(text, at) != BLANK:
            last = _closing_line(data, lines, first, text[at:])
            if last > first or (last == first and at == 0):
                set_kind(lines, first + (at > 0), last + 1, _kind_opened(text, at))
                return last + 1
        at = find(text, end, len(text), "$\\`")
    if has(text, 0, "\\") and is_letter(peek(text, 1)) and lines[first].kind == PROSE and not _holds_words(text):
        lines[first].kind = FORMULA
    return first + 1


@helper
def _kind_opened(text: np.ndarray, at: int) -> int:
    if has(text, at, "\\[") or (has(text, at, "$$") and not has(text, at, "$$$")):
        return FORMULA if at == 0 or at + 2 == len(text) else BLANK
    if not has(text, at, "\\begin{"):
        return BLANK
    name = word_at(text, at + 7, False)[0]
    if is_in(name, _MATH):
        return FORMULA
    return CODE if is_in(name, _LISTINGS) else TABLE_ROW if is_in(name, _TABLES) else BLANK


@helper
def _closing_line(data: np.ndarray, lines: np.ndarray, first: int, opener: np.ndarray) -> int:
    """-1 if the block is never closed."""
    is_environment = has(opener, 0, "\\begin{")
    name = word_at(opener, 7, False)[0]
    for number in range(first, min(len(lines), first + _MAX_LINES)):
        text = opener[2:] if number == first else text_of(data, lines[number])
        is_padding = number == first + 1 or (number + 1 < len(lines) and lines[number + 1].length == 2)
        if not len(text) and number > first and not is_environment and not is_padding:
            break
        at = find(text, 0, len(text), "$\\")
        while at < len(text):
            if is_environment:
                closes = has(text, at, "\\end{") and word_at(text, at + 5, False)[0] == name
            else:
                closes = has(text, at, "$$") if has(opener, 0, "$") else has(text, at, "\\]")
            if closes:
                return number if is_environment or number > first or at + 3 >= len(text) else -1
            at = find(text, at + 1, len(text), "$\\")
    return -1


@helper
def _holds_words(text: np.ndarray) -> bool:
    """Whether a line of LaTeX has words outside its commands and their arguments."""
    at = depth = words = 0
    while at < len(text) and words < 3:
        byte = peek(text, at)
        depth += is_any(byte, "{[") - is_any(byte, "}]")
        end = max(word_at(text, at + is_any(byte, "\\"), False)[1], at + 1)
        words += depth <= 0 and ((is_letter(byte) and end - at > 1) or byte >= 0xE3)
        at = end
    return words >= 3 or len(text) > 2 * _SENTENCE_BYTES
