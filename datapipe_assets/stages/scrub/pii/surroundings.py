"""What the text around a run of digits says about it."""

import re
from typing import NamedTuple

from datapipe_assets.stages.scrub.pii import labels
from datapipe_assets.stages.scrub.pii.detector import before
from datapipe_assets.stages.scrub.pii.labels import Label
from datapipe_assets.stages.scrub.pii.passage import Passage, Setting

_MATHEMATICAL = ("math", "papers")
_CONTINUED_BEFORE = re.compile(r"(?:\d|\d[.:]|(?<!\d{4}),(?<=\d,)|\d-|(?<![A-Za-z])[A-Z]{1,3}-)\Z", re.A)
_CONTINUED_AFTER = re.compile(r"\d|_[A-Za-z\d]|[.:]\d|-[A-Z]+\d", re.A)
_FILE_ENDING = re.compile(r"\.[a-z]{3,4}\b(?! )", re.A)
_WORD_BEFORE = re.compile(r"(?<!\\)[A-Za-z]+\Z")  # The letter of an escape such as `\n` is none.
_WORD_AFTER = re.compile(r"[A-Za-z]{1,40}")
# Capitals that end a sentence about opening hours or an address, where others begin a product's code.
_ABBREVIATION = re.compile(r"(?:[AP]M|USA?|UK|[ECMP][SD]?T|, [A-Z]{2})\Z")
_BETWEEN_CELLS = re.compile(r"\||\t| {2,}")
_FIGURE = re.compile(r"[-+$]?(?:[\d ,]{4,}|\d*\.\d+%?)")


class Surroundings(NamedTuple):
    label: Label | None
    is_plain: bool
    """It stands in prose or in a table, with no label, and is no operand."""
    stands_alone: bool
    """It is plain, with no other number beside it, in a text that is not about mathematics."""
    is_in_chinese: bool
    is_whole_value: bool
    """It is all of a string in code, or all of a parameter in a URL and written with spaces."""
    is_arithmetic: bool
    """It is in a formula, or an operand in code."""
    is_among_figures: bool
    needs_proof: bool
    """It touches a word, or is in a URL, code or an equation, so only a number that could be dialled counts."""


def surroundings_of(passage: Passage, start: int, end: int, *, alone: bool) -> Surroundings | None:
    """None if the digits are part of a longer number, a hash or a product's code."""
    text, head = passage.text, before(passage.text, start, 24)
    is_in_url = passage.is_in_url(start)
    if _CONTINUED_AFTER.match(text, end) or (not is_in_url and _FILE_ENDING.match(text, end)):
        return None
    setting = passage.setting_at(start)
    touches_word = bool(_WORD_BEFORE.search(head) or _WORD_AFTER.match(text, end))
    label = _label(passage, start, end, setting, is_in_url=is_in_url, touches_word=touches_word)
    is_labelled = label not in (None, "other")
    if _CONTINUED_BEFORE.search(head[-6:]) and not (is_labelled and re.search(r"[A-Z]-\Z", head)):
        return None
    is_in_chinese = labels.is_beside_chinese(text, start, end)
    if touches_word and _is_one_token(text, start, end, is_labelled=is_labelled, is_in_chinese=is_in_chinese):
        return None

    is_technical, is_operand = setting in ("code", "formula"), labels.is_operand(text, start)
    is_bare_code = setting == "code" and not is_in_url and not passage.is_in_string_or_comment(start)
    is_among_figures = _is_among_figures(text, start, end, setting)
    is_unexplained = label is None and not is_operand and not (setting == "table" and is_among_figures)
    is_plain = is_unexplained and not is_technical and not is_in_url
    is_string = is_technical and head[-1:] == text[end] and text[end] in "\"'"
    is_spaced_value = head.endswith("=") and text[end] in "&#\n" and " " in text[start:end]
    return Surroundings(
        label=label,
        is_plain=is_plain,
        stands_alone=is_plain and alone and passage.source not in _MATHEMATICAL,
        is_in_chinese=is_unexplained and is_in_chinese and not is_bare_code,
        is_whole_value=label is None and (is_spaced_value if is_in_url else is_string),
        is_arithmetic=setting == "formula" or (is_bare_code and (is_operand or text[start:end].isdigit())),
        is_among_figures=is_among_figures,
        needs_proof=touches_word or is_in_url or is_technical or head.endswith("= "),
    )


def _label(
    passage: Passage, start: int, end: int, setting: Setting, *, is_in_url: bool, touches_word: bool
) -> Label | None:
    digits = re.sub(r"\D", "", passage.text[start:end])
    if is_in_url:
        return labels.label_in_url(passage.text, start, digits)
    if setting == "table" and (label := labels.label_of_column(passage, start)):
        return label
    # `手机助手v2.5.0.1205` is an app's version, though the word for a phone is near.
    is_doubtful = touches_word and len(digits) < 15 and not labels.MOBILE_OR_AMERICAN.fullmatch(digits)
    strict = is_doubtful or setting in ("code", "formula") or passage.source in _MATHEMATICAL
    return labels.label_of(passage.text, start, end, strict=strict)


def _is_among_figures(text: str, start: int, end: int, setting: Setting) -> bool:
    """Whether a long number or a decimal stands next to it, or in the next cell on either side."""
    head, tail = before(text, start, 40), text[end : end + 40]
    if re.search(r"\d{4} +\Z", head) or re.match(r" +\d{4}(?![\d/])", tail):
        return True
    if setting != "table":
        return False
    cells = _BETWEEN_CELLS.split(head)[-2:-1] + _BETWEEN_CELLS.split(tail)[1:2]
    return any(_FIGURE.fullmatch(cell.strip()) for cell in cells)


def _is_one_token(text: str, start: int, end: int, *, is_labelled: bool, is_in_chinese: bool) -> bool:
    """Whether the letters that touch a number belong to it, and are not words that lost the space between."""
    head, is_grouped = before(text, start, 24), not text[start:end].rstrip("Xx").isdigit()
    if word := _WORD_BEFORE.search(head):
        letters, follows_digit = word[0], head[: word.start()][-1:].isdigit()
        if follows_digit and not (is_grouped or is_labelled) and not re.fullmatch("[ap]m|[A-Z]?[a-z]{4,}", letters):
            return True
        is_code = letters.isupper() and len(letters) <= 3 and not _ABBREVIATION.search(head)
        stands_for_wechat = is_in_chinese and letters in ("v", "V")
        if not is_labelled and not stands_for_wechat and (is_code or len(letters) == 1):
            return True
    if word := _WORD_AFTER.match(text, end):
        is_word = len(word[0]) >= 2 and not re.fullmatch("[a-f]+|[A-F]+|U?LL?", word[0])  # hex, or a constant's type
        return not is_word and (text[word.end()].isdigit() or not (is_grouped or is_labelled))
    return False
