"""Code, formulas and markup inside a line."""

import numpy as np

from datapipe_assets.text.kernels import (
    END,
    SPACE,
    after_run,
    count_characters,
    find,
    has,
    helper,
    is_alphanumeric,
    is_any,
    is_digit,
    is_in,
    is_letter,
    is_lower,
    peek,
    put,
    vocabulary,
    word_at,
)

NO_SPAN, CODE_SPAN, MATH_SPAN, MARKUP_SPAN = range(4)
_MAX_SPAN_BYTES = 2000
_COMMANDS_AROUND_WORDS = vocabulary(
    "emph textbf textit textsc underline footnote caption title part chapter section paragraph define"
)


@helper
def read_span(text: np.ndarray, at: int) -> tuple[int, int]:
    """The code or formula that starts at this backtick, dollar or backslash, if any, and where to read on."""
    stop = min(len(text), at + _MAX_SPAN_BYTES)
    if has(text, at, "`"):
        return _read_code(text, at, stop)
    if has(text, at, "$"):
        return _read_dollars(text, at, stop)
    if is_any(peek(text, at + 1), "(["):
        is_round = has(text, at + 1, "(")
        end = find(text, at + 2, stop, "\\")
        while end < stop and not is_any(peek(text, end + 1), "()[]"):
            end = find(text, end + 2, stop, "\\")
        # Markdown escapes brackets in the same way, as in \[1\].
        if has(text, end, "\\)") if is_round else has(text, end, "\\]") and _has_math_sign(text, at + 2, end):
            return MATH_SPAN, end + 2
    return NO_SPAN, min(at + 1 + is_any(peek(text, at + 1), "$`\\"), len(text))


@helper
def has_span(text: np.ndarray) -> bool:
    """Whether the line holds code or a formula."""
    at = find(text, 0, len(text), "`$\\")
    while at < len(text):
        span, end = read_span(text, at)
        if span != NO_SPAN:
            return True
        at = find(text, end, len(text), "`$\\")
    return False


@helper
def _read_code(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """Backticks also serve as apostrophes, and to open `quotations'."""
    inside = end = after_run(text, at)
    while end < stop and not is_letter(peek(text, at - 1)):
        closer = find(text, end, stop, "`")
        if closer == stop:
            break
        end = after_run(text, closer)
        if end - closer == inside - at:
            opens_another = peek(text, closer - 1) == SPACE and is_alphanumeric(peek(text, end))
            return (NO_SPAN, inside) if opens_another else (CODE_SPAN, end)
    return NO_SPAN, inside


@helper
def _read_dollars(text: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """Prices and shell variables are no formulas."""
    inside = after_run(text, at)
    closer = find(text, inside, stop, "$")
    while closer < stop and has(text, closer - 1, "\\"):
        closer = find(text, closer + 1, stop, "$")
    end = closer + inside - at
    if closer >= stop or inside - at > 2 or after_run(text, closer) < end:
        return NO_SPAN, inside
    first, last, following = peek(text, inside), peek(text, closer - 1), peek(text, end)
    is_tight = first != SPACE and last != SPACE
    if find(text, inside, closer, "\\^") < closer:
        is_formula = not (is_digit(first) and is_digit(following))
    elif is_digit(following) or is_digit(peek(text, at - 1)):
        is_formula = False
    elif is_letter(following):
        is_formula = is_tight and is_alphanumeric(last) and closer - inside <= 3  # as in $n$th
    elif is_tight:
        is_formula = _has_math_sign(text, inside, closer) or not _has_word_after_space(text[inside:closer])
    else:
        is_formula = first == last and (closer - inside == 3 or _has_math_sign(text, inside, closer))
    return (MATH_SPAN, end) if is_formula else (NO_SPAN, inside)


@helper
def _has_math_sign(text: np.ndarray, at: int, stop: int) -> bool:
    return find(text, at, stop, "\\^_={+<>") < stop


@helper
def _has_word_after_space(text: np.ndarray) -> bool:
    for at in range(len(text) - 2):
        if text[at] == SPACE and is_letter(peek(text, at + 1)) and is_letter(peek(text, at + 2)):
            return True
    return count_characters(text) < len(text) - 6


@helper
def put_words(out: np.ndarray, size: int, text: np.ndarray) -> tuple[int, int, int]:
    """Appends the text without its spans. Gives the new size, and the characters of code and of formulas."""
    first = size
    at = code = math = open_emphases = open_braces = 0
    link_end = END
    while at < len(text):
        sign = find(text, at, len(text), "`$\\*_[]<}")
        size = put(out, size, text[at:sign])
        if sign == len(text):
            break
        byte, span, at = peek(text, sign), NO_SPAN, sign + 1
        if is_any(byte, "`$\\"):
            span, at = read_span(text, sign)
            if span == NO_SPAN and is_any(byte, "\\"):
                span, at, opens = _read_command(text, sign)
                open_braces += opens
        elif is_any(byte, "*_"):
            at = after_run(text, sign)
            if open_emphases and peek(text, sign - 1) != SPACE and not is_alphanumeric(peek(text, at)):
                span, open_emphases = MARKUP_SPAN, open_emphases - 1
            elif _opens_emphasis(text, sign, at):
                span, open_emphases = MARKUP_SPAN, open_emphases + 1
        elif is_any(byte, "["):
            label_end, end = _read_link(text, sign)
            if end != END and has(text, max(sign - 1, 0), "![") and size > first:
                span, at, size = MARKUP_SPAN, end, size - 1
            elif end != END:
                span, link_end = MARKUP_SPAN, label_end
        elif sign == link_end:
            span, at = MARKUP_SPAN, find(text, sign, len(text), ")") + 1
        elif is_any(byte, "}") and open_braces:
            span, open_braces = MARKUP_SPAN, open_braces - 1
        elif is_any(byte, "<") and _tag_end(text, sign) != END:
            span, at = MARKUP_SPAN, _tag_end(text, sign)
            if has(text, sign, "<br"):
                out[size], size = SPACE, size + 1
        if span == NO_SPAN:
            size = put(out, size, text[sign:at])
            continue
        code += count_characters(text[sign:at]) if span == CODE_SPAN else 0
        math += count_characters(text[sign:at]) if span == MATH_SPAN else 0
        size, at = _close_gap(out, first, size, text, at)
    while size > first and out[size - 1] == SPACE:
        size -= 1
    return size, code, math


@helper
def _close_gap(out: np.ndarray, first: int, size: int, text: np.ndarray, at: int) -> tuple[int, int]:
    """A span that is taken out leaves no double space, empty brackets or row of commas."""
    if size > first and has(out, size - 1, "(") and has(text, at, ")"):
        size, at = size - 1, at + 1
    if size > first and out[size - 1] == SPACE and is_any(peek(text, at), " ,.;:)"):
        size -= 1
    if has(text, at, ",") and size > first and has(out, size - 1, ","):
        at += 1
    while size == first and is_any(peek(text, at), " ,.;:"):
        at += 1
    return size, at


@helper
def _opens_emphasis(text: np.ndarray, at: int, inside: int) -> bool:
    """Not so in `2 * 3`, `snake_case` or a word with starred letters."""
    if is_alphanumeric(peek(text, at - 1)) or peek(text, inside) <= SPACE or inside - at > 3:
        return False
    stop = min(len(text), at + _MAX_SPAN_BYTES)
    closer = find(text, inside, stop, "*_")
    return closer < stop and not (is_alphanumeric(peek(text, closer - 1)) and is_alphanumeric(peek(text, closer + 1)))


@helper
def _read_link(text: np.ndarray, at: int) -> tuple[int, int]:
    """Where the label of `[label](address)` ends, and where all of it does."""
    stop = min(len(text), at + _MAX_SPAN_BYTES)
    label_end = find(text, at + 1, stop, "]")
    if not has(text, label_end, "]("):
        return END, END
    closer = find(text, label_end, stop, ")")
    return (label_end, closer + 1) if closer < stop else (END, END)


@helper
def _tag_end(text: np.ndarray, at: int) -> int:
    name = at + 1 + has(text, at + 1, "/")
    if not is_lower(peek(text, name)) and not has(text, at, "<!--"):
        return END
    stop = min(len(text), at + _MAX_SPAN_BYTES)
    closer, after_name = find(text, at + 1, stop, "<>"), word_at(text, name, False)[1]
    is_tag = closer - after_name <= 2 or has(text, at, "<!--") or find(text, at, closer, "=:") < closer
    return closer + 1 if has(text, closer, ">") and is_tag else END


@helper
def _read_command(text: np.ndarray, at: int) -> tuple[int, int, bool]:
    """A LaTeX command with its arguments, or an escape. The last says that an argument of words was left open."""
    command, end = word_at(text, at + 1, False)
    if end == at + 1:
        is_doubled = is_any(peek(text, end), "$`\\*_[]<")
        return (NO_SPAN, end + 1, False) if is_doubled else (MARKUP_SPAN, end, False)
    end += has(text, end, "*")
    if is_in(command, _COMMANDS_AROUND_WORDS) and has(text, end, "{"):
        return MARKUP_SPAN, end + 1, True
    depth, place = 0, end
    while place < min(len(text), at + _MAX_SPAN_BYTES) and (depth or is_any(peek(text, place), "{[")):
        depth += is_any(peek(text, place), "{[") - is_any(peek(text, place), "}]")
        place += 1
    return MARKUP_SPAN, place, False
