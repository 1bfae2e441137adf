"""Runs of digits: phone numbers, bank cards, US social security numbers and Chinese resident IDs."""

import re
from collections.abc import Iterator

from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii import phones
from datapipe_assets.stages.scrub.pii.detector import Detector, Span
from datapipe_assets.stages.scrub.pii.labels import Label, has_unit, is_beside_chinese, is_in_code, label_of

_SSN = r"\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}"
_GROUPED_ID = r"\d{6}[ -]?\d{4}[ -]?\d{4}[ -]?\d{3}[\dXx]"
_GROUPED_CARD = r"\d{4}(?:[ -]{1,2}\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}"
# Shapes that are recognised even with other numbers next to them.
_SHAPE = re.compile(
    rf"(?<![\dA-Za-z])(?<!\d[-.])(?:{_GROUPED_ID}|{_GROUPED_CARD}|\d{{13,19}}|{_SSN}|{phones.SHAPES})(?!\d|[-.]\d)",
    re.A,
)
_PART = re.compile(r"[+(\d](?:[\dXx()+.]|-| (?! |- |\(?\+))*(?<=[\dXx])", re.A)
_EXTENSION = re.compile(r"(?:,? ?(?:x|ext\.?|extension) ?|转|轉|分机)\d{1,6}(?!\d)", re.I | re.A)
_GLUED_BEFORE = re.compile(r"(?:[A-Za-z\d]|\d[.,:]|[A-Z\d]-)\Z", re.A)
_GLUED_AFTER = re.compile(r"[A-Za-z\d_]|[.:]\d|-[A-Z]+\d|\.[a-z]{3,4}\b(?! )", re.A)
_DATE = r"(?:1[5-9]|20)\d\d ?([-./]) ?[01]?\d ?\1 ?[0-3]?\d|[0-3]?\d ?([-./]) ?[0-3]?\d ?\2 ?(?:19|20)\d\d"
_YEAR = r"(?:1[0-9]|20)\d\d"
_DATE_OR_DECIMAL = re.compile(
    rf"\(?(?:(?:{_DATE})(?:[ )-].*)?|{_YEAR}(?:[ /()-]+{_YEAR})+(?:[ )].*)?|\d+\.\d+|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|[0-2]?\d\.[0-5]\d ?- ?[0-2]?\d\.[0-5]\d|\d+00 ?- ?\d+00)",
    re.A,
)
_RESIDENT_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dX]")
_ISSUED_CARD = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[0-8]|2[2-7]|35|6\d)\d{14}|62\d{15,17}|3[47]\d{13}|3[0689]\d{12}|(?:9558|60|65)\d{15,17}"
)


def _confirm(text: str, start: int, end: int) -> Iterator[Span]:
    if _DATE_OR_DECIMAL.fullmatch(text, start, end) and end - start < 20:
        return
    end -= text[end - 1] in "Xx" and text[end].isascii() and text[end].isalnum()
    # A card of 19 digits begins with the shape of one of 16.
    whole = _classify(text, start, end, alone=True)
    if whole and whole.kind != "phone":
        yield whole
        return
    parts = list(_find_parts(text, start, end))
    # One number with an unusual prefix, unless the parts leave little of the run unexplained.
    if whole and (not parts or (len(parts) == 1 and parts[0].start > start)):
        yield whole
    else:
        yield from parts


def _find_parts(text: str, start: int, end: int) -> Iterator[Span]:
    for part in _PART.finditer(text, start, end):
        position = phones.international_end(text, *part.span())
        if position > part.start():
            yield Span(part.start(), _with_extension(text, position), "phone")
        shapes = [
            span
            for shape in _SHAPE.finditer(text, position, part.end())
            if (span := _classify(text, *shape.span(), alone=shape.span() == part.span()))
        ]
        yield from shapes
        is_untried = not shapes and position == part.start() and part.span() != (start, end)
        if is_untried and (span := _classify(text, *part.span(), alone=True)):
            yield span


def _classify(text: str, start: int, end: int, *, alone: bool) -> Span | None:
    if not 7 <= end - start <= 40:
        return None
    start += text[start] == "(" and ")" not in text[start:end]
    written = text[start:end]
    digits = re.sub(r"[^\dX]", "", written.upper())
    if len(digits) < 7 or _DATE_OR_DECIMAL.fullmatch(written):
        return None
    extended = _with_extension(text, end)
    if _GLUED_AFTER.match(text, extended) or has_unit(text, start, end):
        return None
    label = label_of(text, start, end)
    if _GLUED_BEFORE.search(text, max(0, start - 2), start) and not _is_set_apart(text, start, label):
        return None
    is_plain = label is None and not is_in_code(text, start)
    if kind := _identity_kind(written, digits, label, is_plain):
        return Span(start, end, kind)
    if phones.is_phone(written, digits, label, is_plain and alone, is_plain and is_beside_chinese(text, start, end)):
        return Span(start, extended, "phone")
    return None


def _is_set_apart(text: str, start: int, label: Label | None) -> bool:
    """`Tel13800138000` and the second of `13800138000,13900139000` are numbers of their own; `A13800138000` is not."""
    context = text[max(0, start - 8) : start].lower()
    return bool(re.search(r"\d{4},\Z", context)) or (
        label not in (None, "other") and context.endswith(("tel", "fax", "phone", "ssn", "card", "id"))
    )


def _with_extension(text: str, end: int) -> int:
    return match.end() if (match := _EXTENSION.match(text, end)) else end


def _identity_kind(written: str, digits: str, label: Label | None, is_plain: bool) -> PiiKind | None:
    if re.search(r"[/()+]", written):
        return None
    # A valid birth date and checksum outweigh any context.
    if _RESIDENT_ID.fullmatch(digits) and (label == "id" or _has_resident_checksum(digits)):
        return "id"
    if label == "id" and len(digits) in (15, 18):
        return "id"
    if not digits.isdigit():
        return None
    if len(digits) == 9:
        is_issued = not re.match(r"000|666|9|...00|.{5}0000", digits)
        is_shaped = re.fullmatch(_SSN, written) and is_issued and label != "other"
        is_shaped = is_shaped and (label != "phone" or "-" in written)
        return "ssn" if label == "ssn" or is_shaped else None
    if 12 <= len(digits) <= 19 and _has_luhn_checksum(digits):
        is_grouped = re.match(_GROUPED_CARD, written)
        is_expected = (is_plain or is_grouped or label == "phone") and label != "other"
        is_issued = _ISSUED_CARD.fullmatch(digits) is not None and not digits.endswith("00000000")
        is_one_number = is_grouped or written == digits or re.fullmatch(r"\d(?: \d)+|\d{6} \d+", written)
        if label == "card" or (is_expected and is_issued and is_one_number):
            return "card"
    return None


def _has_resident_checksum(digits: str) -> bool:
    """ISO 7064 MOD 11-2. In base 13 each place doubles modulo 11, and A stands for ten."""
    return int(digits.replace("X", "A"), 13) % 11 == 1


def _has_luhn_checksum(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


DETECTORS = [Detector(r"\(?\+?\(?[0-9](?:[ ./()+\-]{0,3}[0-9]){6,}[Xx]?", _confirm)]
