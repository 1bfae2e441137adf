"""Code that no fence marks. Each line earns points for signs of code, and a run of such lines needs enough of them."""

import numpy as np

from datapipe_assets.text.kernels import (
    END,
    SPACE,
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
    small_helper,
    vocabulary,
    word_at,
)
from datapipe_assets.text.markup.inline import NO_SPAN, read_span
from datapipe_assets.text.markup.line import (
    BLANK,
    CODE,
    FORMULA,
    HAS_MARKUP,
    HAS_SYMBOL,
    HEADING,
    LIST_ITEM,
    PROSE,
    TABLE_ROW,
    kind_at,
    set_kind,
    text_of,
)

_KEYWORDS = vocabulary(
    "import def class return elif else try except finally raise assert yield lambda print pass break continue var"
    " const function func fn public private protected static void int float double bool char struct enum typedef"
    " package namespace using async await switch case catch throw end endif fi done esac echo export require"
)
_KEYWORDS_THAT_ARE_WORDS = vocabulary("if for while with from let use do")
_COMMANDS = vocabulary(
    "sudo apt pip npm npx yarn git cd ls mkdir chmod chown curl wget docker kubectl brew conda cargo rm cp mv ssh tar"
    " grep gcc python systemctl yum dnf"
)
_DIRECTIVES = vocabulary("include define ifdef ifndef endif pragma")
_SQL = vocabulary("SELECT INSERT UPDATE DELETE CREATE ALTER DROP FROM WHERE JOIN GROUP ORDER VALUES SET LIMIT")
_ENOUGH = 4
_NOT_CODE = -1
_SENTENCE_WORDS = 6
"""So many plain words in a row, outside strings and comments, make a line prose."""


@helper
def mark_code(data: np.ndarray, lines: np.ndarray) -> None:
    number = 0
    while number < len(lines):
        if lines[number].kind == PROSE and _points(data, lines, number) > 0:
            number = _mark_run(data, lines, number)
        else:
            number += 1


@helper
def _mark_run(data: np.ndarray, lines: np.ndarray, first: int) -> int:
    """Marks the run that starts at a line with points, if it has enough. Gives the line to go on from."""
    total, best, last, number = 0, 0, first, first
    while number < len(lines) and number - last <= 3 and not _is_settled(lines[number].kind):
        line = lines[number]
        if line.kind != BLANK:
            points = _points(data, lines, number)
            above = lines[last]
            opens_block = is_any(peek(data, above.start + above.length - 1), ":{([")
            is_inside = line.indent > lines[first].indent and (opens_block or above.indent > lines[first].indent)
            if points == _NOT_CODE and not (is_inside and total >= _ENOUGH - 1):
                break
            total, best = total + max(points, 0) + (is_inside and opens_block), max(best, points)
            is_attached = (number == last + 1 and line.kind == PROSE) or line.indent >= lines[first].indent >= 4
            if points > 0 or is_inside or is_attached:
                last = number
        number += 1
    if total >= _ENOUGH and best >= 2:
        while _may_join(lines, first - 1) and _points(data, lines, first - 1) == 0:
            first -= 1
        set_kind(lines, first, last + 1, CODE)
    return last + 1


@small_helper
def _is_settled(kind: int) -> bool:
    return kind in (CODE, FORMULA, TABLE_ROW)


@small_helper
def _may_join(lines: np.ndarray, number: int) -> bool:
    return kind_at(lines, number) != BLANK and not _is_settled(kind_at(lines, number))


@helper
def _points(data: np.ndarray, lines: np.ndarray, number: int) -> int:
    """0 for a line that could be code if its neighbours are."""
    line = lines[number]
    text = text_of(data, line)
    first = peek(text, 0)
    if line.kind != PROSE:  # Comments look like headings and bullets.
        is_comment = (line.kind == HEADING and has(text, 0, "# ")) or (has(text, 0, "* ") and line.indent == 1)
        return 0 if is_comment and kind_at(lines, number + 1) != BLANK else _NOT_CODE
    is_indented = (line.indent >= 4 and data[line.start] == SPACE) or has(data, line.start, "\t")
    is_capitalized = first >= 0x80 or (is_letter(first) and not is_lower(first) and is_lower(peek(text, 1)))
    if is_capitalized and not line.marks & (HAS_SYMBOL | HAS_MARKUP):
        follows_prompt = number > 0 and has(text_of(data, lines[number - 1]), 0, ">>> ")
        return 0 if follows_prompt else _NOT_CODE
    points = _points_for_start(text)
    if points < _ENOUGH and not _is_comment(text):
        signs = _points_for_signs(text)
        if signs == _NOT_CODE or (signs + points == 0 and not is_lower(first) and is_letter(first) and not is_indented):
            return _NOT_CODE
        points += signs
    if is_indented and (points > 0 or _is_in_lower_case(text)) and _starts_indented_block(lines, number):
        ends_like_words = is_any(peek(text, len(text) - 1), ".,!?") or peek(text, len(text) - 1) >= 0x80
        points += _ENOUGH * (not ends_like_words)
    return points


@helper
def _is_in_lower_case(text: np.ndarray) -> bool:
    at = 0
    while is_lower(peek(text, at)) or (at > 0 and is_any(peek(text, at), " ./-0123456789")):
        at += 1
    return at == len(text)


@helper
def _starts_indented_block(lines: np.ndarray, number: int) -> bool:
    """As Markdown has it: after a blank line, and not under a list item."""
    if kind_at(lines, number - 1) != BLANK:
        return False
    return number < 2 or (lines[number - 2].indent == 0 and lines[number - 2].kind != LIST_ITEM)


@small_helper
def _is_comment(text: np.ndarray) -> bool:
    return has(text, 0, "//") or has(text, 0, "/*") or has(text, 0, "*/") or has(text, 0, '"""') or has(text, 0, "-- ")


@helper
def _points_for_start(text: np.ndarray) -> int:
    last = peek(text, len(text) - 1)
    if has(text, 0, ">>> ") or has(text, 0, "$ "):
        return _ENOUGH if is_lower(peek(text, 2 + 2 * has(text, 0, ">"))) else 1
    if has(text, 0, "#!/") or has(text, 0, "<?") or (has(text, 0, "In [") and is_digit(peek(text, 4))):
        return _ENOUGH
    if has(text, 0, "#"):
        directive, after = word_at(text, 1, False)
        return _ENOUGH * (is_in(directive, _DIRECTIVES) and peek(text, after) <= SPACE)
    if has(text, 0, "<"):
        return 2 * (is_any(last, ">") and (is_letter(peek(text, 1)) or is_any(peek(text, 1), "/!")))
    if has(text, 0, '"'):
        return 2 * has(text, find(text, 1, len(text), '"'), '":')
    word, after = word_at(text, 0, False)
    if after == 0 or is_any(last, ".!?") or not (peek(text, after) == END or is_any(peek(text, after), " (:;{3-")):
        return int(has(text, 0, "//") or has(text, 0, "/*"))
    if is_in(word, _COMMANDS):
        return 3
    if is_in(word, _KEYWORDS):
        return 2
    if is_in(word, _SQL):
        return 1 + (find(text, 0, len(text), "*;=(_") < len(text))
    is_import = has(text, 0, "from ") and has(text, find(text, 5, len(text), " "), " import ")
    return _ENOUGH if is_import else int(is_in(word, _KEYWORDS_THAT_ARE_WORDS) and is_any(last, ":{)"))


@helper
def _points_for_signs(text: np.ndarray) -> int:
    at = words = words_in_a_row = foreign = operators = calls = names = assignments = 0
    last = END
    while at < len(text):
        byte, before, after = peek(text, at), peek(text, at - 1), at + 1
        if before == SPACE and (has(text, at, "# ") or has(text, at, "//") or has(text, at, "/*")):
            break
        if is_letter(byte):
            after = word_at(text, at, False)[1]
            is_plain = before <= SPACE and (peek(text, after) <= SPACE or is_any(peek(text, after), ",.'"))
            words += is_plain
            words_in_a_row += is_plain and is_lower(peek(text, after - 1))
        elif is_any(byte, "\"'") and not is_alphanumeric(before) and (calls or assignments or at == 0 or words == 1):
            after = min(find(text, after, len(text), "\"'") + 1, len(text))
        elif is_any(byte, "`$\\"):
            span, after = read_span(text, at)
            if span != NO_SPAN:  # A line that quotes code or holds a formula is prose.
                return _NOT_CODE
        elif byte >= 0x80:
            foreign += byte >= 0xC0
        elif has(text, at, "://"):
            after = find(text, at, len(text), " ")
        elif is_any(byte, "=(){}[]<>_&|;-:"):
            follows_name = is_alphanumeric(before) or is_any(before, "_])")
            words_in_a_row *= not is_any(byte, "={}_")
            assignments += is_any(byte, "=") and words <= 3 and at > 0 and not is_any(peek(text, after), "=>")
            calls += is_any(byte, "(") and follows_name and not has(text, at, "(s)")
            names += is_any(byte, "_[") and follows_name and is_alphanumeric(peek(text, after)) and before > 57
            operators += _is_operator(text, at)
        if words_in_a_row >= _SENTENCE_WORDS or foreign >= 4:
            return _NOT_CODE
        last, at = (last if byte == SPACE else peek(text, after - 1)), after
    points = 2 * min(assignments, 1) + min(calls, 1 + (words < 2)) + min(names, 1) + min(operators, 2)
    if is_any(last, ".!?") and words >= 3:
        return _NOT_CODE
    if is_any(last, "{}"):
        return points + 2
    return points + 2 * (points > 0 and is_any(last, ";")) + (calls > 0 and words == 0 and is_any(last, ")"))


@small_helper
def _is_operator(text: np.ndarray, at: int) -> bool:
    if has(text, at, "-"):
        flag = peek(text, at + 1 + has(text, at + 1, "-"))
        is_flag = peek(text, at - 1) == SPACE and is_lower(flag)
        return is_flag or (has(text, at, "->") and is_letter(peek(text, at + 2)))
    is_scope = has(text, at, "::") and is_letter(peek(text, at + 2))
    return is_scope or has(text, at, "()") or has(text, at, "&&") or has(text, at, "== ")
