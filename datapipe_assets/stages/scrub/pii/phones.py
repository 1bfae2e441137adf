"""Tells phone numbers from other runs of digits."""

import re

from datapipe_assets.stages.scrub.pii.labels import Label

_AMERICAN = r"(?:(?:00)?1[-. ]?)?(?:\(\d{3}\)[- ]?\d{3}[-. ]?|\d{3}[- ]\d{3}-|\d{3}\.\d{3}\.)\d{4}"
_CHINESE_MOBILE = r"(?:\(?(?:00)?86\)?[- ]?)?1[3-9]\d[-. ]?\d{4}[-. ]?\d{4}"
_CHINESE_AREA = r"0(?:10|2\d|[3-9]\d\d)"
_CHINESE_LANDLINE = rf"(?:\({_CHINESE_AREA}\)[- ]?|{_CHINESE_AREA}(?: ?- ?| ))[2-9]\d{{2,3}}[- ]?\d{{4}}"
_CHINESE_SERVICE = r"[48]00-\d{4}-\d{3}|400\d-\d{3}-\d{3}"
SHAPES = "|".join([_AMERICAN, _CHINESE_MOBILE, _CHINESE_LANDLINE, _CHINESE_SERVICE])

_SHAPED = re.compile(SHAPES, re.A)
# Likely only with no other number beside them: American with spaces, or national with a trunk 0 or a bracketed area.
_LOOSELY_SHAPED = re.compile(
    r"(?:1 )?[2-9]\d\d [2-9]\d\d \d{4}|0[1-9]\d{0,3}(?: \d{2,8}){1,4}|0[1-9]\d{1,3}-\d{3,4}-\d{3,4}|0[1-9](?:\.\d\d){4}"
    r"|0[1-9]\d{1,3} ?[-/] ?\d{6,8}|\(0\d{1,4}\) ?\d{2,8}(?:[ -]\d{2,4}){0,3}|\(\d\d\) ?\d{4,5}-\d{4}"
    r"|00[1-9]\d{0,2}(?:[ -]\d{1,8}){2,5}|1(?: [3-9])(?: \d){9}",
    re.A,
)
_IN_CHINESE = re.compile(rf"1[3-9]\d\d[- ]\d{{3,4}}[- ]\d{{3,4}}|{_CHINESE_AREA}[2-9]\d{{6,7}}", re.A)
_GROUP_END = re.compile(r"\d(?!\d)", re.A)


def is_phone(written: str, digits: str, label: Label | None, stands_alone: bool, is_in_chinese: bool) -> bool:
    if label == "other" or not digits.isdigit() or len(digits) > 15:
        return False
    if label == "phone":
        return not re.fullmatch(r"\d{1,3}(?:\.\d{1,3}){3}|\d{1,3}(?:[ .]\d{3})*[ .]000|\d+00000", written)
    if _SHAPED.fullmatch(written):
        if written != digits:
            return True
        is_round = digits.endswith("00000") or int(digits).bit_count() == 1 or (int(digits) + 1).bit_count() == 1
        return (stands_alone or is_in_chinese or label is not None) and not is_round
    if not 10 <= len(digits) <= 14:
        return False
    return bool(
        (stands_alone and _LOOSELY_SHAPED.fullmatch(written)) or (is_in_chinese and _IN_CHINESE.fullmatch(written))
    )


def international_end(text: str, start: int, end: int) -> int:
    """Where a number with a `+` and a country code ends, or `start` if there is none."""
    written = text[start : min(end, start + 32)]
    if not re.match(r"\(?\+\(?[1-9]", written) or re.fullmatch(r"\+\d+\.\d{1,8}|\+[\d .]+000[ .]?000", written):
        return start
    if start and text[start - 1].isdigit():
        return start
    import phonenumbers

    possible = []
    for group in reversed(list(_GROUP_END.finditer(written))):
        digits = re.sub(r"\(0\)|\D", "", written[: group.end()])
        if not 8 <= len(digits) <= 15 or text[start + group.end()].isdigit():
            continue
        try:
            number = phonenumbers.parse("+" + digits)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            return start + group.end()
        if phonenumbers.is_possible_number(number) and len(digits) >= 10:
            possible.append(start + group.end())
    return max(possible, default=start)
