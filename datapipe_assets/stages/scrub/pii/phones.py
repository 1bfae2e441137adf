"""Tells phone numbers from other runs of digits."""

import re
from itertools import pairwise

from datapipe_assets.stages.scrub.pii.surroundings import Surroundings

_AMERICAN = r"(?:(?:00)?1[-. ]?)?(?:\(\d{3}\)[- ]?\d{3}[-. ]?|\d{3}[- ]\d{3}-|\d{3}\.\d{3}\.)\d{4}"
_CHINESE_MOBILE = r"(?:\(?(?:00)?86\)?[- ]?)?1[3-9]\d[-. ]?\d{4}[-. ]?\d{4}"
_CHINESE_AREA = r"0(?:10|2\d|[3-9]\d\d)"
_CHINESE_LANDLINE = rf"(?:\({_CHINESE_AREA}\)[- ]?|{_CHINESE_AREA}(?: ?- ?| ))[2-9]\d{{2,3}}[- ]?\d{{4}}"
_CHINESE_SERVICE = r"[48]00-\d{4}-\d{3}|400\d-\d{3}-\d{3}"
SHAPES = "|".join([_AMERICAN, _CHINESE_MOBILE, _CHINESE_LANDLINE, _CHINESE_SERVICE])

_SHAPED = re.compile(SHAPES, re.A)
# Likely only with no other number beside them: American with spaces, or national with a trunk 0 or a bracketed area.
LOOSE_SHAPES = (
    r"(?:1 )?[2-9]\d\d [2-9]\d\d \d{4}|0[1-9]\d{0,3}(?: \d{2,8}){1,4}|0[1-9]\d{1,3}-\d{3,4}-\d{3,4}|0[1-9](?:\.\d\d){4}"
    r"|0[1-9]\d{1,3} ?[-/] ?\d{6,8}|\(0\d{1,4}\) ?\d{2,8}(?:[ -]\d{2,4}){0,3}|\(\d\d\) ?\d{4,5}-\d{4}"
    r"|00[1-9]\d{0,2}(?:[ -]\d{1,8}){2,5}|1(?: [3-9])(?: \d){9}"
)
_LOOSELY_SHAPED = re.compile(LOOSE_SHAPES, re.A)
IN_CHINESE = rf"1[3-9]\d\d[- ]\d{{3,4}}[- ]\d{{3,4}}|{_CHINESE_AREA}[2-9]\d{{6,7}}"
_IN_CHINESE = re.compile(IN_CHINESE, re.A)
_DIALLABLE = re.compile(r"(?:001|1)?[2-9]\d\d[2-9]\d{6}|(?:0086|86)?1[3-9]\d{9}|0\d{9,11}")
_GROUP_END = re.compile(r"\d(?!\d)", re.A)


def is_phone(written: str, digits: str, around: Surroundings) -> bool:
    if around.label == "other" or not digits.isdigit() or len(digits) > 15:
        return False
    if around.label == "phone":
        return not re.fullmatch(r"\d{1,3}(?:\.\d{1,3}){3}|\d{1,3}(?:[ .]\d{3})*[ .]000|\d+00000", written)
    if around.is_arithmetic or is_series(written):
        return False
    is_proven = not around.needs_proof or _DIALLABLE.fullmatch(digits) is not None
    if _SHAPED.fullmatch(written):
        if not re.fullmatch(r"[\d ]+", written):
            return is_proven
        is_round = digits.endswith("00000") or int(digits).bit_count() == 1 or (int(digits) + 1).bit_count() == 1
        is_likely = (
            (around.stands_alone and (" " in written or not around.needs_proof))
            or around.is_whole_value
            or around.is_in_chinese
        )
        return (is_likely or around.label is not None) and not is_round
    if not 10 <= len(digits) <= 14:
        return False
    if around.is_in_chinese and _IN_CHINESE.fullmatch(written):
        return True
    is_set_off = around.stands_alone or (around.is_whole_value and written[0] != "0")
    return is_set_off and is_proven and _LOOSELY_SHAPED.fullmatch(written) is not None


def is_series(written: str) -> bool:
    """Whether groups of digits are figures in their own right: round, powers of two, binary, or counting up."""
    groups = re.split("[ -]", written)
    if len(groups) < 3 or not all(map(str.isdigit, groups)):
        return False
    values = [int(group) for group in groups]
    if all(value.bit_count() == 1 for value in values) or set(written) <= set("01 "):
        return True
    if all(value % 100 == 0 for value in values) and values[0] not in (400, 800):
        return True
    if "-" in written or len({len(group) for group in groups}) > 1:
        return False
    # Only the French write a phone number as many groups of one length, and theirs are pairs.
    steps = {later - earlier for earlier, later in pairwise(values)}
    return (len(groups) > 3 and len(groups[0]) == 3) or (min(steps) > 0 and (len(groups) > 4 or len(steps) == 1))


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
