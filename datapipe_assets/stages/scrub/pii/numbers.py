"""Runs of digits: phone numbers, bank cards, US social security numbers and Chinese resident IDs."""

import re
from collections.abc import Iterator

from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii import phones
from datapipe_assets.stages.scrub.pii.detector import LONG_NUMBER, Detector, Span
from datapipe_assets.stages.scrub.pii.labels import has_unit, may_have_label
from datapipe_assets.stages.scrub.pii.passage import Passage
from datapipe_assets.stages.scrub.pii.surroundings import Surroundings, surroundings_of

DASHED_SSN = r"[0-9]{3}-[0-9]{2}-[0-9]{4}"
_SSN = rf"{DASHED_SSN}|\d{{3}} \d\d \d{{4}}"
_GROUPED_ID = r"\d{6}[ -]?\d{4}[ -]?\d{4}[ -]?\d{3}[\dXx]"
_GROUPED_CARD = r"\d{4}(?:[ -]{1,2}\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}"
# Shapes that are recognised even with other numbers next to them.
_SHAPE = re.compile(
    rf"(?<!\d)(?<!\d[-.])(?:{_GROUPED_ID}|{_GROUPED_CARD}|\d{{13,19}}|{_SSN}|{phones.SHAPES})(?!\d|[-.]\d)",
    re.A,
)
_OPENING = re.compile(r"\(?\+?\(?\Z")
_NOT_A_DIGIT = re.compile(r"[^\dX]")
_PART = re.compile(r"[+(\d](?:[\dXx()+.]|-| (?! |- |\(?\+))*(?<=[\dXx])", re.A)
_EXTENSION = re.compile(r"(?:,? ?(?:x|ext\.?|extension) ?|转|轉|分机)\d{1,6}(?!\d)", re.I | re.A)
_DATE = r"(?:1[5-9]|20)\d\d ?([-./]) ?[01]?\d ?\1 ?[0-3]?\d|[0-3]?\d ?([-./]) ?[0-3]?\d ?\2 ?(?:19|20)\d\d"
_YEAR = r"(?:1[0-9]|20)\d\d"
_DATE_OR_DECIMAL = re.compile(
    rf"\(?(?:(?:{_DATE})(?:[ )-].*)?|{_YEAR}(?:[ /()-]+{_YEAR})+(?:[ )].*)?|\d+\.\d+|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|[0-2]?\d\.[0-5]\d ?- ?[0-2]?\d\.[0-5]\d|\d+00 ?- ?\d+00)",
    re.A,
)
RESIDENT_ID = r"[1-8][0-9]{5}(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])[0-9]{3}[0-9Xx]"
_RESIDENT_ID = re.compile(RESIDENT_ID)
_ISSUED_CARD = re.compile(
    r"4\d{15}(?:\d{3})?|(?:5[0-8]|2[2-7]|35|6\d)\d{14}|62\d{15,17}|3[47]\d{13}|3[0689]\d{12}|(?:9558|60|65)\d{15,17}"
)
# Most long numbers have no label and none of these forms, and are passed over at once.
_SPEAKS_FOR_ITSELF = re.compile(
    rf"\+\(?[1-9]|(?<!\d)(?:{_SSN}|{_GROUPED_ID}|{_GROUPED_CARD}|[2-9](?: ?\d){{13}}"
    rf"|{phones.SHAPES}|{phones.IN_CHINESE}|(?<!\d[-/.])(?:{phones.LOOSE_SHAPES}))",
    re.A,
)


def _confirm(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    if end - start < 20 and _DATE_OR_DECIMAL.fullmatch(text, start, end):
        return
    if opening := _OPENING.search(text, max(0, start - 3), start):
        start = opening.start()
    if not _SPEAKS_FOR_ITSELF.search(text, start, end) and not may_have_label(passage, start, end):
        return
    end -= (
        text[end - 1] in "Xx"
        and text[end].isascii()
        and text[end].isalnum()
        and not _RESIDENT_ID.fullmatch(text, start, end)
    )
    # A card of 19 digits begins with the shape of one of 16.
    whole = _classify(passage, start, end, alone=True)
    if whole and whole.kind != "phone":
        yield whole
        return
    parts = [] if text[start:end].isdigit() else list(_find_parts(passage, start, end))
    # One number with an unusual prefix, unless the parts leave little of the run unexplained.
    if whole and (not parts or (len(parts) == 1 and parts[0].start > start)):
        yield whole
    else:
        yield from parts


def _find_parts(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    for part in _PART.finditer(text, start, end):
        position = phones.international_end(text, *part.span())
        if position > part.start() and not _is_sum(passage, part.start(), position):
            yield Span(part.start(), _with_extension(text, position), "phone")
        shapes = [
            span
            for shape in _SHAPE.finditer(text, position, part.end())
            if (span := _classify(passage, *shape.span(), alone=shape.span() == part.span()))
        ]
        yield from shapes
        is_untried = not shapes and position == part.start() and part.span() != (start, end)
        if is_untried and (span := _classify(passage, *part.span(), alone=True)):
            yield span


def _is_sum(passage: Passage, start: int, end: int) -> bool:
    """Whether the `+` of what could be an international number is a sign, or a space in a URL."""
    text, setting = passage.text, passage.setting_at(start)
    if passage.is_in_url(start):
        return text[start - 1].isalpha() and text[start - 1].isascii() and not text.endswith("tel", 0, start)
    if setting == "prose" and passage.source != "math":
        return bool(re.match(r"[eE][-+]\d", text[end : end + 3]))
    around = surroundings_of(passage, start, end, alone=True)
    if around and around.label == "phone":
        return False
    is_bare = re.fullmatch(r"\+[\d.]+", text[start:end]) and not (around and around.is_whole_value)
    return not around or around.is_arithmetic or bool(is_bare and (setting != "table" or "." in text[start:end]))


def _classify(passage: Passage, start: int, end: int, *, alone: bool) -> Span | None:
    if not 7 <= end - start <= 40:
        return None
    text = passage.text
    start += text[start] == "(" and ")" not in text[start:end]
    written = text[start:end]
    digits = _NOT_A_DIGIT.sub("", written.upper())
    if len(digits) < 7 or _DATE_OR_DECIMAL.fullmatch(written) or has_unit(text, start, end):
        return None
    extended = _with_extension(text, end)
    around = surroundings_of(passage, start, extended, alone=alone)
    if not around:
        return None
    if kind := _identity_kind(written, digits, around):
        return Span(start, end, kind)
    return Span(start, extended, "phone") if phones.is_phone(written, digits, around) else None


def _with_extension(text: str, end: int) -> int:
    return match.end() if (match := _EXTENSION.match(text, end)) else end


def _identity_kind(written: str, digits: str, around: Surroundings) -> PiiKind | None:
    label = around.label
    if re.search(r"[/()+]", written) or (around.is_arithmetic and label is None):
        return None
    # A valid birth date and checksum outweigh any label.
    if _RESIDENT_ID.fullmatch(digits) and (label == "id" or _has_resident_checksum(digits)):
        return "id"
    if label == "id" and len(digits) in (15, 18):
        return "id"
    if not digits.isdigit():
        return None
    if len(digits) == 9:
        is_issued = not re.match(r"000|666|9|...00|.{5}0000", digits)
        is_spaced = around.stands_alone and label is None and not digits.endswith("00")
        is_shaped = re.fullmatch(_SSN, written) and is_issued and label != "other" and ("-" in written or is_spaced)
        return "ssn" if label == "ssn" or is_shaped else None
    if 12 <= len(digits) <= 19 and _has_luhn_checksum(digits):
        return "card" if label == "card" or _is_unlabelled_card(written, digits, around) else None
    return None


def _is_unlabelled_card(written: str, digits: str, around: Surroundings) -> bool:
    if around.label == "other" or not _ISSUED_CARD.fullmatch(digits) or digits.endswith("00000000"):
        return False
    if re.match(_GROUPED_CARD, written):
        return not around.is_among_figures and not phones.is_series(written)
    is_one_number = written == digits or re.fullmatch(r"\d(?: \d)+|\d{6} \d+", written)
    return bool(is_one_number) and (around.is_plain or around.is_whole_value or around.label == "phone")


def _has_resident_checksum(digits: str) -> bool:
    """ISO 7064 MOD 11-2. In base 13 each place doubles modulo 11, and A stands for ten."""
    return int(digits.replace("X", "A"), 13) % 11 == 1


def _has_luhn_checksum(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


DETECTORS = [Detector(LONG_NUMBER, _confirm)]
