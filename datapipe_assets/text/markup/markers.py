"""What a line's first characters say: headings, quotes, and bullets and numbers of all sorts."""

import numpy as np

from datapipe_assets.text.kernels import (
    BLOCK,
    END,
    SPACE,
    after_run,
    first_bits,
    has,
    helper,
    is_any,
    is_digit,
    is_in,
    is_letter,
    is_lower,
    peek,
    places_of,
    point_at,
    small_helper,
    vocabulary,
    word_at,
)
from datapipe_assets.text.markup.line import (
    BLANK,
    HAS_BAR,
    HAS_GAP,
    HAS_MARKUP,
    HAS_SYMBOL,
    HEADING,
    LIST_ITEM,
    PROSE,
    QUOTE,
    body_of,
    kind_at,
    text_of,
)

_SECTIONS = vocabulary("part chapter section paragraph title")
_MAX_HEADING_BYTES, _MAX_DASHED_BYTES = 120, 30


@small_helper
def read_line(data: np.ndarray, start: int, end: int, line: np.void) -> None:
    """Fills in `line` from its own bytes alone."""
    while end > start and (data[end - 1] <= SPACE or (end - start >= 3 and has(data, end - 3, "\u3000"))):
        end -= 1 if data[end - 1] <= SPACE else 3
    text = data[start:end]
    indent = _after_spaces(text, 0)
    line["start"], line["length"], line["indent"], line["body"] = start, len(text), indent, indent
    line["kind"], line["marks"] = BLANK, 0
    if indent == len(text):
        return
    markup = symbols = bars = gaps = 0
    for at in range(start + indent, end, BLOCK):
        inside = first_bits(end - at)
        markup |= places_of(data, at, "`$\\*_[<") & inside
        symbols |= places_of(data, at, "{}=;(") & inside
        bars |= places_of(data, at, "|") & inside
        gaps |= (places_of(data, at, "\t") | places_of(data, at, " ") & places_of(data, at + 1, " ")) & inside
    line["marks"] = (
        HAS_MARKUP * (markup != 0) | HAS_SYMBOL * (symbols != 0) | HAS_BAR * (bars != 0) | HAS_GAP * (gaps != 0)
    )
    starts_with_a_word = is_letter(peek(text, indent)) and not is_any(peek(text, indent + 1), ".)ivxIVX")
    line["kind"], line["body"] = (PROSE, indent) if starts_with_a_word else _read_markers(text, indent)


@small_helper
def _after_spaces(text: np.ndarray, at: int) -> int:
    while True:
        point, after = point_at(text, at)
        if not is_any(point, " \t\xa0\u3000"):
            return at
        at = after


@helper
def _read_markers(text: np.ndarray, at: int) -> tuple[int, int]:
    kind = PROSE
    while has(text, at, ">") and not has(text, at, ">>> ") and not is_digit(peek(text, at + 1)):
        kind, at = QUOTE, _after_spaces(text, at + 1)
    if is_ruler(text[at:]):
        return kind, len(text)
    after = _after_heading_marker(text, at)
    if after != END:
        return HEADING, _after_spaces(text, after)
    after = _after_list_marker(text, at)
    while after:
        kind, at = LIST_ITEM, _after_spaces(text, after)
        after = _after_list_marker(text, at)
    return kind, at


@helper
def is_ruler(text: np.ndarray) -> bool:
    """A line such as `---`, `* * *` or `|:--|--:|`."""
    if len(text) < 3:
        return False
    at = 0
    while is_any(peek(text, at), "-=*_+|: "):
        at += 1
    return at == len(text)


@helper
def _after_heading_marker(text: np.ndarray, at: int) -> int:
    if has(text, at, "#") or has(text, at, "=="):
        after = after_run(text, at)
        is_closed = has(text, at, "#") or has(text, len(text) - 2, "==")
        is_spaced = peek(text, after) == SPACE or (after - at > 1 and peek(text, after) >= 0x80)
        return after if after - at <= 6 and is_spaced and is_closed else END
    if has(text, at, "\\"):
        command, after = word_at(text, at + 1, False)
        return at if is_in(command, _SECTIONS) and is_any(peek(text, after), "{*[") else END
    if has(text, at, "第") and len(text) <= _MAX_HEADING_BYTES:
        after = _after_number(text, at + 3)
        unit, following = point_at(text, after)
        is_set_off = following == len(text) or is_any(point_at(text, following)[0], " \u3000：:")
        return at if after > at + 3 and is_any(unit, "章节節回卷篇课課") and is_set_off else END
    return END


@helper
def _after_list_marker(text: np.ndarray, at: int) -> int:
    """0 if there is none."""
    point, after = point_at(text, at)
    following = peek(text, after)
    is_shape = 0x25A0 <= point <= 0x25FF or 0x2794 <= point <= 0x27BF
    is_circled_number = 0x2460 <= point <= 0x249B or 0x2776 <= point <= 0x2793 or 0x3220 <= point <= 0x3229
    if is_shape or is_circled_number or is_any(point, "•·‣⁃∙・･※★☆✓✔✅☐☑❖✦♦→⇒🔹🔸👉\uf0b7\uf0a7"):
        return after + 3 * has(text, after, "\ufe0f")
    if is_any(point, "-*+–－"):
        if len(text) - at <= _MAX_DASHED_BYTES and has(text, max(len(text) - 2, after + 1), " -"):
            return 0  # A label between dashes, such as "- Advertisement -".
        return after if is_any(following, " \t") or (is_any(point, "-－") and following >= 0xE3) else 0
    if has(text, at, "\\item") and not is_letter(peek(text, at + 5)):
        return at + 5
    is_bracketed = is_any(point, "(（[【")
    first = after if is_bracketed else at
    last = _after_number(text, first)
    closer, after = point_at(text, last)
    following = peek(text, after)
    if last == first or following == END:
        return 0
    if is_any(closer, "）、．") or (is_bracketed and is_any(closer, "】")):
        return after if not is_digit(following) or not is_any(closer, "．") else 0
    is_closed = is_any(closer, ")]") if is_bracketed else is_any(closer, ".)")
    is_initial = is_any(closer, ".") and is_letter(point) and not is_lower(point) and point > 70 and point != 73
    return after if is_closed and not is_initial and (is_any(following, " \t") or following >= 0xC3) else 0


@helper
def _after_number(text: np.ndarray, at: int) -> int:
    """Past `12`, `2.1`, `十二`, `iv` or `b`."""
    start = at
    if is_letter(peek(text, at)):
        while at - start < 4 and is_any(peek(text, at), "ivxIVX"):
            at += 1
        return max(at, start + 1)
    digits = 0
    while digits < 3 or not is_digit(peek(text, start)):
        point, after = point_at(text, at)
        is_other_digit = 0xFF10 <= point <= 0xFF19 or 0x660 <= point <= 0x669 or 0x966 <= point <= 0x96F
        if is_digit(point) or is_other_digit or is_any(point, "一二三四五六七八九十百零〇"):
            digits += 1
        elif digits and is_any(point, ".") and is_digit(peek(text, after)):
            digits = 0
        else:
            break
        at = after
    return at


@helper
def mark_underlined_headings(data: np.ndarray, lines: np.ndarray) -> None:
    for number in range(1, len(lines)):
        line, above = lines[number], lines[number - 1]
        if line.kind == PROSE and above.kind == PROSE and line.body == line.length:
            underline = text_of(data, line)
            is_alone = kind_at(lines, number - 2) == BLANK or len(underline) == above.length
            if is_alone and after_run(underline, 0) == len(underline) and above.length <= _MAX_HEADING_BYTES:
                line.kind = above.kind = HEADING


@helper
def mark_unmarked_items(data: np.ndarray, lines: np.ndarray) -> None:
    """The indented lines under an item, and lists of amounts without bullets, such as ingredients."""
    item_indent = -1
    for number in range(len(lines)):
        line = lines[number]
        if line.kind == LIST_ITEM:
            item_indent = line.indent
        elif line.kind == PROSE and 0 <= item_indent < line.indent:
            line.kind = LIST_ITEM
        elif line.kind != BLANK and line.indent <= item_indent:
            item_indent = -1
    last_amount = -len(lines) - 3
    for number in range(len(lines)):
        if lines[number].kind == PROSE and _is_amount(body_of(data, lines[number])):
            if number - last_amount <= 2:
                for item in range(last_amount, number + 1):
                    if lines[item].kind == PROSE and lines[item].length <= _MAX_HEADING_BYTES:
                        lines[item].kind = LIST_ITEM
            last_amount = number


@small_helper
def _is_amount(text: np.ndarray) -> bool:
    """Such as `1 1/2 cups flour` or `200g sugar`."""
    at = 0
    point, after = point_at(text, at)
    while is_digit(point) or is_any(point, "½¼¾⅓⅔") or (at > 0 and is_any(point, " /.,-")):
        at = after
        point, after = point_at(text, at)
    return 0 < at <= 8 and is_lower(point) and len(text) <= _MAX_HEADING_BYTES
